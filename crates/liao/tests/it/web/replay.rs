//! Trying the behaviour settings on a group's past, in the dashboard.

use super::browser::Browser;
use crate::app::replay::overheard_group;

#[tokio::test]
async fn settings_are_tried_before_they_are_saved() {
    let live = overheard_group().await;
    let settings = live.read("liao.toml");
    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.open(&format!("http://{}/#/chats/10001/group-30001", live.web_addr())).await;
    browser.press("回放试试").await;
    assert_eq!(browser.text(".replay .empty").await, "它不会主动开口。");

    browser.choose(".sidebar [title$='.mode'] select", "companion").await;
    browser.fill(".sidebar [title$='unprompted_per_hour'] input", "1").await;
    browser.press("回放试试").await;
    assert!(browser.text(".replay .row:last-child").await.contains("有人知道第 0 题怎么做吗"));
    assert!(browser.text(".replay").await.contains("插话 2 次（有人聊天时每小时 1.0 次）"));
    assert_eq!(live.read("liao.toml"), settings);
    browser.close().await;
}
