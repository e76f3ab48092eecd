//! What a companion says: a second look at unprompted remarks, quotes on late answers, and no repeats.

use liao_core::all::*;
use serde_json::json;

use super::{eager_companion, pass, sim::*, speak, statuses, verdict};

/// Takes 3 to 5 seconds to type.
const DRAFT: &str =
    "The meeting is on the third floor, in the big room at the end of the hall, as far as I have heard from them.";
const QUESTION: &str = "where is the meeting?";

/// The gate lets `line` through after 4 seconds, and the model has `DRAFT` ready 2 seconds later. Later talk is declined.
async fn drafting(line: &str) -> (Sim, MessageId) {
    let sim = eager_companion().await;
    sim.model.script(|asked| if asked.task == Task::Gate { verdict(false) } else { pass() });
    sim.model.then_for(Task::Gate, [verdict(true)]);
    sim.model.then([speak(DRAFT).and("pass_and_wait", json!({})).after(secs(2))]);
    let id = sim.chat(LIN, line);
    (sim, id)
}

fn actor_calls(sim: &Sim) -> usize {
    sim.model.asked_for(&Task::Actor).len()
}

fn quotes(sim: &Sim) -> Vec<Option<MessageId>> {
    sim.platform.posted().into_iter().map(|posted| posted.message.reply_to).collect()
}

#[tokio::test(start_paused = true)]
async fn a_remark_is_reconsidered_when_its_question_is_answered_or_waved_off() {
    let while_thinking = 5;
    let while_typing = 8;
    for (after, who, line) in
        [(while_thinking, ZHOU, "三楼"), (while_typing, ZHOU, "upstairs"), (while_typing, LIN, "算了")]
    {
        let (sim, question) = drafting(QUESTION).await;
        sim.pass(secs(after)).await;
        sim.chat(who, line);
        sim.pass(secs(60)).await;
        assert_eq!(sim.sent(), [""; 0], "{line}");
        let asked = sim.model.asked_for(&Task::Actor);
        assert_eq!((asked.len(), statuses(&asked[1])[0]), (2, ToolStatus::Error));
        assert!(asked[1].news().contains("Not sent") && asked[1].news().ends_with(line), "{}", asked[1].news());
        assert_eq!(sim.outcome(&question).await, Outcome::Reconsidered);
        let talk = sim.database.store().load_chat(&GROUP).await.unwrap().state.talk;
        assert_eq!((talk.unprompted.len(), talk.last_spoke), (0, None), "it counts against no cap");
    }
}

#[tokio::test(start_paused = true)]
async fn a_remark_on_a_question_that_is_taken_back_is_not_sent() {
    for after in [5, 8] {
        let (sim, id) = drafting(QUESTION).await;
        sim.pass(secs(after)).await;
        sim.event(PlatformEvent::TakenBack { chat: GROUP, id });
        sim.pass(secs(60)).await;
        assert_eq!(sim.sent(), [""; 0]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_does_not_bear_on_a_remark_costs_no_call() {
    let aside = vec![Segment::At { user: ADMIN, name: None }, Segment::text("lunch later")];
    for (line, segments) in [
        (QUESTION, vec![Segment::text("哈哈哈哈")]),
        (QUESTION, aside),
        ("off to a conference", vec![Segment::text("my cat is asleep")]),
    ] {
        let (sim, id) = drafting(line).await;
        sim.pass(secs(8)).await;
        sim.push(sim.incoming(GROUP, ZHOU, segments));
        sim.pass(secs(60)).await;
        assert_eq!((sim.sent(), actor_calls(&sim)), (vec![DRAFT.to_owned()], 1));
        assert_eq!(quotes(&sim), [Some(id)]);
    }
}

#[tokio::test(start_paused = true)]
async fn what_came_while_the_judge_thought_is_read_at_once() {
    let sim = eager_companion().await;
    sim.model.then_for(Task::Gate, [verdict(true).after(secs(2))]);
    sim.model.then([speak("and bring a pen")]);
    sim.chat(LIN, QUESTION);
    sim.pass(secs(5)).await;
    sim.chat(ZHOU, "upstairs");
    sim.pass(secs(60)).await;
    assert!(sim.model.last().news().ends_with("upstairs"));
    assert_eq!((sim.sent().len(), sim.model.asked().len()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn in_a_busy_group_it_reconsiders_once_and_then_speaks() {
    let (sim, line) = drafting("off to a conference").await;
    sim.model.then([speak(DRAFT).after(secs(2))]);
    sim.pass(secs(5)).await;
    for n in 0..40 {
        sim.chat(ZHOU, &format!("my cat, part {n}"));
        sim.pass(secs(1) / 2).await;
    }
    assert_eq!((sim.sent(), actor_calls(&sim)), (vec![DRAFT.to_owned()], 2));
    assert_eq!((quotes(&sim), sim.outcome(&line).await), (vec![Some(line)], Outcome::Sent));
}

#[tokio::test(start_paused = true)]
async fn someone_who_addresses_it_meanwhile_is_heard_first() {
    let (sim, _) = drafting(QUESTION).await;
    sim.model.then([speak("at three")]);
    sim.pass(secs(8)).await;
    let asked = sim.mention(ZHOU, "what time?");
    sim.pass(secs(60)).await;
    assert_eq!((sim.sent(), sim.outcome(&asked).await), (vec!["at three".to_owned()], Outcome::Sent));
}

#[tokio::test(start_paused = true)]
async fn an_answer_that_was_asked_for_is_not_reconsidered_and_quotes_only_when_late() {
    for (thinking, between, is_late) in
        [(2, None, false), (2, Some(LIN), false), (2, Some(ZHOU), true), (70, None, true)]
    {
        let sim = eager_companion().await;
        sim.model.then([speak(DRAFT).and("send_text", json!({ "content": "see you" })).after(secs(thinking))]);
        let question = sim.mention(LIN, QUESTION);
        sim.pass(secs(4)).await;
        between.map(|who| sim.chat(who, "upstairs"));
        sim.pass(secs(90)).await;
        assert_eq!(sim.sent(), [DRAFT, "see you"]);
        assert_eq!(quotes(&sim), [is_late.then_some(question), None]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_remark_on_a_batch_quotes_the_question_in_it() {
    let sim = eager_companion().await;
    sim.model.then([speak("upstairs")]);
    sim.chat(ZHOU, "morning");
    let question = sim.chat(LIN, "开会在哪");
    sim.chat(ZHOU, "my cat is asleep");
    sim.pass(secs(10)).await;
    assert_eq!(quotes(&sim), [Some(question)]);
}

#[tokio::test(start_paused = true)]
async fn an_assistant_quotes_a_late_answer_in_private_too() {
    let sim = Sim::as_shipped().await;
    sim.model.then([Turn::say("soon"), Turn::say("at last").after(secs(70))]);
    sim.whisper(LIN, "an easy one");
    sim.pass(secs(10)).await;
    let question = sim.whisper(LIN, "a hard one");
    sim.pass(secs(90)).await;
    assert_eq!(quotes(&sim), [None, Some(question)]);
}

#[tokio::test(start_paused = true)]
async fn a_remark_is_not_made_again_for_a_while() {
    let sim = eager_companion().await;
    let mut outcomes = Vec::new();
    for (remark, pause) in [
        ("今天天气真不错，适合出去玩", 30),
        ("今天天气真不错呀！适合出去玩～", 1000),
        ("今天天气真不错，适合出去玩", 30),
    ] {
        sim.model.then([speak(remark)]);
        let id = sim.chat(LIN, "出太阳了");
        sim.pass(secs(pause)).await;
        outcomes.push(sim.outcome(&id).await);
        sim.restart().await;
    }
    assert_eq!(outcomes, [Outcome::Sent, Outcome::Repeated, Outcome::Sent]);
    assert_eq!((sim.sent().len(), actor_calls(&sim)), (2, 3));
}

#[tokio::test(start_paused = true)]
async fn whoever_asks_again_is_answered_again_and_so_is_a_game() {
    let sim = eager_companion().await;
    sim.model.then([speak(DRAFT), speak(DRAFT), speak("不是"), speak("不是")]);
    for _ in 0..2 {
        sim.mention(LIN, QUESTION);
        sim.pass(secs(30)).await;
    }
    for guess in ["是动物吗", "是植物吗"] {
        sim.chat(ZHOU, guess);
        sim.pass(secs(30)).await;
    }
    assert_eq!(sim.sent(), [DRAFT, DRAFT, "不是", "不是"]);
}

#[tokio::test(start_paused = true)]
async fn the_end_of_its_own_wait_does_not_bring_the_answer_again() {
    let sim = eager_companion().await;
    sim.model.then([speak(DRAFT).and("pass_and_wait", json!({ "seconds": 10 })), speak(DRAFT)]);
    sim.mention(LIN, QUESTION);
    sim.pass(secs(60)).await;
    assert_eq!((sim.sent().len(), actor_calls(&sim)), (1, 2));
}
