//! A new operator who reads only Chinese, with nothing but the dashboard and every setting at its default.

use liao_testkit::model::Answer;
use serde_json::json;

use super::browser::Browser;
use crate::live::{ADMIN, BOT, GATEWAY_TOKEN, GROUP, Live, USER, WEB_TOKEN};

#[tokio::test]
async fn a_bot_is_set_up_and_a_group_is_run() {
    let live = Live::prepare("").await;
    let listener = |token| format!("{{ listen = '127.0.0.1:0', token = '{token}' }}");
    live.write("liao.toml", format!("onebot = {}\nweb = {}", listener(GATEWAY_TOKEN), listener(WEB_TOKEN)));
    let live = live.spawn().await;
    let mut browser = Browser::logged_in(&live, "zh-CN").await;

    browser.press("DeepSeek").await;
    browser.fill("role=textbox[name='地址']", live.model.url()).await;
    browser.fill("input[type=password]", "sk-mistyped").await;
    live.model.script(|request| match request.key() {
        "sk-pasted" => Answer::text("在的"),
        _ => Answer::error(401, "Incorrect API key"),
    });
    browser.press("测试并保存").await;
    browser.shows(".steps form", "密钥被拒绝了").await;
    browser.shows(".steps form", "没有保存").await;
    browser.fill("input[type=password]", "sk-pasted").await;
    browser.press("测试并保存").await;
    browser.text(".steps > .done:nth-child(1)").await;
    live.gateway.group(GROUP, USER).at(BOT).text("在吗").with("group_name", "爬山群").push();
    browser.click("text=看看管理员是不是你").await;

    let admins = "role=textbox[name=/管理员/]";
    browser.fill(admins, &ADMIN.to_string()).await;
    browser.key(admins, "Enter").await;
    browser.shows(".toast.good", "已保存").await;
    assert_eq!(live.settings()["bot"]["admins"], json!([ADMIN]));

    browser.click(".menu >> text=会话").await;
    browser.click("a.row:has-text('爬山群')").await;
    browser.choose("role=combobox[name='模式']", "companion").await;
    browser.save("option[value=companion]").await;
    browser.settled("option[value=companion]").await;
    assert_eq!(live.settings()["chats"]["group-30001"]["mode"], "companion");
    browser.fill(".composer textarea", "周六六点集合").await;
    browser.press("发送").await;
    live.gateway.sent_containing("周六六点集合").await;
    browser.close().await;
}
