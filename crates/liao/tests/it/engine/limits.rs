//! Rate limits count runs, and delay and merge before they drop.

use std::{sync::Arc, time::Duration};

use liao_core::all::*;
use liao_plugins::commands::Commands;
use serde_json::json;

use super::sim::*;

fn notices(sim: &Sim) -> usize {
    sim.sent().iter().filter(|text| text.contains("太快")).count()
}

#[tokio::test(start_paused = true)]
async fn a_burst_of_lines_is_one_run_that_sees_the_last() {
    let sim = Sim::as_shipped().await;
    for n in 0..16 {
        sim.whisper(LIN, &format!("line {n}"));
        sim.pass(Duration::from_millis(100)).await;
    }
    let question = sim.whisper(LIN, "so what should I do?");
    sim.pass(secs(5)).await;
    assert!(sim.model.last().news().contains("what should I do"));
    assert_eq!(sim.logged(private(LIN), &question).await.outcome, Outcome::Sent);
    assert_eq!(sim.sent(), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn past_the_limit_messages_wait_are_merged_and_their_sender_is_told_once() {
    let sim = Sim::as_shipped().await;
    let mut last = MessageId::default();
    for n in 0..25 {
        last = sim.mention(LIN, &format!("question {n}."));
        sim.pass(secs(2)).await;
    }
    assert_eq!(sim.model.asked().len(), 15);
    assert_eq!(notices(&sim), 1);
    let waiting = sim.outcome(&last).await;
    assert!(waiting.is_open());
    assert_eq!(waiting.setting(), Some("limits.user_per_minute"));

    sim.pass(secs(15)).await;
    assert_eq!(sim.model.asked().len(), 16);
    assert!((15..25).all(|n| sim.model.last().news().contains(&format!("question {n}."))));
    assert_eq!(sim.outcome(&last).await, Outcome::Sent);
    assert_eq!(notices(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn one_members_limit_holds_up_nobody_else_and_the_chats_spares_admins() {
    let sim = Sim::start().await;
    sim.configure(|settings| settings.limits = Limits { user_per_minute: 2, chat_per_minute: 3, ..Limits::default() });
    let mut settings = Vec::new();
    for user in [LIN, LIN, LIN, ZHOU, ZHOU, ADMIN] {
        let id = sim.mention(user, "hello");
        sim.pass(secs(1)).await;
        settings.push(sim.outcome(&id).await.setting().map(str::to_owned));
    }
    let limited = |name: &str| Some(format!("limits.{name}_per_minute"));
    assert_eq!(settings, [None, None, limited("user"), None, limited("chat"), None]);
    sim.pass(secs(120)).await;
    assert_eq!(sim.model.asked().len(), 4, "those who waited were answered along with the others");
}

#[tokio::test(start_paused = true)]
async fn a_flood_past_the_limit_loses_its_oldest_lines_and_hides_nobodys_question() {
    let sim = Sim::as_shipped().await;
    for _ in 0..15 {
        sim.mention(LIN, "hello");
        sim.pass(secs(1)).await;
    }
    let flood: Vec<_> = (0..500).map(|n| sim.mention(LIN, &format!("flood {n}."))).collect();
    let question = sim.mention(ZHOU, "a real question");
    sim.pass(secs(10)).await;
    assert_eq!(sim.outcome(&question).await, Outcome::Sent);
    assert_eq!(sim.model.asked().len(), 16);
    assert!(sim.model.last().news().contains("flood 499."));
    assert_eq!(sim.outcome(&flood[0]).await, Outcome::RateLimited { setting: "limits.user_per_minute".into() });
    assert_eq!(notices(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn expired_messages_count_against_nobody() {
    let sim = Sim::as_shipped().await;
    for _ in 0..50 {
        let mention = sim.incoming(GROUP, LIN, vec![at_bot(), Segment::text(" stale")]);
        sim.push(Incoming { at: sim.clock.now() - secs(2 * 3600), ..mention });
    }
    let fresh = sim.mention(LIN, "fresh");
    sim.pass(secs(5)).await;
    assert_eq!(sim.outcome(&fresh).await, Outcome::Sent);
    assert_eq!(sim.sent(), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn whoever_sends_too_many_commands_is_told_once() {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Commands>(json!({})).await;
    (0..20).for_each(|_| _ = sim.chat(LIN, "/usage"));
    sim.pass(secs(5)).await;
    assert_eq!(sim.sent().len(), 16);
    assert_eq!(notices(&sim), 1);
}

/// Answers each line that says `ping`.
struct Keyword(Arc<dyn Outbox>);

#[async_trait]
impl MessageHook for Keyword {
    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        if message.typed_text() != "ping" {
            return Ok(Verdict::Pass);
        }
        self.0.reply(message, vec![Outgoing::text("pong")]).await?;
        Ok(Verdict::Consume)
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugins_replies_count_against_whoever_caused_them() {
    let sim = Sim::as_shipped().await;
    sim.plugin("keyword", |plugin| {
        plugin.registrar.message_hook("ping", Priority::NORMAL, Keyword(plugin.bot.outbox.clone())).unwrap();
    })
    .await;
    let pongs = || sim.sent().iter().filter(|text| *text == "pong").count();
    (0..40).for_each(|_| _ = sim.chat(LIN, "ping"));
    sim.pass(secs(5)).await;
    assert_eq!(pongs(), 15);
    sim.chat(ZHOU, "ping");
    sim.pass(secs(5)).await;
    assert_eq!(pongs(), 16);
    sim.pass(secs(600)).await;
    assert_eq!(pongs(), 31, "another minute's worth waited, and the rest was dropped");
    assert_eq!(notices(&sim), 1);
}

#[tokio::test(start_paused = true)]
async fn no_chat_can_use_up_the_accounts_sends() {
    let sim = Sim::as_shipped().await;
    for chat in [GROUP, group(30002)] {
        for _ in 0..90 {
            drop(sim.bot().outbox.send(&chat, Outgoing::text("noise")).await.unwrap());
        }
    }
    for second in 0..12 {
        sim.pass(secs(20)).await;
        let chat = group(30003 + second % 4);
        let id = sim.address(&chat, LIN, "hello");
        sim.pass(secs(1)).await;
        assert_eq!(sim.logged(&chat, &id).await.outcome, Outcome::Sent);
    }
    let posted = sim.platform.posted();
    assert_eq!(posted.len(), 192);
    assert!(posted.windows(61).all(|sends| sends[60].at - sends[0].at >= secs(60)));
}
