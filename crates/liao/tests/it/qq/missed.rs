//! Which chats a catch-up finds, and how far back it goes.

use liao_core::{
    Timestamp,
    ids::{ChatKey, GroupId, UserId},
    outcome::Outcome,
    plugin::Kv,
};
use liao_testkit::gateway::{Flavor, Handling};
use serde_json::Value;

use super::{IN_GROUP, IN_PRIVATE, OTHER_GROUP, OTHER_USER, disconnect, log, reconnect, settled, with_defaults};
use crate::live::{BOT, GROUP, Live, USER, eventually};

/// A bot that has heard something in [`GROUP`].
async fn acquainted(flavor: Flavor) -> Live {
    let live = with_defaults(flavor).await.start().await;
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "断线前")).await;
    live
}

#[tokio::test]
async fn the_first_message_of_a_new_chat_is_answered() {
    for flavor in [Flavor::NapCat, Flavor::LlBot] {
        let mut live = acquainted(flavor).await;
        live.stop().await;
        let private = live.gateway.whisper(USER, "你好");
        let stranger = live.gateway.private(OTHER_USER).text("临时会话").with("sub_type", "group").push();
        let mention = live.gateway.mention(OTHER_GROUP, USER, "新的群");
        let live = live.start().await;
        assert_eq!(settled(&live, IN_PRIVATE, private).await, Outcome::Sent);
        assert_eq!(settled(&live, ChatKey::Private(UserId::onebot(OTHER_USER)), stranger).await, Outcome::Sent);
        assert_eq!(settled(&live, ChatKey::Group(GroupId::onebot(OTHER_GROUP)), mention).await, Outcome::Sent);
    }
}

#[tokio::test]
async fn what_was_said_before_the_first_start_is_never_answered() {
    let live = with_defaults(Flavor::NapCat).await;
    let earlier = Timestamp::now().as_second() - 120;
    live.gateway.private(USER).text("装好之前").with("time", earlier).miss();
    let mut live = live.start().await;
    let kv = Kv::new(live.app().store(), "onebot");
    eventually("the first connection is recorded", async || kv.get::<Value>("catch_up:10001").await.unwrap()).await;
    live.stop().await;
    let missed = live.gateway.whisper(USER, "重启时");
    let live = live.start().await;
    assert_eq!(settled(&live, IN_PRIVATE, missed).await, Outcome::Sent);
    assert!(log(&live, IN_PRIVATE).await.iter().all(|message| message.typed_text() != "装好之前"));
}

#[tokio::test]
async fn a_private_chat_goes_ahead_of_livelier_groups() {
    for flavor in [Flavor::NapCat, Flavor::LlBot] {
        let live = acquainted(flavor).await;
        settled(&live, IN_PRIVATE, live.gateway.whisper(USER, "断线前")).await;
        let groups = 40_000..40_055;
        for group in groups.clone() {
            settled(&live, ChatKey::Group(GroupId::onebot(group)), live.gateway.chatter(group, USER, "热闹")).await;
        }
        disconnect(&live).await;
        let missed = live.gateway.whisper(USER, "漏掉的");
        groups.for_each(|group| _ = live.gateway.chatter(group, USER, "更热闹"));
        live.gateway.script("get_group_msg_history", |_| Handling::Withhold);
        reconnect(&live).await;
        assert_eq!(settled(&live, IN_PRIVATE, missed).await, Outcome::Sent);
    }
}

#[tokio::test]
async fn a_mention_far_back_is_answered() {
    for flavor in Flavor::ALL {
        let live = acquainted(flavor).await;
        disconnect(&live).await;
        let mention = live.gateway.mention(GROUP, USER, "漏掉的");
        (0..250).for_each(|n| _ = live.gateway.chatter(GROUP, OTHER_USER, &n.to_string()));
        reconnect(&live).await;
        assert_eq!(settled(&live, IN_GROUP, mention).await, Outcome::Sent, "{flavor:?}");
    }
}

#[tokio::test]
async fn a_restart_in_the_middle_loses_nothing() {
    let mut live = acquainted(Flavor::NapCat).await;
    disconnect(&live).await;
    let mention = live.gateway.mention(GROUP, USER, "漏掉的");
    live.gateway.script("get_group_msg_history", |_| Handling::Withhold);
    reconnect(&live).await;
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "重连后")).await;
    live.gateway.called("get_group_msg_history", 1).await;
    live.stop().await;
    live.gateway.script("get_group_msg_history", |_| Handling::Usual);
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, mention).await, Outcome::Sent);
}

/// Has the store refuse new rows of `table` until the result is called. It is left as by a crash before those writes.
fn refuse_rows(live: &Live, table: &str) -> impl FnOnce() + use<> {
    let database = rusqlite::Connection::open(live.home().join("liao.db")).unwrap();
    let trigger = format!("CREATE TRIGGER refuse BEFORE INSERT ON {table} BEGIN SELECT RAISE(ABORT, 'refused'); END");
    database.execute_batch(&trigger).unwrap();
    move || database.execute_batch("DROP TRIGGER refuse").unwrap()
}

#[tokio::test]
async fn no_live_message_is_stored_ahead_of_the_gap() {
    let mut live = acquainted(Flavor::NapCat).await;
    disconnect(&live).await;
    let mention = live.gateway.mention(GROUP, USER, "漏掉的");
    let allow = refuse_rows(&live, "plugin_values");
    reconnect(&live).await;
    let later = live.gateway.chatter(GROUP, USER, "重连后");
    tokio::select! { () = live.gateway.closed() => {}, _ = settled(&live, IN_GROUP, later) => {} }
    live.stop().await;
    allow();
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, mention).await, Outcome::Sent);
    settled(&live, IN_GROUP, later).await;
}

#[tokio::test]
async fn a_gap_stays_open_until_what_was_fetched_is_stored() {
    let mut live = acquainted(Flavor::NapCat).await;
    live.stop().await;
    let mention = live.gateway.mention(GROUP, USER, "漏掉的");
    live.gateway.script("get_group_msg_history", |_| Handling::Withhold);
    let mut live = live.spawn().await;
    live.gateway.mention(GROUP, USER, "重连后");
    live.gateway.next_sent().await;
    live.gateway.called("get_group_msg_history", 1).await;
    let allow = refuse_rows(&live, "messages");
    live.gateway.script("get_group_msg_history", |_| Handling::Usual);
    live.gateway.release();
    live.process().logged("missed messages").await;
    live.stop().await;
    allow();
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, mention).await, Outcome::Sent);
}

#[tokio::test]
async fn a_restart_before_the_heartbeat_that_ends_a_logout_loses_nothing() {
    let mut live = acquainted(Flavor::NapCat).await;
    live.gateway.heartbeat(false);
    let mention = live.gateway.group(GROUP, USER).at(BOT).text("漏掉的").miss();
    settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "上线后，心跳前")).await;
    live.stop().await;
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, mention).await, Outcome::Sent);
}

#[tokio::test]
async fn the_log_names_what_is_left_out() {
    let mut live = acquainted(Flavor::NapCat).await;
    live.stop().await;
    (0..2100).for_each(|n| _ = live.gateway.chatter(GROUP, OTHER_USER, &n.to_string()));
    live.gateway.whisper(USER, "读不到的");
    live.gateway.script("get_friend_msg_history", |_| Handling::Fail("记录不存在".into()));
    let live = live.spawn().await;
    live.process().logged("private-20001: missed messages are left out: the gateway refused: 记录不存在").await;
    live.process().logged("group-30001: missed messages are left out: only the latest 2000").await;
}
