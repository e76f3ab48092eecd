//! The history is in the order that members saw, and what a provider has cached of it stays.

use liao_core::all::*;
use serde_json::json;

use super::{Probe, eager_companion, sim::*, speak};

/// Takes 5 seconds to type.
fn long(word: &str) -> String {
    format!("{word}{}", " and so on".repeat(20))
}

#[track_caller]
fn assert_order(asked: &Asked, words: &[&str]) {
    let text = asked.text().replacen(&asked.system, "", 1);
    let once = |word: &&str| {
        assert_eq!(text.matches(word).count(), 1, "{word} in {text}");
        text.find(word)
    };
    assert!(words.iter().map(once).is_sorted(), "{words:?} in {text}");
}

#[track_caller]
fn assert_prefix_is_stable(sim: &Sim) {
    for pair in sim.model.asked_for(&Task::Actor).windows(2) {
        assert!(pair[1].history.starts_with(&pair[0].history), "{}\n\n{}", pair[0].text(), pair[1].text());
    }
}

/// Asks twice more, with a restart in between.
async fn assert_lasting_order(sim: &Sim, words: &[&str]) {
    for _ in 0..2 {
        sim.restart().await;
        sim.mention(LIN, "go on");
        sim.pass(secs(30)).await;
        assert_order(&sim.model.last(), words);
    }
    assert_prefix_is_stable(sim);
}

#[tokio::test(start_paused = true)]
async fn a_line_stands_before_an_answer_that_it_crossed_though_that_began_with_a_formula() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say(long(r"$\alpha^2$ FIRST"))]);
    sim.mention(LIN, "QUESTION");
    sim.pass(secs(3)).await;
    sim.push(sim.incoming(GROUP, ZHOU, vec![Segment::At { user: ADMIN, name: None }, Segment::text("TYPING")]));
    sim.pass(secs(30)).await;
    assert_lasting_order(&sim, &["QUESTION", "TYPING", "FIRST"]).await;
}

#[tokio::test(start_paused = true)]
async fn lines_written_while_it_thinks_and_types_stand_before_each_part_that_they_crossed() {
    for is_companion in [false, true] {
        let sim = if is_companion { eager_companion().await } else { Sim::as_shipped().await };
        let answer = match is_companion {
            true => speak(&long("FIRST")).and("send_text", json!({ "content": long("SECOND") })),
            false => Turn::say(format!("{}\n\n**{}**", long("FIRST"), long("SECOND"))),
        };
        sim.options(|chat| chat.talkativeness.unprompted_per_hour = 0);
        sim.model.then([answer.after(secs(2))]);
        sim.mention(LIN, "QUESTION");
        for (pause, line) in [(2, "THINKING"), (3, "TYPING"), (5, "BETWEEN"), (5, "AFTER")] {
            sim.pass(secs(pause)).await;
            sim.push(sim.incoming(GROUP, ZHOU, vec![Segment::At { user: ADMIN, name: None }, Segment::text(line)]));
        }
        sim.pass(secs(30)).await;
        assert_lasting_order(&sim, &["QUESTION", "THINKING", "TYPING", "FIRST", "BETWEEN", "SECOND", "AFTER"]).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_question_that_crossed_an_answer_still_being_typed_is_pointed_out_and_answered() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say(long("FIRST")), Turn::say("SECOND")]);
    sim.mention(LIN, "EARLY");
    sim.pass(secs(2)).await;
    let late = sim.mention(ZHOU, "LATE");
    sim.pass(secs(30)).await;
    let asked = sim.model.last();
    assert_order(&asked, &["EARLY", "LATE", "FIRST"]);
    assert!(asked.news().contains(&format!("before reading #{} above", late.short())), "{}", asked.news());
    assert_eq!(sim.outcome(&late).await, Outcome::Sent);
    assert_lasting_order(&sim, &["EARLY", "LATE", "FIRST", "SECOND"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_line_during_a_look_up_and_a_reminder_stand_before_the_answer() {
    let sim = Sim::as_shipped().await;
    Probe::for_anyone(&sim, "look").await;
    sim.model.then([Turn::call("look", json!({ "seconds": 10 })), Turn::say("ANSWER")]);
    sim.mention(LIN, "QUESTION");
    sim.pass(secs(3)).await;
    sim.chat(ZHOU, "MEANWHILE");
    drop(sim.bot().outbox.send(&GROUP, Outgoing::text("REMINDER")).await.unwrap());
    sim.pass(secs(30)).await;
    assert_lasting_order(&sim, &["QUESTION", "MEANWHILE", "REMINDER", "ANSWER"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_line_that_crossed_what_a_timer_had_it_say_stands_before_that() {
    let sim = eager_companion().await;
    sim.options(|chat| chat.talkativeness.unprompted_per_hour = 0);
    sim.model.then([Turn::call("pass_and_wait", json!({ "seconds": 10 })), speak(&long("NUDGE"))]);
    sim.mention(LIN, "QUESTION");
    sim.pass(secs(13)).await;
    sim.push(sim.incoming(GROUP, ZHOU, vec![Segment::At { user: ADMIN, name: None }, Segment::text("TYPING")]));
    sim.pass(secs(30)).await;
    assert_lasting_order(&sim, &["QUESTION", "Your wait is over", "TYPING", "NUDGE"]).await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_run_loses_no_line_that_it_had_moved() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say(long("FIRST")), Turn::fail(ModelError::Failed("502".into())), Turn::say("SECOND")]);
    sim.mention(LIN, "EARLY");
    sim.pass(secs(2)).await;
    sim.mention(ZHOU, "LATE");
    sim.pass(secs(90)).await;
    assert_lasting_order(&sim, &["EARLY", "LATE", "FIRST", "SECOND"]).await;
}

#[tokio::test(start_paused = true)]
async fn each_of_many_questions_that_crossed_an_answer_is_pointed_out() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say(long("FIRST")), Turn::say("SECOND")]);
    sim.mention(LIN, "EARLY");
    sim.pass(secs(2)).await;
    let late: Vec<_> = (0..14).map(|n| format!("#{}", sim.mention(person(21000 + n), "LATE").short())).collect();
    sim.pass(secs(30)).await;
    let news = sim.model.last().news();
    assert!(news.contains(&format!("before reading {} above", late.join(", "))), "{news}");
}
