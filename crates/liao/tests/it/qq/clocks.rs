//! Machines whose clocks disagree.

use liao_core::{
    Timestamp,
    bot::Control,
    ids::{ChatKey, GroupId, UserId},
    outcome::Outcome,
    platform::Mute,
    plugin::Kv,
};
use liao_testkit::gateway::{Flavor, Handling};
use serde_json::json;

use super::{
    IN_GROUP, IN_PRIVATE, OTHER_GROUP, chat, disconnect, doctor, drained, log, platform, reconnect, settled,
    with_defaults,
};
use crate::live::{BOT, GROUP, Live, USER, eventually};

const HOUR: i64 = 3600;

async fn skewed(host_ahead: i64, qq_ahead: i64) -> Live {
    let live = with_defaults(Flavor::NapCat).await;
    live.gateway.set_clocks(host_ahead, qq_ahead);
    live.start().await
}

#[tokio::test]
async fn age_goes_by_the_gateways_clock() {
    for ahead in [-8 * HOUR, 8 * HOUR] {
        let live = skewed(ahead, ahead).await;
        let two_hours_ago = Timestamp::now().as_second() + ahead - 2 * HOUR;
        let late = live.gateway.private(USER).text("迟到的").with("time", two_hours_ago).push();
        assert_eq!(settled(&live, IN_PRIVATE, late).await, Outcome::Expired, "{ahead}");
        assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::Sent, "{ahead}");
    }
}

#[tokio::test]
async fn a_wrong_clock_on_the_gateways_machine_alone_changes_nothing() {
    for ahead in [-8 * HOUR, 8 * HOUR] {
        let live = skewed(ahead, 0).await;
        assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::Sent, "{ahead}");
        let two_hours_ago = Timestamp::now().as_second() - 2 * HOUR;
        let late = live.gateway.private(USER).text("迟到的").with("time", two_hours_ago).push();
        assert_eq!(settled(&live, IN_PRIVATE, late).await, Outcome::Expired, "{ahead}");
    }
}

#[tokio::test]
async fn the_first_message_is_answered_on_a_shared_machine_that_takes_beijing_time_for_utc() {
    let live = skewed(0, -8 * HOUR).await;
    assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::Sent);
    assert!(doctor(&live).await.contains("8h behind"));
}

#[tokio::test]
async fn a_mute_lasts_as_long_as_it_says() {
    for ahead in [-8 * HOUR, 8 * HOUR] {
        let live = skewed(ahead, ahead).await;
        live.gateway.mute(GROUP, BOT, 600);
        assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::Muted);

        let end = Timestamp::now().as_second() + 600;
        live.gateway
            .script("get_group_member_info", move |_| Handling::Data(json!({"shut_up_timestamp": end + ahead})));
        let mutes = platform(&live).await.mutes(&GroupId::onebot(GROUP)).await.unwrap();
        assert!(matches!(mutes[..], [Mute::BotUntil(until)] if (until.as_second() - end).abs() < 60), "{mutes:?}");
    }
}

#[tokio::test]
async fn catch_up_goes_by_it_too_and_leaves_erased_words_out() {
    for ahead in [-8 * HOUR, 8 * HOUR] {
        let live = skewed(ahead, ahead).await;
        settled(&live, IN_GROUP, live.gateway.chatter(GROUP, USER, "秘密")).await;
        live.app().bot().chats.control(&chat(IN_GROUP), Control::Erase(UserId::onebot(USER))).await.unwrap();
        eventually("it is erased", async || log(&live, IN_GROUP).await.is_empty().then_some(())).await;
        disconnect(&live).await;
        let missed = live.gateway.mention(OTHER_GROUP, USER, "漏掉的");
        reconnect(&live).await;
        assert_eq!(
            settled(&live, ChatKey::Group(GroupId::onebot(OTHER_GROUP)), missed).await,
            Outcome::Sent,
            "{ahead}"
        );
        drained(&live).await;
        assert_eq!(log(&live, IN_GROUP).await, []);
    }
}

#[tokio::test]
async fn the_log_names_the_skew_once_and_doctor_until_it_is_gone() {
    let live = with_defaults(Flavor::NapCat).await;
    live.gateway.set_clocks(-8 * HOUR, -8 * HOUR);
    let live = live.spawn().await;
    live.gateway.heartbeat(true);
    live.gateway.heartbeat(true);
    live.gateway.whisper(USER, "/why");
    live.gateway.next_sent().await;
    let logged = live.process().logged("8h behind").await;
    assert_eq!(logged.matches("8h behind").count(), 1, "{logged}");
    let report = doctor(&live).await;
    assert!(report.contains("warn  clock 10001") && report.contains("8h behind"), "{report}");

    live.gateway.set_clocks(0, 0);
    live.gateway.heartbeat(true);
    eventually("doctor is content", async || (!doctor(&live).await.contains("clock 10001")).then_some(())).await;
}

#[tokio::test]
async fn a_skew_that_no_heartbeat_shows_is_known_from_the_last_start_until_it_is_gone() {
    let kv = |live: &Live| Kv::new(live.app().store(), "onebot");
    let mut live = skewed(0, -3 * HOUR).await;
    // Learning it takes a minute.
    kv(&live).put("clock:10001", &(-3 * HOUR)).await.unwrap();
    live.stop().await;
    let live = live.start().await;
    assert_eq!(settled(&live, IN_GROUP, live.gateway.mention(GROUP, USER, "在吗")).await, Outcome::Sent);

    live.gateway.set_clocks(0, 0);
    assert_eq!(settled(&live, IN_PRIVATE, live.gateway.whisper(USER, "在吗")).await, Outcome::Sent);
    let is_forgotten = async || kv(&live).get::<i64>("clock:10001").await.unwrap().is_none();
    eventually("it is forgotten", async || is_forgotten().await.then_some(())).await;
}
