//! Joins, leaves and requests, as a plugin gets them.

use liao_core::{
    Timestamp,
    bot::BotEvent,
    ids::UserId,
    message::{NoticeKind, RequestKind},
};
use liao_testkit::PATIENCE;
use serde_json::json;

use super::{IN_GROUP, IN_PRIVATE, OTHER_USER, chat, drained, log, start};
use crate::live::{GROUP, USER};

#[tokio::test]
async fn they_reach_plugins_on_our_clock_and_wake_no_model() {
    let live = start("").await;
    let mut events = live.app().bot().events.subscribe();
    let gateway = &live.gateway;
    gateway.set_clocks(-8 * 3600, 0);
    gateway.heartbeat(true);
    let mut next = async || loop {
        if let BotEvent::Notice(notice) = tokio::time::timeout(PATIENCE, events.recv()).await.unwrap().unwrap() {
            assert!(Timestamp::now().duration_since(notice.at).as_hours() == 0, "{notice:?}");
            assert_eq!(notice.person, UserId::onebot(USER));
            return (notice.chat.clone(), notice.kind.clone());
        }
    };

    let member =
        |sub_type| json!({"sub_type": sub_type, "group_id": GROUP, "user_id": USER, "operator_id": OTHER_USER});
    let by = Some(UserId::onebot(OTHER_USER));
    gateway.notice("group_increase", member("invite"));
    assert_eq!(next().await, (chat(IN_GROUP), NoticeKind::Joined { by: by.clone() }));
    gateway.notice("group_decrease", member("kick"));
    assert_eq!(next().await, (chat(IN_GROUP), NoticeKind::Left { by }));

    let request = |asks| NoticeKind::Request { asks, comment: "你好".into(), handle: "7".into() };
    gateway.request("friend", json!({"user_id": USER, "comment": "你好", "flag": "7"}));
    assert_eq!(next().await, (chat(IN_PRIVATE), request(RequestKind::Friend)));
    for (sub_type, asks) in [("add", RequestKind::Join), ("invite", RequestKind::Invitation)] {
        gateway.request(
            "group",
            json!({"sub_type": sub_type, "group_id": GROUP, "user_id": USER, "comment": "你好", "flag": "7"}),
        );
        assert_eq!(next().await, (chat(IN_GROUP), request(asks)));
    }
    drained(&live).await;
    assert!(live.model.requests().is_empty());
    assert_eq!(log(&live, IN_GROUP).await.len(), 2);
}
