//! Sub-agents.

use futures::FutureExt;
use liao_core::{
    all::*,
    tool::ToolStatus::{Denied, *},
};
use liao_plugins::agents::SubAgents;
use serde_json::{Value, json};

use super::{Probe, companion, pass, sim::*, speak, statuses};

async fn delegating() -> Sim {
    let sim = companion().await;
    sim.load_built_in::<SubAgents>(json!({ "per_chat": 3 })).await;
    sim.options(|chat| chat.enable_sub_agent_collaboration = true);
    sim.model.script(|asked| if asked.task == Task::Actor { pass() } else { Turn::say("done").after(secs(60)) });
    sim
}

async fn with_mcp_tool() -> Sim {
    let sim = delegating().await;
    Probe::load(&sim, "files_read", |spec| ToolSpec { mcp_server: Some("files".into()), ..spec.allowed(Rule::ANYONE) })
        .await;
    sim
}

/// Calls a tool for Lin without a run around it, so that a test chooses the moment.
async fn call_now(sim: &Sim, name: &str, args: Value) -> Value {
    let settings = sim.bot().settings();
    let components = sim.bot().registry.snapshot();
    let options = settings.chat.clone();
    let authority = Authority::of(LIN);
    let scope = Scope {
        chat: GROUP,
        platform: "",
        group_name: None,
        reset_at: None,
        options,
        settings,
        authority,
        triggers: Vec::new(),
        agent: None,
    };
    let tool = components.tools.iter().find(|tool| tool.item.spec.name == name).unwrap();
    tool.item.call(&scope, args).await.unwrap().result
}

fn args(name: &str, mut more: Value) -> Value {
    more["name"] = name.into();
    more["system_prompt"] = format!("task of {name}").into();
    more
}

fn create(name: &str, more: Value) -> Turn {
    Turn::call("create_agent", args(name, more))
}

async fn running(sim: &Sim) -> Vec<String> {
    let agents = sim.api("GET", &GROUP, "agents", Value::Null).await.unwrap();
    let at_work = agents.as_array().unwrap().iter().filter(|agent| agent["status"] == "running");
    at_work.map(|agent| agent["name"].as_str().unwrap().to_owned()).collect()
}

/// The reports that the main agent has been shown.
fn reports(sim: &Sim) -> Vec<String> {
    let text = sim.model.asked_for(&Task::Actor).last().unwrap().text();
    text.lines().filter_map(|line| Some(line.split_once("|agent ")?.1.to_owned())).collect()
}

#[tokio::test(start_paused = true)]
async fn an_agent_works_apart_and_its_creator_is_resumed_once() {
    let sim = delegating().await;
    sim.options(|chat| chat.sub_actor_task_name = Task::Named("cheap".into()));
    sim.model.then([create("a", json!({})), pass(), speak("it is done")]);
    sim.mention(LIN, "private matters");
    sim.pass(secs(30)).await;
    assert_eq!(running(&sim).await, ["a"]);
    sim.pass(secs(40)).await;
    sim.restart().await;
    sim.pass(secs(600)).await;

    let [worker] = &sim.model.asked_for(&Task::Named("cheap".into()))[..] else { panic!("one call") };
    assert!(worker.system.contains("<task>task of a</task>") && worker.news().ends_with("Start now."));
    assert!(!worker.text().contains("private matters") && worker.tools.is_empty());
    assert_eq!((reports(&sim), sim.sent()), (vec!["a] Finished: done".to_owned()], vec!["it is done".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn mcp_tools_are_assigned_to_agents_and_not_called_directly() {
    let sim = with_mcp_tool().await;
    sim.model.then([Turn::call("files_read", json!({})), create("a", json!({ "mcp": ["files"] }))]);
    sim.mention(LIN, "hello");
    sim.pass(secs(1)).await;
    let main = sim.model.asked_for(&Task::Actor);
    assert_eq!(statuses(&main[1]), [Denied]);
    assert!(main[0].system.contains("files: files_read"));
    assert_eq!(sim.model.asked_for(&Task::Worker)[0].tool_names(), ["files_read"]);
}

#[tokio::test(start_paused = true)]
async fn without_the_option_there_are_no_agents_and_mcp_tools_are_called_directly() {
    let sim = with_mcp_tool().await;
    // A run with the option leaves a section behind, which must go.
    sim.mention(LIN, "hello");
    sim.settle().await;
    sim.options(|chat| chat.enable_sub_agent_collaboration = false);
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.model.last().tool_names(), ["files_read", "pass_and_wait", "send_text", "stop_conversation"]);
    assert!(!sim.model.last().system.contains("files_read"));
}

#[tokio::test(start_paused = true)]
async fn an_agent_never_has_a_tool_that_its_creator_could_not_use() {
    let sim = delegating().await;
    let shell = Probe::for_admins(&sim, "shell").await;
    let look = Probe::for_anyone(&sim, "look").await;
    sim.model.then([create("a", json!({ "tools": ["shell"] }))
        .and("create_agent", args("b", json!({ "tools": ["send_text"] })))
        .and("create_agent", args("c", json!({ "allow_create_sub_agent": true })))]);
    let attempts = Turn::call("shell", json!({})).and("look", json!({})).and("send_text", json!({ "content": "hi" }));
    sim.model.then_for(Task::Worker, [attempts.and("create_agent", args("d", json!({ "tools": ["look"] })))]);
    sim.mention(LIN, "use the shell");
    sim.pass(secs(1)).await;
    assert_eq!(statuses(&sim.model.asked_for(&Task::Actor)[1]), [Denied, Denied, Ok]);
    assert_eq!(statuses(&sim.model.asked_for(&Task::Worker)[1]), [Denied; 4]);

    // Nor does the run that its result wakes.
    sim.model.then([Turn::call("shell", json!({}))]);
    sim.pass(secs(100)).await;
    assert_eq!(statuses(&sim.model.last()), [Denied]);
    assert_eq!((shell.calls(), look.calls(), sim.sent().len()), (0, 0, 0));
}

#[tokio::test(start_paused = true)]
async fn a_members_question_takes_the_admins_rights_from_an_agent() {
    let sim = delegating().await;
    let shell = Probe::for_admins(&sim, "shell").await;
    let use_shell = || Turn::call("shell", json!({})).after(secs(1));
    sim.model.then_for(Task::Worker, [use_shell(), Turn::say("first"), use_shell(), Turn::say("second")]);
    sim.model.then([create("a", json!({ "tools": ["shell"] }))]);
    sim.mention(ADMIN, "go");
    sim.pass(secs(10)).await;
    sim.model.then([Turn::call("get_agent", json!({ "name": "a", "question": "again", "message_limit": 1 }))]);
    sim.mention(LIN, "ask it again");
    sim.pass(secs(10)).await;
    assert!(sim.model.last().text().contains(r#"{"activity":["said: first"],"agent":"running"}"#));
    assert_eq!(
        (shell.calls(), reports(&sim)),
        (1, vec!["a] Finished: first".to_owned(), "a] Finished: second".to_owned()])
    );
}

#[tokio::test(start_paused = true)]
async fn an_agent_waits_for_its_own_agents_whose_depth_is_bounded() {
    let sim = delegating().await;
    sim.model.script(|asked| match (&asked.task, asked.system.contains("task of a"), asked.history.len()) {
        (Task::Actor, ..) => pass(),
        (_, true, 1) => create("b", json!({ "allow_create_sub_agent": true })),
        (_, true, 3) => Turn::say("waiting"),
        (_, true, _) => Turn::say(format!("b says {}", asked.news().rsplit(' ').next().unwrap())),
        (_, false, _) => Turn::say(format!("{}-tools", asked.tools.len())).after(secs(60)),
    });
    sim.model.then([create("a", json!({ "allow_create_sub_agent": true }))]);
    sim.mention(LIN, "go");
    sim.pass(secs(30)).await;
    assert_eq!((running(&sim).await, reports(&sim).len()), (vec!["a".to_owned(), "b".to_owned()], 0));
    sim.pass(secs(60)).await;
    assert_eq!(reports(&sim), ["a] Finished: b says 0-tools"]);
}

#[tokio::test(start_paused = true)]
async fn killing_an_agent_or_stopping_the_chat_ends_its_descendants_without_a_report() {
    for by_tool in [true, false] {
        let sim = delegating().await;
        sim.model.then([create("a", json!({ "allow_create_sub_agent": true }))]);
        sim.model.then_for(Task::Worker, [create("b", json!({}))]);
        sim.mention(LIN, "go");
        sim.pass(secs(10)).await;
        assert_eq!(running(&sim).await.len(), 2);
        if by_tool {
            sim.model.then([Turn::call("kill_agent", json!({ "name": "a" }))]);
            sim.mention(LIN, "stop it");
        } else {
            sim.bot().chats.control(&GROUP, Control::Stop).await.unwrap();
        }
        sim.pass(secs(1)).await;
        assert!(running(&sim).await.is_empty());
        sim.pass(secs(600)).await;
        assert!(reports(&sim).is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn agents_belong_to_one_chat_and_their_number_is_bounded() {
    let sim = delegating().await;
    sim.model.then([["b", "c", "d"]
        .into_iter()
        .fold(create("a", json!({})), |turn, name| turn.and("create_agent", args(name, json!({}))))]);
    sim.mention(LIN, "go");
    sim.settle().await;
    assert_eq!(statuses(sim.model.asked_for(&Task::Actor).last().unwrap()), [Ok, Ok, Ok, Error]);
    sim.model.then([Turn::call("get_agent", json!({ "name": "a" })).and("kill_agent", json!({ "name": "a" }))]);
    sim.whisper(ZHOU, "look");
    sim.settle().await;
    assert_eq!(statuses(&sim.model.last()), [Error, Error]);
}

#[tokio::test(start_paused = true)]
async fn failure_the_bounds_and_a_restart_are_each_reported_once() {
    let cases = [
        (Turn::fail(ModelError::Failed("raw error".into())), false, "its model call failed"),
        (Turn::say("late").after(secs(9999)), false, "it ran out of time"),
        (Turn::call("nonesuch", json!({})), false, "It took too many steps"),
        (Turn::say("late").after(secs(60)), true, "it was interrupted by a restart."),
    ];
    for (turn, restart, report) in cases {
        let sim = delegating().await;
        sim.model.script(move |asked| if asked.task == Task::Actor { pass() } else { turn.clone() });
        sim.model.then([create("a", json!({}))]);
        sim.mention(LIN, "go");
        sim.pass(secs(20)).await;
        if restart {
            sim.restart().await;
        }
        sim.pass(secs(1000)).await;
        assert_eq!(reports(&sim), [format!("a] Failed: {report}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_chat_cannot_keep_itself_going_with_one_agent_after_another() {
    let sim = delegating().await;
    sim.model.script(|asked| match asked.task {
        Task::Actor if asked.results().len() == asked.news().lines().count() => pass(),
        Task::Actor => create("a", json!({})),
        _ => Turn::say("done").after(secs(1)),
    });
    sim.mention(LIN, "each time that it reports, start another");
    sim.pass(secs(600)).await;
    assert_eq!(sim.model.asked_for(&Task::Worker).len(), 11);
}

#[tokio::test(start_paused = true)]
async fn a_run_that_ends_without_an_answer_is_reported_as_failed() {
    let cases = [
        (Effects { flow: Flow::Abort("not today".into()), ..Effects::default() }, "not today"),
        (Effects { flow: Flow::Goto(Event::AgentEnd), ..Effects::default() }, "it gave no answer"),
        (Effects { flow: Flow::Goto(Event::AgentEnd), ..Update::End(Ending::Wait(None)).into() }, "it gave no answer"),
    ];
    for (effects, report) in cases {
        let sim = delegating().await;
        sim.plugin("cut", move |plugin| {
            let effects = effects.clone();
            let cut = move |run: &Run| if run.scope.agent.is_some() { effects.clone() } else { Effects::default() };
            plugin.registrar.hook("cut", Event::BeforeRequest, Priority::HIGH, cut).unwrap();
        })
        .await;
        sim.model.then([create("a", json!({}))]);
        sim.mention(LIN, "go");
        sim.pass(secs(10)).await;
        assert_eq!(reports(&sim), [format!("a] Failed: {report}")]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_agent_whose_creation_is_cut_off_still_works_and_reports() {
    let sim = delegating().await;
    call_now(&sim, "create_agent", args("a", json!({}))).now_or_never();
    sim.pass(secs(70)).await;
    assert_eq!((running(&sim).await.len(), reports(&sim)), (0, vec!["a] Finished: done".to_owned()]));
}

#[tokio::test(start_paused = true)]
async fn an_agent_that_is_asked_as_it_finishes_is_running_and_answers() {
    for yields in 0..12 {
        let sim = delegating().await;
        call_now(&sim, "create_agent", args("a", json!({}))).await;
        sim.pass(secs(60)).await;
        for _ in 0..yields {
            tokio::task::yield_now().await;
        }
        call_now(&sim, "get_agent", json!({ "name": "a", "question": "more" })).await;
        sim.pass(secs(30)).await;
        assert_eq!(running(&sim).await, ["a"], "{yields}");
        sim.pass(secs(60)).await;
        let answers = sim.model.last().text().lines().filter(|line| line.ends_with(" done")).count();
        assert_eq!(answers, 2, "{yields}");
    }
}
