//! People who keep talking are answered, and bots that keep answering each other stop.

use std::time::Duration;

use liao_core::all::*;
use liao_plugins::actions::Actions;
use serde_json::json;
use tokio::time::timeout;

use super::sim::*;

fn answers(sim: &Sim) -> usize {
    sim.sent().iter().filter(|text| text.ends_with("ok")).count()
}

/// Lets `ZHOU` answer, after `pause`, each message that `reacts` to, until the chat has been still for ten minutes.
async fn let_another_bot_answer(sim: &Sim, chat: &ChatId, pause: Duration, reacts: fn(&Outgoing) -> bool) {
    sim.address(chat, ZHOU, "beep");
    let mut seen = 0;
    while let Ok(posted) = timeout(secs(600), sim.platform.nth_post(seen)).await {
        seen += 1;
        assert!(seen < 1000, "the two bots do not stop");
        if reacts(&posted.message) {
            sim.pass(pause).await;
            sim.address(chat, ZHOU, "我也这么觉得，你呢？");
        }
    }
}

fn is_aimed(message: &Outgoing) -> bool {
    message.reply_to.is_some() || message.parts.contains(&OutPart::At(ZHOU))
}

#[tokio::test(start_paused = true)]
async fn every_round_of_a_long_game_is_answered() {
    for (chat, pause) in [(GROUP, 2), (GROUP, 5), (private(LIN), 3)] {
        let sim = Sim::as_shipped().await;
        let mut posts = 0..;
        for round in 1..=150 {
            let id = sim.address(&chat, LIN, "一马当先");
            for n in posts.by_ref() {
                let posted = timeout(secs(70), sim.platform.nth_post(n)).await.expect("an answer");
                if posted.text().ends_with("ok") {
                    break;
                }
            }
            sim.pass(secs(pause)).await;
            assert_eq!(sim.logged(&chat, &id).await.outcome, Outcome::Sent, "round {round}");
        }
        assert!(sim.sent().len() <= 151, "a limit is mentioned once at most");
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_answers_quotes_and_mentions_is_left_without_either() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let sim = Sim::as_shipped().await;
        sim.load_built_in::<Actions>(json!({})).await;
        sim.options(|chat| chat.mode = mode);
        if mode == Mode::Companion {
            sim.model.script(|_| Turn::call("send_text", json!({ "content": "ok", "at": ZHOU.short() })));
        }
        let_another_bot_answer(&sim, &GROUP, secs(20), is_aimed).await;
        assert_eq!(sim.sent().len(), 13);
        assert_eq!(sim.platform.posted()[12].message, Outgoing::text("ok"));

        let id = sim.mention(ZHOU, "hello again");
        sim.pass(secs(5)).await;
        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
        assert!(is_aimed(&sim.platform.posted()[13].message));
    }
}

#[tokio::test(start_paused = true)]
async fn a_bot_that_answers_everything_is_told_once_and_then_stops() {
    for (chat, pause, most) in [(GROUP, 0, 50), (private(ZHOU), 0, 50), (private(ZHOU), 10, 302)] {
        let sim = Sim::as_shipped().await;
        let_another_bot_answer(&sim, &chat, secs(pause), |_| true).await;
        assert!(answers(&sim) <= most, "{} answers", answers(&sim));
        assert_eq!(sim.sent().iter().filter(|text| text.contains("歇一分钟")).count(), 1);
        let log = sim.database.store().messages(MessageQuery::latest(&chat, 1)).await.unwrap();
        assert_eq!(log[0].outcome.setting(), Some("limits.loop_guard_turns"));

        let id = sim.address(&chat, ZHOU, "hello again");
        sim.pass(secs(5)).await;
        assert_eq!(sim.logged(&chat, &id).await.outcome, Outcome::Sent);
        assert!(sim.model.last().news().contains("我也这么觉得"), "what was said during the break is read after it");
    }
}
