//! A member who speaks to the bot without an @.

use liao_core::all::*;

use super::{sim::*, verdict};

/// So that only a call gets an answer.
async fn without_follow_ups() -> Sim {
    let sim = Sim::as_shipped().await;
    sim.options(|chat| chat.follow_ups.enable = false);
    sim
}

async fn outcome_of(sim: &Sim, user: &UserId, text: &str) -> Outcome {
    let id = sim.chat(user, text);
    sim.pass(secs(5)).await;
    sim.outcome(id).await
}

#[tokio::test(start_paused = true)]
async fn a_call_by_name_alias_or_prefix_is_answered_and_talk_about_the_bot_is_not() {
    let sim = without_follow_ups().await;
    sim.configure(|settings| settings.bot.aliases = vec!["Liao".into()]);
    sim.options(|chat| chat.wake_prefixes = vec!["#".into()]);
    for text in ["小聊，明天天气怎么样", "@小聊 在吗", "LIAO, are you there?", "#天气"] {
        assert_eq!(outcome_of(&sim, &LIN, text).await, Outcome::Sent, "{text}");
    }
    for text in ["我觉得小聊挺好玩的", "liao is quiet today", "话题 #1"] {
        assert_eq!(outcome_of(&sim, &LIN, text).await, Outcome::NotAddressed, "{text}");
    }
    assert_eq!(sim.model.asked().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn the_one_line_after_a_bare_call_is_its_question() {
    for call in [vec![at_bot(), Segment::text(" ")], vec![Segment::text("小聊")]] {
        let sim = without_follow_ups().await;
        sim.push(sim.incoming(GROUP, LIN, call));
        sim.pass(secs(10)).await;
        assert_eq!(outcome_of(&sim, &ZHOU, "吃饭去").await, Outcome::NotAddressed);
        assert_eq!(outcome_of(&sim, &LIN, "明天几点集合").await, Outcome::Sent);
        assert_eq!(outcome_of(&sim, &LIN, "我也去吃").await, Outcome::NotAddressed);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bare_call_does_not_claim_a_much_later_line_or_one_for_someone_else() {
    let sim = without_follow_ups().await;
    sim.push(sim.incoming(GROUP, LIN, vec![at_bot()]));
    sim.pass(secs(61)).await;
    assert_eq!(outcome_of(&sim, &LIN, "later").await, Outcome::NotAddressed);

    sim.push(sim.incoming(GROUP, LIN, vec![at_bot()]));
    sim.pass(secs(5)).await;
    let id = sim.push(sim.incoming(GROUP, LIN, vec![Segment::At { user: ZHOU, name: None }, Segment::text("you")]));
    sim.pass(secs(5)).await;
    assert_eq!(sim.outcome(id).await, Outcome::NotAddressed);
}

#[tokio::test(start_paused = true)]
async fn the_judge_settles_a_name_that_may_be_called_or_talked_about() {
    let sim = without_follow_ups().await;
    sim.model.then_for(Task::Gate, [verdict(true), verdict(false)]);
    assert_eq!(outcome_of(&sim, &LIN, "小聊为什么天是蓝的").await, Outcome::Sent);
    assert!(matches!(outcome_of(&sim, &ZHOU, "小聊好笨啊").await, Outcome::Declined { .. }));
    assert_eq!((sim.model.asked_for(&Task::Gate).len(), sim.sent().len()), (2, 1));
}

#[tokio::test(start_paused = true)]
async fn a_prefix_may_be_typed_in_full_width_and_needs_words_after_it() {
    let sim = without_follow_ups().await;
    sim.options(|chat| chat.wake_prefixes = vec!["!".into()]);
    assert_eq!(outcome_of(&sim, &LIN, "！天气").await, Outcome::Sent);
    for outcry in ["！！！", "!"] {
        assert_eq!(outcome_of(&sim, &LIN, outcry).await, Outcome::NotAddressed, "{outcry}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_command_may_follow_the_name_or_a_pasted_at() {
    let sim = without_follow_ups().await;
    sim.load_built_in::<liao_plugins::commands::Commands>(serde_json::json!({})).await;
    for text in ["@小聊 /help", "小聊，/help", "小聊／help"] {
        assert!(matches!(outcome_of(&sim, &LIN, text).await, Outcome::Consumed { .. }), "{text}");
    }
    for text in ["@别的机器人 /help", "可以发 /help"] {
        assert_eq!(outcome_of(&sim, &LIN, text).await, Outcome::NotAddressed, "{text}");
    }
    assert!(sim.model.asked().is_empty());
}
