//! A platform that allows only replies.

use liao_core::all::*;
use liao_plugins::schedules::Scheduling;
use serde_json::json;

use crate::forum::sim::*;

/// A bot whose reminder, or whose answer to a task, has just been refused.
async fn refused(when: &str, task: bool) -> Sim {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.model.then([Turn::call("schedule", json!({ "when": when, "text": "喝水", "task": task }))]);
    sim.mention(LIN, "提醒我喝水");
    sim.pass(secs(10)).await;
    sim.model.then(task.then(|| Turn::say("该喝水了")));
    sim.platform.fail_next(PlatformError::OnlyReplies);
    sim.pass(secs(1200)).await;
    sim
}

async fn reminders(sim: &Sim) -> Vec<Outcome> {
    let lines = sim.bot().log.messages(MessageQuery::latest(&GROUP, 50)).await.unwrap().into_iter();
    lines
        .filter(|line| line.origin == Origin::Bot && line.typed_text().contains("喝水"))
        .map(|line| line.outcome)
        .collect()
}

#[tokio::test(start_paused = true)]
async fn a_reminder_waits_for_the_next_message_through_restarts_and_goes_once() {
    for task in [false, true] {
        let sim = refused("10m", task).await;
        assert_eq!(reminders(&sim).await, [Outcome::Postponed]);
        sim.restart().await;
        sim.pass(secs(3 * 24 * 3600)).await;
        assert_eq!(sim.platform.attempts().len(), 2);

        let next = sim.mention(ZHOU, "hello");
        sim.pass(secs(30)).await;
        let posted = sim.platform.posted();
        assert!(posted[1].text().contains("喝水") && posted[2].text() == "ok", "{posted:?}");
        assert_eq!(posted[1].in_reply_to, Some(next));
        assert_eq!(reminders(&sim).await, [Outcome::Sent]);
        assert_eq!(sim.model.last().text().matches(if task { "该喝水了" } else { "⏰" }).count(), 1);

        sim.restart().await;
        sim.chat(ZHOU, "bye");
        sim.pass(secs(600)).await;
        assert_eq!(sim.sent().iter().filter(|text| text.contains("喝水")).count(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn it_goes_at_once_while_the_latest_message_still_allows_a_reply() {
    let sim = refused("2m", false).await;
    let posted = sim.platform.posted();
    assert_eq!((posted.len(), &posted[1].in_reply_to), (2, &posted[0].in_reply_to));
    assert_eq!(reminders(&sim).await, [Outcome::Sent]);
}

#[tokio::test(start_paused = true)]
async fn what_is_erased_meanwhile_is_never_sent() {
    let sim = refused("10m", false).await;
    sim.bot().chats.erase(&GROUP, &LIN, Seq::at(sim.clock.now())).await.unwrap().await;
    sim.mention(ZHOU, "hello");
    sim.pass(secs(30)).await;
    assert_eq!(sim.sent(), ["ok", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn only_ten_wait_and_they_leave_replies_for_the_answer() {
    let sim = Sim::start().await;
    for n in 0..11 {
        sim.platform.fail_next(PlatformError::OnlyReplies);
        let receipt = sim.bot().outbox.send(&GROUP, Outgoing::text(format!("喝水 {n}"))).await.unwrap();
        assert_eq!(receipt.await, Outcome::Postponed);
    }
    let question = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent(), ["喝水 1", "喝水 2", "ok"]);
    assert!(sim.platform.posted().iter().all(|post| post.in_reply_to.as_ref() == Some(&question)));
    assert_eq!(reminders(&sim).await.last(), Some(&Outcome::Expired));
}
