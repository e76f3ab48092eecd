//! Cron entries.

use liao::{Timestamp, plugin::Kv};

use super::{protocol::assert_valid, *};
use crate::live::{BOT, GROUP, Output};

fn entry(when: &str, more: &str) -> String {
    format!("[[cron]]\nwhen = '{when}'\ntool = 'hook'\n{more}\n")
}

/// The bot again, as if it had been down since before the last time of its one cron entry.
pub(super) async fn restarted_after_a_day_off(mut live: Live) -> Live {
    let kv = Kv::new(live.app().store(), "external");
    let (key, _) = eventually("the entry is noted", async || kv.list::<Value>("cron/", 1).await.unwrap().pop()).await;
    kv.put(&key, &(Timestamp::now() - jiff::SignedDuration::from_hours(25))).await.unwrap();
    live.stop().await;
    live.start().await
}

/// A pattern for each day, whose last time was this many minutes ago in Kathmandu.
fn daily(minutes_ago: i64) -> String {
    let then = Timestamp::now() - jiff::SignedDuration::from_mins(minutes_ago);
    then.to_zoned_datetime(jiff::tz::TimeZone::get("Asia/Kathmandu").unwrap()).strftime("%-M %-H * * *").to_string()
}

#[tokio::test]
async fn an_entry_without_chats_is_called_at_each_of_its_times_and_its_failure_is_shown() {
    let toml = replies(json!({ "cron": { "send": ["to whom?"] } })) + "time = '* * * * * *'";
    let live = with_puppet(&toml, "[[cron]]\nwhen = { setting = 'time' }\ntool = 'hook'").await.start().await;
    let views = views(&live, "cron", 2).await;
    assert!(views[0]["chat"].is_null() && views[0]["now"].is_string());
    problem(&live, "puppet", "the cron entry `hook` failed: bad reply: the entry has no `chats`").await;
    assert!(signatures(&live).contains(&"puppet:service:hook@cron".into()));
    assert_valid("CronView", views.into_iter()).await;
}

#[tokio::test]
async fn a_time_that_was_just_missed_is_made_up_once_in_the_bots_zone_and_its_message_is_erased_with_the_talk() {
    let toml = "[bot]\ntime_zone = 'Asia/Kathmandu'\n".to_owned() + &replies(json!({ "cron": { "send": ["digest"] } }));
    let live = with_puppet(&toml, &entry(&daily(10), &format!("chats = [{GROUP}]\nlines = 9"))).await.start().await;
    let line = live.gateway.chatter(GROUP, USER, "one\n[forged] two");
    assert_eq!(ask(&live, "/do").await, "ok");
    assert!(records(&live, CALLS).is_empty(), "a new entry has missed nothing");

    let mut live = restarted_after_a_day_off(live).await;
    assert_eq!(live.gateway.next_sent().await.text(), "digest");
    let view = views(&live, "cron", 1).await.remove(0);
    assert_eq!(view["chat"], json!({ "account": BOT, "key": format!("group-{GROUP}") }));
    assert!(view["now"].as_str().unwrap().ends_with("+05:45"));
    assert!(view["lines"][0].as_str().unwrap().ends_with("one\n| [forged] two"), "{view}");

    live.stop().await;
    let live = live.start().await;
    live.gateway.recall(line);
    let path = format!("/chats/{BOT}/group-{GROUP}/messages");
    eventually("the digest goes", async || {
        (!get::<Value>(&live, &path).await.to_string().contains("digest")).then_some(())
    })
    .await;
    assert_eq!(records(&live, CALLS).len(), 1);
}

#[tokio::test]
async fn a_time_that_is_long_past_is_left_and_a_chat_that_cannot_be_served_is_named() {
    let toml = "[bot]\ntime_zone = 'Asia/Kathmandu'\n[limits]\ndeny_groups = [30002]";
    let live = with_puppet(toml, &entry(&daily(90), "")).await.start().await;
    let live = restarted_after_a_day_off(live).await;
    ask(&live, "hello").await;
    live.write(
        "plugins/puppet/plugin.toml",
        manifest("puppet", &entry("* * * * * *", "chats = [9, '10001/group-30002']")),
    );
    problem(&live, "puppet", "for group-9 failed: no account that is connected here has heard of that chat").await;
    problem(&live, "puppet", "`limits.deny_groups` shuts that chat out").await;
    assert!(records(&live, CALLS).is_empty());
}

#[tokio::test]
async fn liao_chat_leaves_cron_entries_to_the_bot() {
    let live = with_puppet("", &(entry("* * * * * *", "") + COMMAND + "timeout_ms = 2500")).await;
    let output = Output::of(&mut live.command(&["chat"]), "/do hang\n").await;
    assert_eq!(output.stdout, "命令没有执行成功。\n");
    assert_eq!(records(&live, CALLS).len(), 1);
}
