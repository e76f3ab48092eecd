//! What falls due while the bot cannot speak comes late, and is not lost.

use liao_core::all::*;
use liao_plugins::schedules::Scheduling;
use serde_json::json;

use super::sim::*;

/// A bot with a reminder, or a task, that is due in ten minutes.
async fn scheduled(task: bool) -> Sim {
    let sim = Sim::as_shipped().await;
    sim.load_built_in::<Scheduling>(json!({})).await;
    sim.model.then([Turn::call("schedule", json!({ "when": "10m", "text": "喝水", "task": task }))]);
    sim.mention(LIN, "提醒我");
    sim.pass(secs(5)).await;
    assert_eq!(sim.sent(), ["ok"]);
    sim
}

#[tokio::test(start_paused = true)]
async fn a_reminder_or_a_task_waits_out_a_mute() {
    for task in [false, true] {
        for lifted in [false, true] {
            let sim = scheduled(task).await;
            let mute = if lifted { Mute::Everyone(true) } else { Mute::BotUntil(sim.clock.after(secs(7200))) };
            sim.event(PlatformEvent::Muted { chat: GROUP, mute });
            sim.pass(secs(7199)).await;
            assert_eq!(sim.sent().len(), 1);
            sim.event(PlatformEvent::Muted { chat: GROUP, mute: Mute::Everyone(false) });
            sim.pass(secs(3)).await;
            assert_eq!(sim.sent()[1..], [if task { "ok" } else { " ⏰ 喝水（原定于 2027-01-02 12:10）" }]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_task_waits_out_a_quiet() {
    let sim = scheduled(true).await;
    sim.bot().chats.control(&GROUP, Control::Quiet(sim.clock.after(secs(3600)))).await.unwrap();
    sim.pass(secs(3605)).await;
    assert!(sim.model.last().news().contains("喝水"));
    assert_eq!(sim.sent(), ["ok", "ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_reminder_and_an_answer_wait_until_the_account_is_logged_in_again() {
    let sim = scheduled(false).await;
    sim.model.then([Turn::say("slow").after(secs(10))]);
    sim.mention(ZHOU, "hello");
    sim.pass(secs(5)).await;
    sim.event(PlatformEvent::Online { account: BOT, online: false });
    sim.pass(secs(1800)).await;
    assert_eq!(sim.sent().len(), 1);
    sim.event(PlatformEvent::Online { account: BOT, online: true });
    sim.pass(secs(3)).await;
    assert_eq!(sim.sent()[1..], ["slow", " ⏰ 喝水（原定于 2027-01-02 12:10）"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_reminder_is_sent_later_and_once() {
    let sim = scheduled(false).await;
    (0..3).for_each(|_| sim.platform.fail_next(PlatformError::Refused("risk control".into())));
    sim.pass(secs(600)).await;
    sim.restart().await;
    sim.pass(secs(24 * 3600)).await;
    assert_eq!(sim.sent()[1..], [" ⏰ 喝水"]);
}

#[tokio::test(start_paused = true)]
async fn a_reminder_that_is_refused_for_days_is_given_up() {
    let sim = scheduled(false).await;
    (0..300).for_each(|_| sim.platform.fail_next(PlatformError::Refused("not in this group".into())));
    sim.pass(secs(30 * 24 * 3600)).await;
    assert_eq!(sim.sent().len(), 1);
    assert_eq!(sim.bot().timers.list(&GROUP).await.unwrap(), []);
}
