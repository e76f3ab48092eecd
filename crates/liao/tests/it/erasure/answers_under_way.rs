//! An erasure that comes while an answer of several messages is arriving.

use std::time::Duration;

use liao_plugins::actions::Actions;

use super::*;

/// Three messages that take a while to type. The last one ends in `ending`.
fn parts(ending: &str) -> [String; 3] {
    ["第一段".repeat(30), "第二段".repeat(30), "第三段".repeat(30) + ending]
}

/// Has Zhou say `line` and Lin ask, and waits for the first message of the answer. Returns the ids of both.
async fn begin_answer(sim: &Sim, line: &str, answer: Turn) -> (MessageId, MessageId) {
    sim.model.then([answer, Turn::say("anew")]);
    let line = sim.chat(ZHOU, line);
    let question = sim.mention(LIN, "讲讲");
    while sim.sent().is_empty() {
        sim.pass(Duration::from_millis(100)).await;
    }
    (line, question)
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_has_begun_goes_on_when_an_unrelated_line_is_taken_back() {
    for mode in [Mode::Assistant, Mode::Companion] {
        let sim = start().await;
        sim.load_built_in::<Actions>(json!({})).await;
        sim.options(|options| options.mode = mode);
        let parts = parts("");
        let and_send = |turn: Turn, part| turn.and("send_text", json!({ "content": part }));
        let answer = match mode {
            Mode::Companion => parts.iter().fold(Turn::say(""), and_send).and("pass_and_wait", json!({})),
            _ => Turn::say(parts.join("\n\n")),
        };
        let (line, question) = begin_answer(&sim, SECRET, answer).await;

        erase_zhous(&sim, &line, ErasedBy::TakeBack).await;

        assert_eq!(sim.sent(), parts, "{mode:?}");
        assert_eq!(sim.model.asked_for(&Task::Actor).len(), 1);
        assert_eq!(sim.outcome(&question).await, Outcome::Sent);
        assert!(!format!("{:?}", whole_transcript(&sim).await).contains(SECRET));
    }
}

#[tokio::test(start_paused = true)]
async fn it_stops_before_it_repeats_the_line() {
    let sim = start().await;
    let parts = parts(SECRET);
    let (line, question) = begin_answer(&sim, &format!("I live on {SECRET}"), Turn::say(parts.join("\n\n"))).await;
    erase_zhous(&sim, &line, ErasedBy::TakeBack).await;
    assert_eq!(sim.sent(), [&parts[0], &parts[1], "anew"]);
    assert_eq!(sim.outcome(&question).await, Outcome::Sent);
    assert_gone(&sim).await;
}

#[tokio::test(start_paused = true)]
async fn it_stops_at_once_for_a_person_who_asks_to_be_forgotten_meanwhile() {
    let sim = start().await;
    let parts = parts("");
    let (line, _) = begin_answer(&sim, "打错字", Turn::say(parts.join("\n\n"))).await;
    sim.event(PlatformEvent::TakenBack { chat: GROUP, id: line });
    sim.settle().await;
    sim.chat(LIN, "/forget all");
    sim.pass(secs(60)).await;
    assert_eq!(sim.sent(), [&parts[0], ERASED]);
}
