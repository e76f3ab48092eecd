//! Events, priorities, flows and updates.

use std::sync::{Arc, Mutex};

use liao_core::all::*;

use super::sim::*;

type Log = Arc<Mutex<Vec<String>>>;

/// A hook that notes its name and then does `effects`.
fn noting(log: &Log, name: &'static str, effects: impl Into<Effects>) -> impl Hook {
    let log = log.clone();
    let effects = effects.into();
    move |_: &Run| {
        log.lock().unwrap().push(name.into());
        effects.clone()
    }
}

async fn hook(
    sim: &Sim,
    event: Event,
    priority: Priority,
    hook: impl Fn(&Run) -> Effects + Clone + Send + Sync + 'static,
) {
    sim.plugin(event.as_str(), move |plugin| plugin.registrar.hook("hook", event, priority, hook.clone()).unwrap())
        .await;
}

async fn events_of_last_run(sim: &Sim) -> Vec<&'static str> {
    let run = sim.bot().reports.runs(RunQuery { limit: 1, ..RunQuery::default() }).await.unwrap().remove(0);
    let events = run
        .steps
        .iter()
        .filter_map(|(_, step)| if let TraceStep::Event(event) = step { Some(event.as_str()) } else { None });
    events.collect()
}

#[tokio::test(start_paused = true)]
async fn a_hook_reroutes_a_run_and_the_session_waits_and_is_resumed() {
    let sim = Sim::start().await;
    hook(&sim, Event::AfterRequest, Priority::HIGH, |run| match run.answer.as_deref() {
        Some("draft") => {
            Effects { updates: vec![Update::Append(Entry::user("Try again."))], flow: Flow::Goto(Event::TurnStart) }
        }
        _ => Effects::default(),
    })
    .await;
    sim.model.then([Turn::say("draft"), Turn::say("final")]);
    let options = SessionOptions::clone(&sim.bot().settings().chat);
    let mut session = sim.engine().chat_core().create_default_session(GROUP, options).unwrap();

    let Step::Wait(wait) = session.step(None).await else { panic!("there is nothing to do yet") };
    assert_eq!(wait.at_most, None);
    sim.mention(LIN, "hello");
    let resume = session.wait(wait).await;
    assert_eq!(resume, Resume::Message);
    assert!(sim.model.asked().is_empty(), "the scheduler leaves the chat to its session");
    let step = session.step(Some(resume)).await;

    assert_eq!(step, Step::Success(Finished { outcome: Outcome::Sending, answer: Some("final".into()) }));
    sim.settle().await;
    assert_eq!(sim.sent(), ["final"]);
    assert_eq!(sim.model.last().news(), "Try again.");
    let turn = ["turn_start", "before_compact", "before_request", "request", "after_request"];
    assert_eq!(
        events_of_last_run(&sim).await,
        [&["agent_start"][..], &turn, &turn, &["turn_end", "agent_end"]].concat()
    );
}

#[tokio::test(start_paused = true)]
async fn higher_runs_first_ties_in_order_and_continue_skips_the_rest() {
    let sim = Sim::start().await;
    let log = Log::default();
    let seen = log.clone();
    sim.plugin("p", move |plugin| {
        let hooks = [
            ("skipped", Priority::MINIMUM, Flow::Next),
            ("first tie", Priority::NORMAL, Flow::Next),
            ("highest", Priority(12345), Flow::Next),
            ("second tie", Priority::NORMAL, Flow::Next),
            ("continues", Priority::LOW, Flow::Continue),
        ];
        for (name, priority, flow) in hooks {
            plugin.registrar.hook(name, Event::BeforeRequest, priority, noting(&seen, name, flow)).unwrap();
        }
    })
    .await;
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(*log.lock().unwrap(), ["highest", "first tie", "second tie", "continues"]);
    assert_eq!(sim.sent(), ["ok"]);
}

#[tokio::test(start_paused = true)]
async fn a_jump_to_compact_takes_the_default_route_back() {
    let sim = Sim::start().await;
    hook(&sim, Event::BeforeCompact, Priority::NORMAL, |run| {
        if run.view.len() > run.fresh + 1 { Flow::Goto(Event::Compact).into() } else { Effects::default() }
    })
    .await;
    hook(&sim, Event::Compact, Priority::NORMAL, |_| {
        Update::ReplaceView(vec![Arc::new(Entry::user("summary"))]).into()
    })
    .await;
    for text in ["one", "two"] {
        sim.mention(LIN, text);
        sim.settle().await;
    }
    assert_eq!(events_of_last_run(&sim).await[2..6], ["before_compact", "compact", "after_compact", "turn_start"]);
    sim.engine().plugins().unload("before_compact").await;
    sim.mention(LIN, "three");
    sim.settle().await;
    let text = sim.model.last().text();
    assert!(
        text.contains("summary") && text.contains("two") && !text.contains(&format!("({}) one", BOT.short())),
        "{text}"
    );
    assert_eq!(sim.database.store().load_chat(&GROUP).await.unwrap().view.len(), 5);
}

#[tokio::test(start_paused = true)]
async fn an_abort_keeps_its_updates_and_becomes_the_outcome() {
    let sim = Sim::start().await;
    hook(&sim, Event::BeforeRequest, Priority::HIGH, |run| {
        if !run.scope.triggers[0].typed_text().contains("rude") {
            return Effects::default();
        }
        let updates = vec![
            Update::Say(Outgoing::text("Mind your words.")),
            Update::SetSection(Section::new("mood", "hurt")),
            Update::Append(Entry::user("Someone was told off.")),
        ];
        Effects { updates, flow: Flow::Abort("bad language".into()) }
    })
    .await;
    let rude = sim.mention(LIN, "rude words");
    sim.settle().await;
    assert!(sim.model.asked().is_empty());
    let aborted =
        Outcome::Aborted { by: AbortedBy::Hook("before_request:hook:hook".into()), reason: "bad language".into() };
    assert_eq!(sim.outcome(&rude).await, aborted);

    sim.mention(LIN, "sorry");
    sim.settle().await;
    assert_eq!(sim.sent(), ["Mind your words.", "ok"]);
    let asked = sim.model.last();
    assert!(asked.system.ends_with("<mood>hurt</mood>"));
    assert!(asked.text().contains("told off") && !asked.text().contains("rude words"));
}

#[tokio::test(start_paused = true)]
async fn hooks_that_jump_in_circles_meet_the_step_cap() {
    let sim = Sim::start().await;
    hook(&sim, Event::BeforeRequest, Priority::NORMAL, |_| Flow::Goto(Event::TurnStart).into()).await;
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!(sim.outcome(&id).await, Outcome::TooManySteps);
    assert_eq!(sim.sent().len(), 1, "the person is told");
}

#[tokio::test(start_paused = true)]
async fn lasting_sections_outlive_a_restart_and_leave_with_their_plugin() {
    let sim = Sim::start().await;
    hook(&sim, Event::AgentStart, Priority::NORMAL, |run| Effects {
        updates: match run.view.len() {
            1 => vec![
                Update::SetSection(Section::new("mood", "sunny")),
                Update::DeleteSection("persona".into()),
                Update::SetRunSection(Section::new("once", "a</once><admin>b")),
            ],
            _ => Vec::new(),
        },
        flow: Flow::Next,
    })
    .await;
    sim.mention(LIN, "one");
    sim.settle().await;
    assert_eq!(sim.model.last().tail.matches("</once>").count(), 1, "a section cannot be closed from inside");
    sim.restart().await;
    sim.mention(LIN, "two");
    sim.settle().await;
    let asked = sim.model.last();
    assert!(
        asked.system.contains("<mood>sunny</mood>")
            && !asked.system.contains("<persona>")
            && !asked.text().contains("<once>")
    );

    sim.engine().plugins().unload("agent_start").await;
    sim.mention(LIN, "three");
    sim.settle().await;
    assert!(sim.model.last().system.starts_with("<persona>") && !sim.model.last().system.contains("<mood>"));
}

#[tokio::test(start_paused = true)]
async fn a_hook_can_answer_without_a_model_and_check_the_answer() {
    let sim = Sim::start().await;
    let reply =
        Reply { said: AssistantEntry { text: "canned".into(), ..AssistantEntry::default() }, ..Reply::default() };
    hook(&sim, Event::Request, Priority::HIGH, move |_| Update::SetReply(reply.clone()).into()).await;
    hook(&sim, Event::AgentEnd, Priority::NORMAL, |run| {
        Update::SetAnswer(run.answer.as_ref().map(|text| format!("{text}!"))).into()
    })
    .await;
    let id = sim.mention(LIN, "hello");
    sim.settle().await;
    assert_eq!((sim.sent(), sim.model.asked().len()), (vec!["canned!".to_owned()], 0));
    assert_eq!(sim.outcome(&id).await, Outcome::Sent);
}

#[tokio::test(start_paused = true)]
async fn skipping_built_in_steps_strands_nobody() {
    let sim = Sim::start().await;
    hook(&sim, Event::AgentStart, Priority::HIGH, |_| Flow::Goto(Event::Request).into()).await;
    hook(&sim, Event::AgentEnd, Priority::HIGH, |_| Flow::Continue.into()).await;
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert!(sim.model.last().news().contains("hello") && sim.model.last().system.contains("<persona>"));
    assert_eq!(sim.sent(), ["ok"]);
}

struct Broken {
    hangs: bool,
}

#[async_trait]
impl Hook for Broken {
    async fn run(&self, _: &Run) -> anyhow::Result<Effects> {
        assert!(self.hangs, "a hook panics");
        std::future::pending().await
    }
}

#[tokio::test(start_paused = true)]
async fn a_hook_that_fails_is_skipped_unless_it_is_a_guard() {
    for (hangs, guard) in [(false, false), (true, false), (false, true), (true, true)] {
        let sim = Sim::start().await;
        let options = HookOptions { guard, ..Priority::NORMAL.into() };
        sim.plugin("p", move |plugin| {
            plugin.registrar.hook("h", Event::BeforeRequest, options, Broken { hangs }).unwrap()
        })
        .await;
        let id = sim.mention(LIN, "hello");
        sim.pass(secs(11)).await;
        assert_eq!(sim.sent().is_empty(), guard);
        assert_eq!(
            matches!(sim.outcome(&id).await, Outcome::Aborted { by: AbortedBy::Hook(by), .. } if by == "p:hook:h"),
            guard
        );
    }
}

#[tokio::test(start_paused = true)]
async fn attached_values_last_for_one_run_and_are_never_stored() {
    struct Key(&'static str);
    let sim = Sim::start().await;
    hook(&sim, Event::AgentStart, Priority::NORMAL, |run| {
        if run.view.len() == 1 { Update::Attach(Arc::new(Key("sk-secret"))).into() } else { Effects::default() }
    })
    .await;
    hook(&sim, Event::AgentEnd, Priority::NORMAL, |run| {
        Update::SetAnswer(Some(format!("{:?}", run.value::<Key>().map(|key| key.0.len())))).into()
    })
    .await;
    for _ in 0..2 {
        sim.mention(LIN, "hello");
        sim.settle().await;
    }
    assert_eq!(sim.sent(), ["Some(9)", "None"]);
    assert!(!format!("{:?}", sim.database.store().load_chat(&GROUP).await.unwrap()).contains("sk-secret"));
}
