//! While the provider or the database fails, and afterwards.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use liao_core::all::*;
use liao_plugins::commands::Commands;
use serde_json::json;

use super::{Probe, companion, pass, sim::*};

/// Makes the model fail until the flag is cleared.
fn go_down(sim: &Sim) -> Arc<AtomicBool> {
    let down = Arc::new(AtomicBool::new(true));
    let is_down = down.clone();
    sim.model.script(move |_| match is_down.load(Ordering::Relaxed) {
        true => Turn::fail(ModelError::Failed("503".into())),
        false => Turn::say("ok"),
    });
    down
}

fn apologies(sim: &Sim) -> usize {
    sim.sent().iter().filter(|text| text.starts_with("抱歉")).count()
}

#[tokio::test(start_paused = true)]
async fn mentions_are_answered_one_by_one_when_the_provider_is_back() {
    let sim = Sim::as_shipped().await;
    let down = go_down(&sim);
    let people: Vec<_> = (0..18).map(|n| person(21_000 + n)).collect();
    let asked: Vec<_> = people.iter().map(|person| sim.whisper(person, "hello")).collect();
    sim.pass(secs(300)).await;
    sim.restart().await;
    sim.pass(secs(300)).await;
    assert!(sim.model.asked().len() <= 18 * 13, "{} calls", sim.model.asked().len());
    down.store(false, Ordering::Relaxed);
    sim.pass(secs(90)).await;

    for (person, id) in people.iter().zip(asked) {
        assert_eq!(sim.logged(private(person), &id).await.outcome, Outcome::Sent);
    }
    assert_eq!(apologies(&sim), 18);
    let answers = &sim.platform.posted()[18..];
    assert_eq!(answers.len(), 18);
    assert!(answers.windows(3).all(|three| three[2].at - three[0].at >= secs(1)));
}

#[tokio::test(start_paused = true)]
async fn a_group_hears_one_apology_and_every_question_reaches_the_model() {
    let sim = Sim::as_shipped().await;
    let down = go_down(&sim);
    for n in 0..30 {
        sim.mention(person(21_000 + n), &format!("question {n}."));
        sim.pass(secs(20)).await;
    }
    down.store(false, Ordering::Relaxed);
    sim.pass(secs(70)).await;
    assert_eq!(sim.sent()[1..], ["ok"]);
    assert!((0..30).all(|n| sim.model.last().news().matches(&format!("question {n}.")).count() == 1));

    down.store(true, Ordering::Relaxed);
    sim.mention(LIN, "another outage");
    sim.pass(secs(5)).await;
    assert_eq!(apologies(&sim), 2);
}

#[tokio::test(start_paused = true)]
async fn retries_end_when_the_message_is_too_old_or_the_chat_is_stopped() {
    for stop in [false, true] {
        let sim = Sim::as_shipped().await;
        let down = go_down(&sim);
        let id = sim.mention(LIN, "hello");
        sim.pass(secs(if stop { 100 } else { 3700 })).await;
        if stop {
            sim.bot().chats.control(&GROUP, Control::Stop).await.unwrap();
        }
        let calls = sim.model.asked().len();
        down.store(false, Ordering::Relaxed);
        sim.pass(secs(3600)).await;
        assert_eq!(sim.model.asked().len(), calls);
        let outcome = sim.outcome(&id).await;
        assert!(if stop { matches!(outcome, Outcome::Aborted { .. }) } else { outcome == Outcome::Expired });
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_that_fails_after_a_tool_goes_on_without_calling_it_again() {
    for (outage, outcome) in [(200, Outcome::Sent), (4000, Outcome::Expired)] {
        let sim = Sim::as_shipped().await;
        let probe = Probe::for_anyone(&sim, "look").await;
        sim.model.then([Turn::call("look", json!({ "text": "found" }))]);
        let down = go_down(&sim);
        let id = sim.mention(LIN, "hello");
        sim.pass(secs(outage)).await;
        down.store(false, Ordering::Relaxed);
        sim.pass(secs(70)).await;
        assert_eq!(sim.outcome(&id).await, outcome);
        assert_eq!(sim.model.last().text().matches("hello").count(), 1);
        assert_eq!((probe.calls(), apologies(&sim)), (1, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_is_paid_for_is_repeated_only_a_few_times() {
    let sim = Sim::as_shipped().await;
    sim.model.script(|_| Turn::say(""));
    sim.mention(LIN, "hello");
    sim.pass(secs(2 * 3600)).await;
    assert!((4..=16).contains(&sim.model.asked().len()), "{} calls", sim.model.asked().len());
}

#[tokio::test(start_paused = true)]
async fn why_tells_of_a_failure_after_the_message_has_been_dealt_with() {
    let sim = companion().await;
    sim.load_built_in::<Commands>(json!({})).await;
    sim.configure(|settings| settings.bot.language = Language::En);
    sim.model.then([Turn::fail(ModelError::Failed("503".into())), pass()]);
    let failed = sim.mention(LIN, "first");
    sim.pass(secs(5)).await;
    sim.mention(ZHOU, "second");
    sim.pass(secs(5)).await;
    let why = vec![Segment::Quote(Quote { id: failed, original: None }), Segment::text("/why")];
    sim.push(sim.incoming(GROUP, ADMIN, why));
    sim.settle().await;
    let told = sim.sent().pop().unwrap();
    assert!(told.contains("The model call failed") && !told.contains("debounce_ms"), "{told}");
}

#[tokio::test(start_paused = true)]
async fn a_commit_that_keeps_failing_repeats_no_model_call() {
    let sim = Sim::start().await;
    // Rows that take the positions which the run is about to use make its commit fail until they are removed.
    let taken = (0..50).map(|n| Seq(Seq::at(sim.clock.now()).0 + n));
    let block = |seq| Write::Append { chat: GROUP, seq, entry: Arc::new(Entry::user("")) };
    sim.database.store().commit(None, taken.map(block).collect()).await.unwrap();
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(90)).await;
    sim.mention(ZHOU, "anyone?");
    sim.pass(secs(90)).await;
    assert_eq!((sim.model.asked().len(), sim.sent().len()), (1, 0));

    let unblock = Write::DropTranscript { chat: GROUP, before: Seq::at(sim.clock.now()) };
    sim.database.store().commit(None, vec![unblock]).await.unwrap();
    sim.pass(secs(90)).await;
    assert_eq!(sim.outcome(&id).await, Outcome::Sent);
    assert_eq!((sim.model.asked().len(), sim.sent().len()), (2, 2));
    assert_eq!(sim.model.last().text().matches("hello").count(), 1);
}
