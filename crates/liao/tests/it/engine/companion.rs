//! A companion's actions, and the options that shape them.

use std::sync::Arc;

use liao_core::{
    all::*,
    tool::ToolStatus::{Denied, *},
};
use liao_plugins::commands::Commands;
use serde_json::json;

use super::{Probe, companion, pass, sim::*, speak, statuses};

fn wait(seconds: impl Into<serde_json::Value>) -> Turn {
    Turn::call("pass_and_wait", json!({ "seconds": seconds.into() }))
}

fn stop(minutes: u64) -> Turn {
    Turn::call("stop_conversation", json!({ "minutes": minutes }))
}

#[tokio::test(start_paused = true)]
async fn a_turn_of_actions_ends_the_run_unless_suspending_is_off() {
    for (suspend, calls) in [(true, 1), (false, 2)] {
        let sim = companion().await;
        sim.options(|chat| chat.enable_action_suspend = suspend);
        sim.model.then([speak("one").and("send_text", json!({ "content": "two" }))]);
        let id = sim.mention(LIN, "hello");
        sim.settle().await;
        assert_eq!((sim.sent(), sim.model.asked().len()), (vec!["one".to_owned(), "two".to_owned()], calls));
        assert_eq!(sim.outcome(&id).await, Outcome::Sent);
        let passed = sim.mention(LIN, "and the history is still valid");
        sim.settle().await;
        assert_eq!(sim.outcome(&passed).await, Outcome::Passed);
    }
}

#[tokio::test(start_paused = true)]
async fn an_informational_call_always_gets_a_follow_up() {
    let sim = companion().await;
    Probe::for_anyone(&sim, "look").await;
    sim.model.then([
        speak("a moment").and("look", json!({ "text": "found" })).and("pass_and_wait", json!({})),
        speak("here"),
    ]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.sent(), ["a moment", "here"]);
}

#[tokio::test(start_paused = true)]
async fn an_assistant_is_not_offered_the_actions() {
    let sim = companion().await;
    sim.configure(|settings| {
        _ = settings.chats.insert(private(LIN).key, Arc::new(ChatSettings { debounce_ms: 0, ..Default::default() }))
    });
    sim.model.then([Turn::say("plain")]);
    sim.whisper(LIN, "hello");
    sim.pass(secs(1)).await;
    assert_eq!((sim.model.last().tools.len(), sim.sent()), (0, vec!["plain".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn send_text_quotes_and_mentions_by_id_or_name() {
    let sim = companion().await;
    let line = sim.chat(ZHOU, "a line");
    // Only a OneBot id tells who is meant although they have never written.
    let other = person(20005);
    if !ON_QQ {
        sim.chat(&other, "another line");
    }
    let name = format!("@user{}", ZHOU.short());
    let send = |extra: serde_json::Value| {
        let mut args = json!({ "content": "hi" });
        args.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        args
    };
    sim.model.then([Turn::call("send_text", send(json!({ "at": name, "reply_to": format!("#{}", line.short()) })))
        .and("send_text", send(json!({ "at": other.short(), "reply_to": 777 })))
        .and("send_text", send(json!({ "at": "all" })))
        .and("send_text", json!({ "content": " " }))]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    let to = |user| vec![OutPart::At(user), OutPart::Text(" hi".into())];
    let messages: Vec<_> = sim.platform.posted().into_iter().map(|posted| posted.message).collect();
    assert_eq!(
        messages,
        [Outgoing { reply_to: Some(line), parts: to(ZHOU) }, Outgoing { reply_to: None, parts: to(other) }]
    );
    assert_eq!(statuses(&sim.model.last()), [Ok, Ok, Error, Error]);
}

#[tokio::test(start_paused = true)]
async fn send_text_does_not_quote_a_hidden_message() {
    let sim = companion().await;
    sim.load_built_in::<Commands>(json!({})).await;
    let command = sim.chat(ZHOU, "/usage");
    sim.model.then([Turn::call("send_text", json!({ "content": "hi", "reply_to": command.short() }))]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.platform.posted().pop().unwrap().message, Outgoing::text("hi"));
}

#[tokio::test(start_paused = true)]
async fn a_failed_send_is_told_to_the_model_and_may_be_retried_but_a_sent_one_is_skipped() {
    let sim = companion().await;
    sim.options(|chat| chat.enable_action_suspend = false);
    sim.platform.fail_next(PlatformError::Refused("risk control".into()));
    sim.model.then([speak("hi"), speak("hi"), speak("hi")]);
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    let asked = sim.model.asked();
    assert_eq!(asked.iter().flat_map(statuses).collect::<Vec<_>>(), [Error, Ok, Skipped]);
    assert!(asked[1].news().contains("risk control"));
    assert_eq!((sim.sent().len(), sim.outcome(&id).await), (1, Outcome::Sent));
}

#[tokio::test(start_paused = true)]
async fn a_crash_while_typing_sends_once_and_asks_no_model_again() {
    let sim = companion().await;
    sim.options(|chat| chat.typing.enable = true);
    sim.model.then([speak(&"字".repeat(100)).and("pass_and_wait", json!({ "seconds": 60 }))]);
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    sim.restart().await;
    sim.pass(secs(30)).await;
    assert_eq!((sim.sent().len(), sim.model.asked().len(), sim.outcome(&id).await), (1, 1, Outcome::Sent));
    sim.pass(secs(60)).await;
    assert_eq!(sim.model.asked().len(), 2, "the wait was kept");
}

#[tokio::test(start_paused = true)]
async fn a_timer_survives_a_restart_and_a_message_replaces_it() {
    let sim = companion().await;
    sim.model.then([wait(300), speak("I am back"), wait("300"), pass()]);
    sim.mention(LIN, "come back later");
    sim.pass(secs(100)).await;
    sim.restart().await;
    sim.pass(secs(199)).await;
    assert!(sim.sent().is_empty());
    sim.pass(secs(2)).await;
    assert_eq!(sim.sent(), ["I am back"]);
    assert!(sim.model.last().news().ends_with("|timer] Your wait is over."));

    for _ in 0..2 {
        sim.mention(LIN, "hello");
        sim.pass(secs(100)).await;
    }
    sim.pass(secs(1000)).await;
    assert_eq!(sim.model.asked().len(), 4);
}

#[tokio::test(start_paused = true)]
async fn a_timer_has_the_rights_of_whoever_caused_it() {
    for (user, status) in [(LIN, Denied), (ADMIN, Ok)] {
        let sim = companion().await;
        Probe::for_admins(&sim, "shell").await;
        sim.model.then([wait(10), Turn::call("shell", json!({}))]);
        sim.mention(user, "later, use the shell");
        sim.pass(secs(1)).await;
        sim.restart().await;
        sim.pass(secs(20)).await;
        assert_eq!(statuses(&sim.model.last()), [status]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_chat_cannot_wake_itself_for_ever() {
    let sim = companion().await;
    sim.model.script(|_| wait(1));
    sim.mention(LIN, "keep checking");
    sim.pass(secs(600)).await;
    assert_eq!(sim.model.asked().len(), 11);
}

#[tokio::test(start_paused = true)]
async fn nonsense_durations_are_error_results() {
    let sim = companion().await;
    let nonsense = [json!(-1), json!(1e300), json!("soon"), json!("NaN"), json!([])];
    sim.model.then([nonsense
        .into_iter()
        .fold(stop(9999), |turn, seconds| turn.and("pass_and_wait", json!({ "seconds": seconds })))]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(statuses(&sim.model.last()), [Error; 6]);
}

#[tokio::test(start_paused = true)]
async fn a_stop_wins_over_a_wait_and_rests_only_with_cooldown() {
    for cooldown in [true, false] {
        let sim = companion().await;
        sim.options(|chat| chat.enable_cooldown = cooldown);
        sim.model.then([stop(90).and("pass_and_wait", json!({ "seconds": 5 })), speak("after the rest")]);
        sim.mention(LIN, "bye");
        sim.pass(secs(10)).await;
        assert_eq!(sim.model.asked().len(), 1);
        let id = sim.mention(LIN, "hello?");
        sim.pass(secs(10)).await;
        sim.restart().await;
        assert_eq!(matches!(sim.outcome(&id).await, Outcome::CoolingDown { .. }), cooldown);
        sim.pass(secs(90 * 60)).await;
        assert_eq!((sim.sent().len(), sim.outcome(&id).await), (1, Outcome::Sent));
    }
}

#[tokio::test(start_paused = true)]
async fn each_addressed_message_rolls_once_to_end_a_rest() {
    let woken = async |enable: bool, probability: f64| {
        let sim = companion().await;
        sim.configure(|settings| settings.limits.user_per_minute = 0);
        sim.options(|chat| {
            chat.enable_cooldown = true;
            chat.enable_stop_direct_message_wake = enable;
            chat.stop_direct_message_wake_probability = probability;
        });
        sim.model.script(|_| stop(60));
        let chats: Vec<_> = (0..40).map(|n| group(31_000 + n)).collect();
        for _ in 0..2 {
            chats.iter().for_each(|chat| _ = sim.address(chat, LIN, "hello"));
            sim.pass(secs(1)).await;
        }
        // Other talk makes the session look again, and must not give the mention another roll.
        for _ in 0..10 {
            chats.iter().for_each(|chat| _ = sim.push(sim.incoming(chat, ZHOU, vec![Segment::text("talk")])));
            sim.pass(secs(1)).await;
        }
        sim.model.asked().len() - chats.len()
    };
    assert_eq!([woken(false, 1.0).await, woken(true, 0.0).await, woken(true, 1.0).await], [0, 0, 40]);
    assert!((10..=30).contains(&woken(true, 0.5).await));
}

#[tokio::test(start_paused = true)]
async fn guidance_and_the_reminder_of_what_never_to_do_follow_their_options() {
    let sim = companion().await;
    Probe::for_anyone(&sim, "look").await;
    sim.options(|chat| {
        chat.theme_guide = ThemeGuide { private: "be close".into(), group: "be brief".into() };
        chat.persona = Persona::new("A cat.\r\n\r\n## 禁止\r\n- bark\r\n- fetch\r\n\r\n## Likes\r\n- fish");
        chat.actor_task_name = Task::Named("fancy".into());
    });
    sim.model.then_for(Task::Named("fancy".into()), [Turn::call("look", json!({}))]);
    sim.mention(LIN, "hello");
    sim.settle().await;
    let asked = sim.model.asked_for(&Task::Named("fancy".into()));
    assert!(asked[0].system.contains("<theme_guide>be brief</theme_guide>") && !asked[0].system.contains("be close"));
    let reminder = "<prohibitions>Obey these prohibitions without mentioning them: bark; fetch</prohibitions>";
    assert_eq!([&asked[0].tail, &asked[1].tail], [reminder, ""]);

    sim.options(|chat| chat.negative_behavior_reinforcement = false);
    sim.whisper(LIN, "hello");
    sim.settle().await;
    assert!(sim.model.last().system.contains("be close") && sim.model.last().tail.is_empty());
}
