//! Messages that were missed while the gateway was away.

use liao_core::{ChatKey, GroupId, Outcome, Timestamp};
use liao_testkit::gateway::{Answer, Flavor};

use super::{IN_GROUP, IN_PRIVATE, OTHER_GROUP, disconnect, log, reconnect, settled, start, start_as};
use crate::live::{BOT, GROUP, Live, USER};

async fn heard(live: &Live, key: ChatKey) -> Vec<String> {
    log(live, key).await.iter().filter(|message| message.is_from_person()).map(|message| message.typed_text()).collect()
}

#[tokio::test]
async fn missed_messages_are_fetched_once_and_in_order_across_pages() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "").await;
        live.gateway.group(GROUP, USER).at(BOT).text("入群之前").miss();
        settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "断线前")).await;
        settled(&live, IN_PRIVATE, live.gateway.whisper(USER, "断线前")).await;
        disconnect(&live).await;
        let question = live.gateway.mention(GROUP, USER, "0");
        let last = (1..50).map(|n| live.gateway.chatter(GROUP, USER, &n.to_string())).collect::<Vec<_>>()[48];
        let private = live.gateway.whisper(USER, "漏掉的");
        reconnect(&live).await;
        live.gateway.chatter(GROUP, USER, "重连后");

        assert_eq!(settled(&live, IN_GROUP, question).await, Outcome::Sent);
        assert_eq!(settled(&live, IN_PRIVATE, private).await, Outcome::Sent);
        settled(&live, IN_GROUP, last).await;
        let expected = ["断线前".into(), "重连后".into()].into_iter().chain((0..50).map(|n| n.to_string()));
        assert_eq!(heard(&live, IN_GROUP).await, expected.collect::<Vec<_>>(), "{flavor:?}");
        assert_eq!(live.gateway.sent().len(), 4);
    }
}

#[tokio::test]
async fn after_a_restart_an_old_mention_is_closed_and_a_fresh_one_answered() {
    let mut live = start("").await;
    let hours_ago = |hours: i64| Timestamp::now().as_second() - hours * 3600;
    let known = live.gateway.group(GROUP, USER).text("睡前").with("time", hours_ago(9)).push();
    settled(&live, IN_GROUP, known).await;
    live.stop().await;
    // With the last logged message gone from the history, its time marks the gap.
    live.gateway.group(GROUP, USER).at(BOT).text("更早").with("time", hours_ago(10)).miss();
    live.gateway.recall(known);
    let old = live.gateway.group(GROUP, USER).at(BOT).text("半夜").with("time", hours_ago(5)).miss();
    let fresh = live.gateway.mention(GROUP, USER, "刚才");
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, old).await, Outcome::Expired);
    assert_eq!(settled(&live, IN_GROUP, fresh).await, Outcome::Sent);
    assert_eq!(heard(&live, IN_GROUP).await, ["睡前", "半夜", "刚才"]);
}

#[tokio::test]
async fn it_is_bounded_and_one_chats_failure_spares_the_others() {
    let live = start("").await;
    for group in [GROUP, OTHER_GROUP] {
        settled(&live, ChatKey::Group(GroupId(group)), live.gateway.chatter(group, USER, "断线前")).await;
    }
    live.gateway.script("get_group_msg_history", |action| match action.params["group_id"] == OTHER_GROUP {
        true => Answer::Fail("不在群里".into()),
        false => Answer::Usual,
    });
    disconnect(&live).await;
    let ids: Vec<_> = (0..500).map(|n| live.gateway.chatter(GROUP, USER, &n.to_string())).collect();
    reconnect(&live).await;
    settled(&live, IN_GROUP, ids[499]).await;
    assert_eq!(live.gateway.calls("get_group_msg_history").len(), 1 + 10);
    assert_eq!(heard(&live, IN_GROUP).await.len(), 1 + 191);
}
