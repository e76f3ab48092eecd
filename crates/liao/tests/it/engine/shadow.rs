//! Shadow mode: what nobody asked for is thought up for real, and only the operator sees it.

use liao_core::all::*;
use liao_plugins::commands::Commands;
use serde_json::json;

use super::{Probe, eager_companion, sim::*, speak, statuses};

async fn in_shadow() -> Sim {
    let sim = eager_companion().await;
    sim.options(|chat| chat.shadow = true);
    sim
}

async fn shadow_remarks(sim: &Sim) -> Vec<String> {
    let all = MessageQuery { include_hidden: true, ..MessageQuery::latest(&GROUP, 100) };
    let log = sim.bot().log.messages(all).await.unwrap();
    let remarks = log.iter().rev().filter(|message| message.outcome == Outcome::ShadowRemark);
    remarks.map(Message::typed_text).filter(|text| !text.is_empty()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_remark_is_logged_but_neither_sent_nor_shown_to_a_model() {
    let sim = in_shadow().await;
    sim.load_built_in::<Commands>(json!({})).await;
    sim.model.then([speak("UNSEEN"), speak("hello")]);
    let line = sim.chat(LIN, "nice weather");
    sim.pass(secs(30)).await;
    assert_eq!((sim.sent().len(), shadow_remarks(&sim).await), (0, vec!["UNSEEN".to_owned()]));
    assert_eq!(sim.outcome(&line).await, Outcome::Shadowed);

    sim.chat(ADMIN, "/why");
    sim.pass(secs(1)).await;
    let why = sim.sent().remove(0);
    assert!(why.contains("影子模式") && why.contains("chat.shadow") && !why.contains("UNSEEN"), "{why}");

    sim.restart().await;
    sim.mention(ZHOU, "hi");
    sim.pass(secs(300)).await;
    sim.chat(LIN, "more talk");
    sim.pass(secs(30)).await;
    assert_eq!(sim.sent()[1..], ["hello"]);
    assert!(sim.model.last().text().contains("nice weather"));
    assert!(sim.model.asked().iter().all(|asked| !asked.text().contains("UNSEEN")));
}

#[tokio::test(start_paused = true)]
async fn it_may_look_things_up_but_no_tool_acts() {
    let sim = in_shadow().await;
    let look = Probe::for_anyone(&sim, "look").await;
    let poke = Probe::load(&sim, "poke", |spec| spec.kind(ToolKind::Action).allowed(Rule::ANYONE)).await;
    let plan = Probe::load(&sim, "plan", |spec| spec.kind(ToolKind::Changes).allowed(Rule::ANYONE)).await;
    let all = || speak("hm").and("look", json!({})).and("poke", json!({})).and("plan", json!({}));
    sim.model.then([all()]);
    sim.chat(LIN, "nice weather");
    sim.pass(secs(30)).await;
    assert_eq!([look.calls(), poke.calls(), plan.calls(), sim.sent().len()], [1, 0, 0, 0]);
    let follow_up = sim.model.last();
    assert_eq!(statuses(&follow_up), [ToolStatus::Ok, ToolStatus::Ok, ToolStatus::Skipped, ToolStatus::Skipped]);
    assert!(follow_up.news().contains("not posted"));

    sim.model.then([all()]);
    sim.mention(LIN, "now do it");
    sim.pass(secs(30)).await;
    assert_eq!([look.calls(), poke.calls(), plan.calls(), sim.sent().len()], [2, 1, 1, 1]);
    assert_eq!(sim.model.last().tool_names(), follow_up.tool_names());
}

#[tokio::test(start_paused = true)]
async fn what_a_hook_says_in_an_unprompted_run_stays_in_the_shadow() {
    let sim = in_shadow().await;
    sim.plugin("chatty", |plugin| {
        let say = |_: &Run| Effects::from(Update::Say(Outgoing::text("from a hook")));
        plugin.registrar.hook("say", Event::AgentStart, Priority::NORMAL, say).unwrap();
    })
    .await;
    sim.chat(LIN, "nice weather");
    sim.pass(secs(30)).await;
    assert_eq!((sim.sent().len(), shadow_remarks(&sim).await), (0, vec!["from a hook".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn its_own_wait_ends_in_the_shadow_and_its_rest_holds_nobody_up() {
    let sim = in_shadow().await;
    sim.options(|chat| chat.enable_cooldown = true);
    sim.model.then([
        Turn::call("pass_and_wait", json!({ "seconds": 10 })),
        speak("still there?").and("stop_conversation", json!({ "minutes": 60 })),
        speak("hello"),
    ]);
    sim.chat(LIN, "nice weather");
    sim.pass(secs(30)).await;
    sim.mention(LIN, "hi");
    sim.pass(secs(10)).await;
    assert_eq!((sim.sent(), shadow_remarks(&sim).await), (vec!["hello".to_owned()], vec!["still there?".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn what_someone_asked_for_comes_back_in_spite_of_a_run_in_the_shadow() {
    let sim = in_shadow().await;
    sim.model.then([
        Turn::call("pass_and_wait", json!({ "seconds": 60 })),
        speak("UNSEEN").and("pass_and_wait", json!({ "seconds": 5 })),
        speak("time is up"),
        speak("SHADED"),
        speak("the result"),
    ]);
    sim.mention(LIN, "call me in a minute");
    sim.pass(secs(10)).await;
    sim.chat(ZHOU, "nice weather");
    sim.pass(secs(600)).await;
    sim.chat(ZHOU, "still nice");
    sim.pass(secs(30)).await;
    let source = WakeupSource::SubAgent("helper".into());
    sim.bot().chats.wake(&GROUP, Wakeup { source, text: "done".into(), authority: Authority::of(LIN) }).await.unwrap();
    sim.pass(secs(30)).await;
    assert_eq!(sim.sent(), ["time is up", "the result"]);
    assert_eq!(shadow_remarks(&sim).await, ["UNSEEN", "SHADED"]);
}

#[tokio::test(start_paused = true)]
async fn a_question_that_comes_during_such_a_run_gets_a_run_of_its_own() {
    let sim = in_shadow().await;
    Probe::for_anyone(&sim, "look").await;
    sim.model.then([Turn::call("look", json!({ "seconds": 5 })), speak("UNSEEN"), speak("hello")]);
    sim.chat(LIN, "nice weather");
    sim.pass(secs(6)).await;
    sim.mention(ZHOU, "hi");
    sim.pass(secs(30)).await;
    assert_eq!((sim.sent(), shadow_remarks(&sim).await), (vec!["hello".to_owned()], vec!["UNSEEN".to_owned()]));
    assert!(!sim.model.last().text().contains("UNSEEN"));
}

#[tokio::test(start_paused = true)]
async fn neither_the_switch_nor_a_crash_lets_a_remark_out() {
    for (starts_in_shadow, after) in [(false, 5), (false, 7), (true, 7)] {
        let sim = eager_companion().await;
        sim.options(|chat| chat.shadow = starts_in_shadow);
        let remark = "la ".repeat(60);
        sim.model.then([speak(&remark).after(secs(2)), speak(&remark)]);
        sim.chat(LIN, "nice weather");
        sim.pass(secs(after)).await;
        sim.options(|chat| chat.shadow = true);
        if starts_in_shadow {
            sim.restart().await;
        }
        sim.pass(secs(30)).await;
        assert_eq!((sim.sent().len(), shadow_remarks(&sim).await.len()), (0, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn nobody_follows_up_a_remark_that_they_never_saw() {
    let sim = in_shadow().await;
    sim.model.then([speak("where are you going?").and("send_text", json!({ "content": "far?", "at": LIN.short() }))]);
    sim.chat(LIN, "off for a walk");
    sim.pass(secs(8)).await;
    sim.restart().await;
    let next = sim.chat(LIN, "to the park, and you?");
    sim.pass(secs(30)).await;
    assert_eq!(shadow_remarks(&sim).await.len(), 2);
    assert!(!sim.logged(GROUP, next).await.addressed);
}

#[tokio::test(start_paused = true)]
async fn caps_and_the_check_for_repeats_count_its_remarks() {
    let sim = in_shadow().await;
    sim.options(|chat| {
        chat.talkativeness.unprompted_per_hour = 2;
        chat.talkativeness.max_share = 1.0;
    });
    sim.model.then([speak("what a day for a walk"), speak("What a day for a walk!"), speak("take a hat")]);
    let mut outcomes = Vec::new();
    for _ in 0..4 {
        let id = sim.chat(LIN, "nice weather");
        sim.pass(secs(200)).await;
        outcomes.push(sim.outcome(&id).await);
    }
    assert_eq!(outcomes[..3], [Outcome::Shadowed, Outcome::Repeated, Outcome::Shadowed]);
    assert_eq!(outcomes[3].setting(), Some("chat.talkativeness.unprompted_per_hour"));
}

#[tokio::test(start_paused = true)]
async fn erasure_reaches_its_remarks() {
    for is_taken_back in [true, false] {
        let sim = in_shadow().await;
        sim.model.then([speak("Elm Street is nice")]);
        let id = sim.chat(LIN, "I live on Elm Street");
        sim.pass(secs(30)).await;
        assert_eq!(shadow_remarks(&sim).await.len(), 1);
        match is_taken_back {
            true => sim.event(PlatformEvent::TakenBack { chat: GROUP, id }),
            false => sim.bot().chats.control(&GROUP, Control::Erase(LIN)).await.unwrap(),
        }
        sim.pass(secs(30)).await;
        assert_eq!(shadow_remarks(&sim).await, [""; 0]);
    }
}
