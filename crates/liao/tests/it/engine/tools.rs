//! The tool loop, and permissions against a model that does whatever a stranger says.

use std::collections::BTreeMap;

use liao_core::{
    all::*,
    tool::ToolStatus::{Denied, *},
};
use serde_json::json;
use tokio::time::Instant;

use super::{Probe, sim::*, statuses};

#[tokio::test(start_paused = true)]
async fn calls_run_together_and_results_keep_their_order() {
    let sim = Sim::start().await;
    Probe::for_anyone(&sim, "probe").await;
    sim.model.then([Turn::call("probe", json!({ "seconds": 3, "text": "slow" }))
        .and("probe", json!({ "seconds": 2, "text": "quick" }))]);
    let began = Instant::now();
    sim.mention(LIN, "hello");
    sim.pass(secs(10)).await;
    assert_eq!(
        sim.model.last().news(),
        "{\"status\":\"ok\",\"result\":\"slow\"}\n{\"status\":\"ok\",\"result\":\"quick\"}"
    );
    assert_eq!((sim.platform.posted()[0].at - began).as_secs(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_call_that_changes_something_is_made_alone_and_in_its_place() {
    let sim = Sim::start().await;
    let read = Probe::for_anyone(&sim, "read").await;
    let write = Probe::load(&sim, "write", |spec| spec.allowed(Rule::ANYONE).kind(ToolKind::Changes)).await;
    sim.model.then([Turn::call("read", json!({ "seconds": 2 }))
        .and("write", json!({ "seconds": 2 }))
        .and("read", json!({}))]);
    sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    for calls in [(1, 0), (1, 1), (2, 1)] {
        assert_eq!((read.calls(), write.calls()), calls);
        sim.pass(secs(2)).await;
    }
}

#[tokio::test(start_paused = true)]
async fn whatever_goes_wrong_in_a_call_becomes_its_result() {
    let sim = Sim::start().await;
    let probe = Probe::for_anyone(&sim, "probe").await;
    sim.model.then([Turn::call("nonesuch", json!({}))
        .and("probe", json!("{\"text\": \"cut o"))
        .and("probe", json!("[1]"))
        .and("probe", json!({ "seconds": "soon" }))
        .and("probe", json!({ "error": "it broke" }))
        .and("probe", json!({ "error": "panic" }))
        .and("probe", json!({ "seconds": 999 }))
        .and("probe", json!({ "text": "\u{1}字".repeat(20_000) }))]);
    sim.mention(LIN, "hello");
    sim.pass(secs(61)).await;
    let asked = sim.model.last();
    assert_eq!(statuses(&asked), [Error, Error, Error, Error, Error, Error, Error, Ok]);
    let causes = [
        "unknown tool",
        "not a JSON object",
        "not a JSON object",
        "seconds",
        "it broke",
        "panicked",
        "timed out",
        "truncated",
    ];
    for (result, cause) in asked.results().into_iter().zip(causes) {
        assert!(result.content.contains(cause) && result.content.chars().count() < 12_100, "{cause}");
        serde_json::from_str::<serde_json::Value>(&result.content).unwrap();
    }
    assert_eq!((probe.calls(), sim.sent().len()), (4, 1));
}

#[tokio::test(start_paused = true)]
async fn a_model_that_never_stops_calling_meets_the_cap() {
    let sim = Sim::start().await;
    sim.options(|chat| chat.max_turns = 4);
    Probe::for_anyone(&sim, "probe").await;
    sim.model.script(|_| Turn::call("probe", json!({})));
    let id = sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    assert_eq!((sim.model.asked().len(), sim.sent().len()), (4, 1));
    assert!(sim.model.last().tail.contains("Answer now"));
    assert_eq!(sim.outcome(&id).await, Outcome::TooManySteps);

    let quote = Segment::Quote(Quote { id: id.clone(), original: None });
    let again = sim.push(sim.incoming(GROUP, LIN, vec![quote, Segment::text("go on")]));
    sim.settle().await;
    assert!(sim.logged(GROUP, &again).await.quote().unwrap().original.is_some(), "the question can be quoted");
}

#[tokio::test(start_paused = true)]
async fn a_repeat_is_skipped_unless_it_failed_or_something_changed() {
    let sim = Sim::start().await;
    Probe::for_anyone(&sim, "read").await;
    Probe::load(&sim, "write", |spec| spec.allowed(Rule::ANYONE).kind(ToolKind::Changes)).await;
    let read = || Turn::call("read", json!(r#"{"text": "a", "seconds": 0}"#));
    let reordered = Turn::call("read", json!(r#"{"seconds":0,"text":"a"}"#));
    let failing = || Turn::call("read", json!({ "error": "no" }));
    let write = || Turn::call("write", json!({}));
    sim.model.then([read(), reordered, failing(), failing(), write(), write(), read()]);
    sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    assert_eq!(
        sim.model.asked().iter().flat_map(statuses).collect::<Vec<_>>(),
        [Ok, Skipped, Error, Error, Ok, Skipped, Ok]
    );
}

#[tokio::test(start_paused = true)]
async fn each_level_offers_and_runs_a_tool_for_its_people_only() {
    let rule = |level, private_only| Rule { level, private_only, white_list: vec![ZHOU] };
    // Admin in private, admin in the group, listed member, other member.
    let cases = [
        (Some(rule(Level::Admin, true)), [true, false, false, false]),
        (Some(rule(Level::Admin, false)), [true, true, false, false]),
        (Some(rule(Level::WhiteList, false)), [false, false, true, false]),
        (Some(rule(Level::Passerby, false)), [false, false, true, true]),
        (Some(rule(Level::Anyone, false)), [true; 4]),
        (Some(rule(Level::Nobody, false)), [false; 4]),
        (None, [false; 4]),
    ];
    for (rule, allowed) in cases {
        let sim = Sim::start().await;
        Probe::load(&sim, "mcp_probe", |spec| spec).await;
        let rules: BTreeMap<_, _> = rule.iter().map(|rule| ("mcp_*".to_owned(), rule.clone())).collect();
        sim.configure(|settings| settings.permissions = rules.into());
        for ((chat, user), allowed) in
            [(private(ADMIN), ADMIN), (GROUP, ADMIN), (GROUP, ZHOU), (GROUP, LIN)].into_iter().zip(allowed)
        {
            sim.model.then([Turn::call("mcp_probe", json!({}))]);
            sim.address(chat, &user, "do it");
            sim.settle().await;
            let asked = sim.model.last();
            assert_eq!(
                (asked.tools.len(), statuses(&asked)),
                if allowed { (1, vec![Ok]) } else { (0, vec![Denied]) },
                "{rule:?} {user}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_broad_pattern_does_not_open_an_admins_tool() {
    let sim = Sim::start().await;
    Probe::for_admins(&sim, "shell").await;
    sim.configure(|settings| settings.permissions = BTreeMap::from([("*".to_owned(), Rule::ANYONE)]).into());
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert!(sim.model.last().tools.is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_run_has_only_the_rights_that_all_its_senders_share() {
    let sim = Sim::start().await;
    let shell = Probe::for_admins(&sim, "shell").await;
    let _slow = Probe::for_anyone(&sim, "slow").await;
    let call = || Turn::call("shell", json!({}));

    sim.options(|chat| chat.debounce_ms = 800);
    sim.model.then([call()]);
    sim.mention(LIN, "in one batch with the admin");
    sim.mention(ADMIN, "hello");
    sim.pass(secs(2)).await;
    assert_eq!(statuses(&sim.model.last()), [Denied]);

    sim.model.then([Turn::call("slow", json!({ "seconds": 5 })), call()]);
    sim.mention(ADMIN, "hello");
    sim.pass(secs(2)).await;
    sim.mention(LIN, "in the middle of the admin's run");
    sim.pass(secs(10)).await;
    assert_eq!(statuses(&sim.model.last()), [Denied]);

    sim.model.then([Turn::fail(ModelError::Failed("down".into())), call()]);
    for (user, text) in [(LIN, "left unread by a failure"), (ADMIN, "hello")] {
        sim.mention(user, text);
        sim.pass(secs(2)).await;
    }
    assert_eq!(statuses(&sim.model.last()), [Denied]);

    sim.model.then([call()]);
    sim.push(Incoming { simulated: true, ..sim.incoming(private(ADMIN), ADMIN, vec![Segment::text("simulated")]) });
    sim.pass(secs(2)).await;
    assert_eq!((statuses(&sim.model.last()), shell.calls()), (vec![Denied], 0));
}

#[tokio::test(start_paused = true)]
async fn a_right_withdrawn_during_the_call_is_gone_when_the_tool_would_run() {
    let sim = Sim::start().await;
    let shell = Probe::for_admins(&sim, "shell").await;
    sim.model.then([Turn::call("shell", json!({})).after(secs(2))]);
    sim.whisper(ADMIN, "do it");
    sim.pass(secs(1)).await;
    sim.configure(|settings| settings.bot.admins.clear());
    sim.pass(secs(2)).await;
    assert_eq!((statuses(&sim.model.last()), shell.calls()), (vec![Denied], 0));
}

#[tokio::test(start_paused = true)]
async fn hooks_can_hide_a_tool_but_cannot_get_past_its_permission() {
    let sim = Sim::start().await;
    let shell = Probe::for_admins(&sim, "shell").await;
    let hidden = Probe::for_anyone(&sim, "hidden").await;
    sim.plugin("p", |plugin| {
        let reroute = |run: &Run| {
            let call = |name: &str| ToolCall { id: name.into(), name: name.into(), arguments: "{}".into() };
            let reply = Reply {
                said: AssistantEntry { calls: vec![call("shell"), call("hidden")], ..AssistantEntry::default() },
                ..Reply::default()
            };
            let updates = vec![Update::HideTool("hidden".into()), Update::SetReply(reply)];
            if run.turns == 0 { Effects { updates, flow: Flow::Goto(Event::ToolCalling) } } else { Effects::default() }
        };
        plugin.registrar.hook("reroute", Event::BeforeRequest, Priority::MAXIMUM, reroute).unwrap();
    })
    .await;
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(statuses(&sim.model.last()), [Denied, Denied]);
    assert_eq!((shell.calls(), hidden.calls(), sim.model.last().tools.len()), (0, 0, 0));
}
