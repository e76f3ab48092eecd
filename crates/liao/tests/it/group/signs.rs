//! Reactions, and the sign that an answer is being worked on.

use liao_core::all::*;
use serde_json::json;

use super::start;
use crate::forum::sim::*;

#[tokio::test(start_paused = true)]
async fn a_slow_answer_has_a_sign_until_it_comes_or_the_run_ends() {
    let (sim, platform) = start().await;
    sim.model.then([Turn::say("quick, but long to type. ".repeat(9)).after(secs(4))]);
    sim.mention(LIN, "one");
    sim.pass(secs(30)).await;
    assert_eq!(platform.take_deeds(), [""; 0]);

    for is_stopped in [false, true] {
        sim.model.then([Turn::say("slow").after(secs(20))]);
        sim.mention(LIN, "two");
        sim.pass(secs(10)).await;
        assert_eq!(platform.take_deeds(), ["react 👀 true"]);
        if is_stopped {
            sim.bot().chats.control(&GROUP, Control::Stop).await.unwrap();
        }
        sim.pass(secs(if is_stopped { 1 } else { 12 })).await;
        assert_eq!(platform.take_deeds(), ["react 👀 false"]);
    }

    for (seconds, typings) in [(6, 3), (0, 0)] {
        sim.options(|chat| chat.working_sign_seconds = seconds);
        sim.model.then([Turn::say("slow").after(secs(15))]);
        sim.whisper(LIN, "three");
        sim.pass(secs(60)).await;
        assert_eq!(platform.take_deeds(), vec!["typing"; typings]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reaction_can_be_a_companions_whole_answer() {
    let (sim, platform) = start().await;
    sim.options(|chat| chat.mode = Mode::Companion);
    let id = sim.mention(LIN, "thanks!");
    let react = |id: ShortId, emoji| json!({ "message_id": id, "emoji": emoji });
    let wrong = Turn::call("react", react(id.short(), "🦀")).and("react", react(ShortId(5), "👍🏻"));
    sim.model.then([wrong, Turn::call("react", react(id.short(), "❤️"))]);
    sim.pass(secs(30)).await;
    let asked = sim.model.last();
    assert!(
        asked.results()[0].content.contains("one of 👍❤👀") && asked.results()[1].content.contains("no message #5")
    );
    assert_eq!(platform.take_deeds(), ["react ❤ true"]);
    assert_eq!((sim.outcome(&id).await, sim.sent().len(), sim.model.asked().len()), (Outcome::Acted, 0, 2));

    sim.whisper(LIN, "and here?");
    sim.pass(secs(30)).await;
    assert!(!sim.model.last().tool_names().contains(&"react"));
}

#[tokio::test(start_paused = true)]
async fn unprompted_reactions_are_capped_and_shadow_mode_makes_none() {
    for (shadow, expected) in [(false, 2), (true, 0)] {
        let (sim, platform) = start().await;
        sim.options(|chat| {
            chat.mode = Mode::Companion;
            chat.learn = false;
            chat.shadow = shadow;
            chat.gate.base_bypass_probability = 1.0;
            chat.talkativeness.unprompted_per_hour = 2;
        });
        for line in 0..4 {
            let id = sim.chat(LIN, &format!("good news number {line}"));
            let react = Turn::call("react", json!({ "message_id": id.short(), "emoji": "👍" }));
            sim.model.then([react.and("pass_and_wait", json!({}))]);
            sim.pass(secs(120)).await;
        }
        assert!(sim.model.asked().len() >= 4);
        assert_eq!(platform.take_deeds().len(), expected);
    }
}
