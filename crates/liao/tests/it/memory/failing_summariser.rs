//! What compaction does while no summary can be made.

use liao_plugins::compaction::Compaction;

use super::{
    compaction::{converse, remark, summary_requests},
    *,
};

async fn with_summariser_down(window: u64, table: Value) -> Sim {
    let sim = Sim::start().await;
    sim.model.describe(|model| model.context_window = window);
    sim.model.describe(|model| model.max_tokens = 1000);
    sim.load_built_in::<Compaction>(table).await;
    summariser(&sim, Turn::fail(ModelError::Failed("down".into())));
    sim
}

fn summariser(sim: &Sim, turn: Turn) {
    sim.model.script(move |asked| if asked.task == Task::Utility { turn.clone() } else { Turn::say("好的呀") });
}

/// Mends the summariser, talks on, and returns all that it was then given.
async fn recover(sim: &Sim) -> String {
    let failed = summary_requests(sim).len();
    summariser(sim, Turn::say("digest"));
    for _ in 0..12 {
        ask(sim, GROUP, LIN, "嗯").await;
    }
    summary_requests(sim)[failed..].iter().map(Asked::text).collect()
}

#[tokio::test(start_paused = true)]
async fn nothing_leaves_for_the_cost_ceiling_until_it_is_summarised() {
    for ahead in [true, false] {
        let sim = with_summariser_down(128_000, json!({ "compact_at": 4000, "ahead": ahead })).await;
        converse(&sim, 0..60).await;
        let prompt = ask(&sim, GROUP, LIN, "嗯").await.text();
        assert!((0..60).all(|n| prompt.contains(&remark(n))), "ahead: {ahead}");
        assert!(summary_requests(&sim).len() < 10, "it is not asked on every turn");

        let summarised = recover(&sim).await;
        let prompt = ask(&sim, GROUP, LIN, "嗯").await.text();
        assert!(prompt.contains("<abstract>digest") && !prompt.contains(&remark(0)));
        assert!((0..60).all(|n| summarised.contains(&remark(n)) != prompt.contains(&remark(n))));
    }
}

#[tokio::test(start_paused = true)]
async fn what_had_to_leave_a_full_window_is_summarised_later_even_after_a_restart() {
    for ahead in [true, false] {
        let sim = with_summariser_down(6000, json!({ "ahead": ahead })).await;
        converse(&sim, 0..60).await;
        assert!(!ask(&sim, GROUP, LIN, "嗯").await.text().contains(&remark(0)));
        sim.restart().await;

        let summarised = recover(&sim).await;
        let prompt = ask(&sim, GROUP, LIN, "嗯").await.text();
        assert!(prompt.contains("<abstract>digest"), "ahead: {ahead}");
        for n in 0..60 {
            assert!(summarised.contains(&remark(n)) || prompt.contains(&remark(n)), "{n} is lost");
            assert!(summarised.matches(&remark(n)).count() <= 1, "{n} is paid for twice");
        }
        assert!(summarised.matches("好的呀").count() >= 30, "the bot's answers are summarised too");
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_erased_or_reset_meanwhile_is_not_summarised_later() {
    for (control, others_stay) in [(Control::Erase(ZHOU), true), (Control::Reset, false)] {
        let sim = with_summariser_down(6000, json!({})).await;
        ask(&sim, GROUP, ZHOU, "我住在杭州").await;
        converse(&sim, 0..30).await;
        sim.bot().chats.control(&GROUP, control).await.unwrap();
        sim.settle().await;

        let summarised = recover(&sim).await;
        assert!(!summarised.contains("杭州"));
        assert_eq!(summarised.contains(&remark(0)), others_stay);
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_waits_for_a_summariser_that_hangs_while_the_window_has_room() {
    let sim = with_summariser_down(128_000, json!({ "compact_at": 4000 })).await;
    summariser(&sim, Turn::say("late").after(secs(9999)));
    for n in 0..50 {
        converse(&sim, n..n + 1).await;
        assert_eq!(sim.sent().len(), n + 1);
        sim.pass(secs(100)).await;
    }
}
