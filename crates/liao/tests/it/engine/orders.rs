//! What orders to a chat leave behind.

use liao_core::all::*;

use super::sim::*;

#[tokio::test(start_paused = true)]
async fn a_question_that_quiet_cuts_off_is_not_blamed_on_stop() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say("late").after(secs(5))]);
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    sim.bot().chats.control(&GROUP, Control::Quiet(sim.clock.after(secs(60)))).await.unwrap();
    sim.pass(secs(10)).await;
    assert_eq!((sim.outcome(&id).await, sim.sent().len()), (Outcome::Quiet, 0));
}

#[tokio::test(start_paused = true)]
async fn erasure_reaches_forwarded_words_and_spares_a_longer_number() {
    let sim = Sim::start().await;
    let said = Excerpt { sender: Sender { id: LIN, ..Sender::default() }, segments: vec![Segment::text("a secret")] };
    sim.push(sim.incoming(GROUP, ZHOU, vec![Segment::Forward { id: None, messages: vec![said] }]));
    sim.mention(ZHOU, "read this");
    sim.settle().await;
    assert!(sim.model.last().text().contains("a secret"));
    sim.mention(ZHOU, &format!("order 1{}", LIN.short()));
    sim.settle().await;

    sim.bot().chats.control(&GROUP, Control::Erase(LIN)).await.unwrap();
    sim.settle().await;
    sim.restart().await;
    sim.mention(ZHOU, "and now?");
    sim.settle().await;
    let shown = sim.model.last().text();
    assert!(!shown.contains("a secret") && shown.contains("read this") && shown.contains("order 1"), "{shown}");
}
