//! A platform on which a message allows a few replies, for a while. The sim fails on any reply beyond that.

use liao_core::all::*;
use liao_plugins::actions::Actions;
use serde_json::json;

use crate::forum::sim::*;

/// Whether every message went out as a reply to `question`.
fn all_reply_to(sim: &Sim, question: &MessageId) -> bool {
    sim.platform.posted().iter().all(|posted| posted.in_reply_to.as_ref() == Some(question))
}

#[tokio::test(start_paused = true)]
async fn an_answer_of_many_chunks_fits_the_replies_that_are_left() {
    for (streams, apologises) in [(false, false), (false, true), (true, false), (true, true)] {
        let sim = Sim::start().await;
        sim.options(|chat| {
            chat.split.delimiter = "\n".into();
            chat.enable_llm_stream = streams;
        });
        let lines: Vec<_> = (0..9).map(|n| format!("line {n}\n")).collect();
        let answer = Turn::say(lines.concat()).streaming(lines.iter().map(|line| Some(line.as_str())));
        sim.model.then(apologises.then(|| Turn::fail(ModelError::Failed("down".into()))));
        sim.model.then([answer]);
        let question = sim.mention(LIN, "hello");
        sim.pass(secs(120)).await;

        let sent = sim.sent();
        assert_eq!(sent.len(), Forum::QUOTA.replies, "{sent:?}");
        assert_eq!(sent[usize::from(apologises)..].join("\n"), lines.concat().trim_end());
        assert!(all_reply_to(&sim, &question));
        assert_eq!(sim.outcome(question).await, Outcome::Sent);
    }
}

#[tokio::test(start_paused = true)]
async fn paragraphs_are_packed_to_fit_the_length_and_the_quota_together() {
    let sim = Sim::start().await;
    let paragraph = "字".repeat(Forum::LONGEST_MESSAGE * 2 / 5);
    let answer = vec![paragraph; 2 * Forum::QUOTA.replies].join("\n\n");
    sim.model.then([Turn::say(&answer)]);
    let question = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent().join("\n\n"), answer);
    assert!(all_reply_to(&sim, &question));
}

#[tokio::test(start_paused = true)]
async fn a_companion_is_told_when_the_replies_are_used_up() {
    let sim = Sim::start().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.options(|chat| chat.mode = Mode::Companion);
    let say = |turn: Turn, n| turn.and("send_text", json!({ "content": format!("line {n}") }));
    sim.model.then([(0..=Forum::QUOTA.replies).fold(Turn::say(""), say)]);
    let question = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent().len(), Forum::QUOTA.replies);
    assert!(all_reply_to(&sim, &question));
    let refusal = sim.model.asked()[1].results()[Forum::QUOTA.replies].clone();
    assert!(refusal.status == ToolStatus::Error && refusal.content.contains("no more replies"), "{refusal:?}");
}

#[tokio::test(start_paused = true)]
async fn an_answer_after_the_window_goes_out_without_a_cause() {
    let sim = Sim::start().await;
    sim.platform.fail_next(PlatformError::RetryAfter(Forum::QUOTA.window + secs(1)));
    let question = sim.mention(LIN, "hello");
    sim.pass(2 * Forum::QUOTA.window).await;
    assert_eq!(sim.sent(), ["ok"]);
    assert_eq!(sim.platform.posted()[0].in_reply_to, None);
    assert_eq!(sim.outcome(question).await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn a_restart_does_not_renew_the_quota() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.split.delimiter = "\n".into());
    sim.model.then([Turn::fail(ModelError::Failed("down".into())), Turn::say("a\nb\nc\nd\ne\nf")]);
    let question = sim.mention(LIN, "hello");
    sim.settle().await;
    sim.restart().await;
    sim.pass(secs(120)).await;
    assert_eq!(sim.sent()[1..].join("\n"), "a\nb\nc\nd\ne\nf");
    assert_eq!(sim.outcome(question).await, Outcome::Sent);
}
