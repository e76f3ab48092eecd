//! A companion's model that writes plain text instead of calling `send_text`.

use liao_core::all::*;
use serde_json::json;

use super::{Probe, companion, pass, sim::*, speak, verdict};

#[tokio::test(start_paused = true)]
async fn an_answer_in_plain_text_is_corrected_once_and_then_sent() {
    let cases = [
        ([Turn::say("first"), speak("meant this")], "meant this"),
        ([Turn::say("first"), Turn::say("second")], "second"),
        ([Turn::say("first"), Turn::say("")], "first"),
        ([Turn::say(""), Turn::say("second")], "second"),
        ([Turn::say("first").and("pass_and_wait", json!({})), speak("meant this")], "meant this"),
    ];
    for (turns, sent) in cases {
        let sim = companion().await;
        sim.model.then(turns);
        let id = sim.mention(LIN, "hello");
        sim.pass(secs(60)).await;
        assert_eq!(sim.sent(), [sent]);
        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
        assert_eq!(sim.model.asked().iter().map(|asked| asked.must_call).collect::<Vec<_>>(), [false, true]);
        assert!(sim.model.last().news().contains("send_text"));
    }
}

#[tokio::test(start_paused = true)]
async fn what_was_looked_up_is_not_lost_behind_a_holding_line() {
    let sim = companion().await;
    Probe::for_anyone(&sim, "look").await;
    sim.model.then([speak("a moment").and("look", json!({})), Turn::say("sunny"), Turn::say("sunny")]);
    sim.mention(LIN, "weather?");
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent(), ["a moment", "sunny"]);
}

#[tokio::test(start_paused = true)]
async fn a_remark_after_speaking_or_a_considered_pass_posts_nothing() {
    let sim = companion().await;
    sim.options(|chat| chat.enable_action_suspend = false);
    sim.model.then([speak("hi"), Turn::say("I have greeted them."), Turn::say("No need to answer."), pass()]);
    sim.mention(LIN, "hello");
    sim.pass(secs(5)).await;
    let id = sim.mention(LIN, "bye");
    sim.pass(secs(5)).await;
    assert_eq!(sim.sent(), ["hi"]);
    assert_eq!(sim.outcome(&id).await, Outcome::Passed);
}

#[tokio::test(start_paused = true)]
async fn plain_text_that_nobody_asked_for_is_dropped_and_the_outcome_says_so() {
    let sim = companion().await;
    sim.model.script(|asked| if asked.task == Task::Gate { verdict(true) } else { Turn::say("hmm") });
    let id = sim.chat(ZHOU, "talk");
    sim.pass(secs(60)).await;
    assert!(sim.sent().is_empty());
    assert_eq!(sim.outcome(&id).await, Outcome::NotPosted);
}
