//! Requests and members' events in the dashboard.

use serde_json::json;

use super::{CHAT, Client, browser::Browser};
use crate::live::{ADMIN, GROUP, Live, USER};

const WAITING: &str = "/plugins/requests/waiting";

#[tokio::test]
async fn requests_are_decided_on_the_overview_and_a_join_shows_in_its_chat() {
    let live = Live::prepare("").await.start().await;
    let gateway = &live.gateway;
    gateway.request("friend", json!({"user_id": USER, "comment": "<b>我是小满</b>", "flag": "1"}));
    gateway.request("group", json!({"sub_type": "add", "group_id": GROUP, "user_id": 20002, "flag": "2"}));
    gateway.notice("group_increase", json!({"group_id": GROUP, "user_id": 20003, "operator_id": ADMIN}));
    let operator = Client::operator(&live);
    operator.until(&format!("{CHAT}/messages"), "/0/origin/event/kind", "joined").await;
    gateway.sent_containing("申请加入").await;
    let id = gateway.sent_containing("好友").await.text()[1..6].to_owned();
    assert_eq!(operator.call("POST", &format!("{WAITING}/{id}"), json!({})).await.0, 400);
    assert_eq!(operator.call("POST", &format!("{WAITING}/a1"), json!({"accept": true})).await.0, 404);

    let mut browser = Browser::logged_in(&live, "zh-CN").await;
    browser.open(&format!("http://{}/#/overview", live.web_addr())).await;
    let friend = ".request:has-text('想加为好友')";
    assert!(browser.text(friend).await.contains("<b>我是小满</b>"));
    if let Ok(folder) = std::env::var("LIAO_SCREENSHOTS") {
        browser.run(json!(["screenshot", format!("{folder}/requests.png")])).await;
    }
    browser.click(&format!("{friend} button:has-text('同意')")).await;
    browser.run(json!(["gone", friend])).await;
    browser.click(".request:has-text('申请加入 群30001') button:has-text('拒绝')").await;
    browser.run(json!(["gone", ".request"])).await;
    assert_eq!(gateway.calls("set_friend_add_request"), [json!({"flag": "1", "approve": true})]);
    assert_eq!(gateway.calls("set_group_add_request"), [json!({"flag": "2", "sub_type": "add", "approve": false})]);

    browser.open(&format!("http://{}/#{CHAT}", live.web_addr())).await;
    assert_eq!(browser.text(".message.event .bubble").await, "经 20000 加入了群");
    browser.close().await;
}
