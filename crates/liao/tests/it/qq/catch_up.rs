//! Messages that were missed while the gateway was away.

use liao_core::{
    Timestamp,
    bot::Control,
    ids::{ChatKey, GroupId, UserId},
    outcome::Outcome,
};
use liao_testkit::gateway::{Flavor, Handling};

use super::{
    IN_GROUP, IN_PRIVATE, OTHER_GROUP, OTHER_USER, chat, disconnect, drained, log, reconnect, settled, shown, start,
    start_as,
};
use crate::live::{BOT, GROUP, Live, USER, eventually};

async fn heard(live: &Live, key: ChatKey) -> Vec<String> {
    log(live, key).await.iter().filter(|message| message.is_from_person()).map(|message| message.typed_text()).collect()
}

#[tokio::test]
async fn missed_messages_are_fetched_once_and_in_order_across_pages() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "chat.follow_ups.enable = false").await;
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
    let mut live = start_as(Flavor::LlBot, "").await;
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
async fn one_chats_failure_spares_the_others() {
    let live = start("").await;
    for group in [GROUP, OTHER_GROUP] {
        settled(&live, ChatKey::Group(GroupId::onebot(group)), live.gateway.chatter(group, USER, "断线前")).await;
    }
    live.gateway.script("get_group_msg_history", |action| match action.params["group_id"] == OTHER_GROUP {
        true => Handling::Fail("不在群里".into()),
        false => Handling::Usual,
    });
    disconnect(&live).await;
    let ids: Vec<_> = (0..50).map(|n| live.gateway.chatter(GROUP, USER, &n.to_string())).collect();
    reconnect(&live).await;
    settled(&live, IN_GROUP, ids[49]).await;
    assert_eq!(heard(&live, IN_GROUP).await.len(), 1 + 50);
}

#[tokio::test]
async fn what_was_erased_is_not_fetched_again() {
    let mut live = start("").await;
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, OTHER_USER, "别人的")).await;
    settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "秘密")).await;
    let of_another = live.gateway.group(GROUP, OTHER_USER).text("别人漏掉的").miss();
    live.app().bot().chats.control(&chat(IN_GROUP), Control::Erase(UserId::onebot(USER))).await.unwrap();
    eventually("it is erased", async || (log(&live, IN_GROUP).await.len() == 1).then_some(())).await;
    live.stop().await;
    let later = live.gateway.group(GROUP, USER).text("后来的").with("time", Timestamp::now().as_second() + 1).miss();
    let live = live.start().await;
    for id in [of_another, later] {
        settled(&live, IN_GROUP, id).await;
    }
    assert_eq!(heard(&live, IN_GROUP).await, ["别人的", "别人漏掉的", "后来的"]);
}

#[tokio::test]
async fn one_that_was_cut_short_is_finished_by_the_next_connection() {
    let in_other_group = ChatKey::Group(GroupId::onebot(OTHER_GROUP));
    for (reply, pages_before) in [(Handling::TimeOut, 0), (Handling::TimeOut, 1), (Handling::HangUp, 0)] {
        let live = start("").await;
        settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "断线前")).await;
        disconnect(&live).await;
        let question = live.gateway.mention(GROUP, USER, "漏掉的");
        (0..30).for_each(|n| _ = live.gateway.chatter(GROUP, USER, &n.to_string()));
        let mut replies = std::iter::repeat_n(Handling::Usual, pages_before).chain([reply]);
        live.gateway.script("get_group_msg_history", move |action| match action.params["group_id"] == GROUP {
            true => replies.next().unwrap_or(Handling::Usual),
            false => Handling::Usual,
        });
        reconnect(&live).await;
        live.gateway.chatter(GROUP, USER, "重连后");
        live.gateway.chatter(OTHER_GROUP, USER, "新的群");
        eventually("the history is asked for", async || {
            let pages = live.gateway.calls("get_group_msg_history");
            (pages.iter().filter(|page| page["group_id"] == GROUP).count() > pages_before).then_some(())
        })
        .await;
        disconnect(&live).await;
        let in_new_chat = live.gateway.mention(OTHER_GROUP, USER, "第二次漏掉的");
        reconnect(&live).await;
        assert_eq!(settled(&live, IN_GROUP, question).await, Outcome::Sent);
        assert_eq!(settled(&live, in_other_group.clone(), in_new_chat).await, Outcome::Sent);
    }
}

#[tokio::test]
async fn what_was_said_while_qq_was_logged_out_is_fetched() {
    let live = start("").await;
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "掉线前")).await;
    live.gateway.heartbeat(false);
    let question = live.gateway.group(GROUP, USER).at(BOT).text("漏掉的").miss();
    live.gateway.chatter(GROUP, USER, "上线后，心跳前");
    drained(&live).await;
    live.gateway.heartbeat(true);
    assert_eq!(settled(&live, IN_GROUP, question).await, Outcome::Sent);
}

#[tokio::test]
async fn what_was_taken_back_meanwhile_leaves_the_prompt() {
    for (flavor, missed) in [(Flavor::NapCat, 0), (Flavor::NapCat, 19), (Flavor::LlBot, 0), (Flavor::Lagrange, 30)] {
        // As follow-ups, the missed lines would start runs that take the scripted answer.
        let mut live = start_as(flavor, "chat.follow_ups.enable = false").await;
        live.gateway.group(GROUP, USER).text("留着的").with("time", Timestamp::now().as_second() - 10).push();
        let regretted = live.gateway.chatter(GROUP, OTHER_USER, "发错群的密码");
        assert!(shown(&live, |gateway| gateway.mention(GROUP, USER, "在吗")).await.contains("密码"));
        live.stop().await;
        live.gateway.recall(regretted);
        (0..missed).for_each(|n| _ = live.gateway.chatter(GROUP, USER, &n.to_string()));
        let live = live.start().await;
        let is_gone = async || heard(&live, IN_GROUP).await.iter().all(|text| !text.contains("密码"));
        eventually("it is gone", async || is_gone().await.then_some(())).await;
        assert!(!shown(&live, |gateway| gateway.mention(GROUP, USER, "再问")).await.contains("密码"), "{flavor:?}");
        let kept = heard(&live, IN_GROUP).await;
        assert!(kept.contains(&"留着的".into()) && kept.contains(&"在吗".into()), "{kept:?}");
    }
}

#[tokio::test]
async fn a_gateway_with_other_ids_takes_nothing_back() {
    let mut live = start("").await;
    let earlier = Timestamp::now().as_second() - 10;
    live.gateway.group(GROUP, USER).text("一").with("time", earlier).push();
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "二")).await;
    live.stop().await;
    live.gateway = liao_testkit::gateway::Gateway::playing(Flavor::LlBot, BOT);
    live.gateway.group(GROUP, USER).text("更早").with("time", earlier - 10).miss();
    let missed = live.gateway.mention(GROUP, USER, "三");
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, missed).await, Outcome::Sent);
    assert_eq!(heard(&live, IN_GROUP).await, ["一", "二", "三"]);
}
