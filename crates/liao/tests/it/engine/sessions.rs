//! The session as a library: steps, phases and adapters.

use std::sync::{Arc, Mutex};

use liao_core::all::*;
use serde_json::json;

use super::{Probe, companion, sim::*, speak};

fn core(sim: &Sim) -> ChatCoreService {
    sim.bot().registry.snapshot().service("default_chatter:service:chat_core").unwrap()
}

fn options(sim: &Sim) -> SessionOptions {
    SessionOptions::clone(&sim.bot().settings().chat)
}

fn note(source: WakeupSource, text: &str) -> Option<Resume> {
    Some(Resume::Wakeup(Wakeup { source, text: text.into(), authority: Authority::anonymous() }))
}

#[tokio::test(start_paused = true)]
async fn the_phase_follows_the_run() {
    let sim = Sim::start().await;
    Probe::for_anyone(&sim, "look").await;
    let look = |text| Turn::call("look", json!({ "seconds": 1, "text": text })).after(secs(1));
    sim.model.then([look("a"), look("b"), Turn::say("done").after(secs(1))]);
    let mut session = core(&sim).create_default_session(GROUP, options(&sim)).unwrap();
    let mut phase = session.phase();
    let watcher = tokio::spawn(async move {
        let mut seen = vec![*phase.borrow_and_update()];
        while phase.changed().await.is_ok() {
            seen.push(*phase.borrow_and_update());
        }
        seen
    });
    sim.mention(LIN, "hello");
    sim.settle().await;
    assert!(matches!(session.step(None).await, Step::Success(_)));
    sim.settle().await;
    drop(session);
    use Phase::*;
    assert_eq!(watcher.await.unwrap(), [WaitUser, ModelTurn, ToolExec, FollowUp, ToolExec, FollowUp, WaitUser]);
}

#[tokio::test(start_paused = true)]
async fn steps_yield_wait_stop_and_failure_and_resume_from_any_source() {
    let sim = companion().await;
    let mut session =
        core(&sim).create_default_session(GROUP, SessionOptions { enable_cooldown: true, ..options(&sim) }).unwrap();
    let error = ModelError::Failed("down".into());
    sim.model.then([
        Turn::call("pass_and_wait", json!({ "seconds": 30 })),
        Turn::fail(error.clone()),
        Turn::call("stop_conversation", json!({ "minutes": 2 })),
    ]);
    let wait = Wait { at_most: Some(secs(30)) };
    assert_eq!(session.step(note(WakeupSource::Plugin("p".into()), "from a plugin")).await, Step::Wait(wait));
    assert_eq!(session.wait(wait).await, Resume::Timer);
    assert_eq!(session.step(Some(Resume::Timer)).await, Step::Failure(error.into()));
    assert_eq!(session.step(note(WakeupSource::SubAgent("a".into()), "from an agent")).await, Step::Stop(secs(120)));
    assert_eq!(session.step(None).await, Step::Wait(Wait { at_most: Some(secs(120)) }));
    let text = sim.model.last().text();
    assert!(
        ["|note p] from a plugin", "|timer]", "|agent a] from an agent"]
            .iter()
            .all(|line| text.matches(line).count() == 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_session_takes_over_an_active_chat_and_gives_it_back() {
    let sim = Sim::start().await;
    sim.model.then([Turn::say("by the scheduler").after(secs(3))]);
    sim.mention(LIN, "one");
    sim.pass(secs(1)).await;
    let mut session = core(&sim).create_default_session(GROUP, options(&sim)).unwrap();
    sim.mention(LIN, "two");
    assert!(matches!(session.step(None).await, Step::Success(_)));
    assert!(sim.model.last().text().contains("by the scheduler"));
    sim.mention(LIN, "three");
    sim.pass(secs(10)).await;
    assert_eq!(sim.sent().len(), 2);
    drop(session);
    sim.settle().await;
    assert_eq!(sim.sent().len(), 3);
}

#[tokio::test(start_paused = true)]
async fn bad_options_and_absent_accounts_are_clear_errors() {
    let sim = Sim::start().await;
    let bad = SessionOptions { stop_direct_message_wake_probability: 2.0, ..options(&sim) };
    assert!(
        matches!(core(&sim).create_default_session(GROUP, bad), Err(SessionError::Options(text)) if text.contains("between 0 and 1"))
    );
    let mut session = core(&sim).create_default_session(ChatId::private(account(5), LIN), options(&sim)).unwrap();
    assert_eq!(session.step(None).await, Step::Failure(SessionError::Offline(account(5))));
}

/// Every adapter at once, noting each use.
struct Own {
    unread: Mutex<Vec<Arc<Message>>>,
    uses: Mutex<Vec<String>>,
    model: ScriptedModels,
    tool: AnyTool,
}

impl Own {
    fn note(&self, what: impl ToString) {
        self.uses.lock().unwrap().push(what.to_string());
    }
}

#[async_trait]
impl RequestAdapter for Own {
    async fn request(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        self.model.complete(request, observer).await
    }
}

impl PromptAdapter for Own {
    fn system_prompt(&self, _: &Scope) -> Vec<Section> {
        vec![Section::new("own", "prompt")]
    }

    fn never_list(&self, _: &Scope) -> Option<String> {
        Some("own reminder".into())
    }
}

#[async_trait]
impl UnreadAdapter for Own {
    async fn fetch(&self, _: &Scope, _: Seq) -> Result<Vec<Arc<Message>>, StoreError> {
        Ok(self.unread.lock().unwrap().clone())
    }

    fn format_line(&self, _: &Scope, message: &Message) -> String {
        format!("own line: {}", message.typed_text())
    }

    async fn flush(&self, _: &Scope, messages: &[Arc<Message>]) {
        self.note("flush");
        self.unread.lock().unwrap().retain(|unread| !messages.contains(unread));
    }
}

impl UsableAdapter for Own {
    fn tools(&self, _: &Scope, _: &Components) -> Vec<AnyTool> {
        vec![self.tool.clone()]
    }
}

#[async_trait]
impl ToolExecutionAdapter for Own {
    async fn execute(&self, _: &Scope, tool: &AnyTool, _: serde_json::Value) -> anyhow::Result<ToolOutput> {
        self.note(format!("execute {}", tool.spec.name));
        Ok(ToolOutput::default())
    }
}

#[async_trait]
impl GateAdapter for Own {
    async fn decide(&self, _: GateInput<'_>, _: &dyn Judge) -> Decision {
        Decision::respond("own gate")
    }
}

impl LoggerAdapter for Own {
    fn decided(&self, panel: DecisionPanel<'_>) {
        self.note(panel);
    }
}

impl PlainTextAdapter for Own {
    fn on_plain_text(&self, _: &Run, text: &str, retries: u32) -> PlainTextAction {
        self.note(format!("plain {text}"));
        if retries < 2 { PlainTextAction::Retry("again".into()) } else { PlainTextAction::Stop }
    }
}

impl StreamObserver for Own {
    fn delta(&self, _: &ChatId, delta: Delta<'_>) {
        self.note(format!("{delta:?}"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_caller_can_bring_every_adapter() {
    let sim = companion().await;
    let tool =
        AnyTool::new(Probe { spec: ToolSpec::new::<()>("own", "").allowed(Rule::ANYONE), calls: Arc::default() });
    let Incoming { chat, id, at, sender, segments, .. } = sim.incoming(GROUP, LIN, vec![Segment::text("talk")]);
    let message = Message {
        chat,
        seq: Seq(1),
        id,
        at,
        sender,
        origin: Origin::Person,
        segments,
        addressed: false,
        outcome: Outcome::Waiting,
        earlier: Vec::new(),
        run: None,
        sources: Default::default(),
    };
    let own = Arc::new(Own {
        unread: Mutex::new(vec![Arc::new(message)]),
        uses: Mutex::default(),
        model: ScriptedModels::default(),
        tool,
    });
    own.model.then([
        Turn::fail(ModelError::Failed("down".into())),
        Turn::call("own", json!({})),
        Turn::say("a").streaming([Some("a")]),
    ]);
    let adapters = Adapters {
        request: own.clone(),
        prompt: own.clone(),
        unread: own.clone(),
        usable: own.clone(),
        tool_execution: own.clone(),
        gate: own.clone(),
        logger: own.clone(),
        plain_text: Some(own.clone()),
        stream_observer: Some(own.clone()),
    };
    let mut session = core(&sim)
        .create_session(GROUP, SessionOptions { enable_llm_stream: true, ..options(&sim) }, adapters)
        .unwrap();

    assert!(matches!(session.step(None).await, Step::Failure(_)));
    assert!(matches!(session.step(None).await, Step::Stop(_)));
    assert_eq!(session.step(None).await, Step::Wait(Wait::default()));

    let panel = format!("┌ {GROUP}: 1 new\n│ user{}: \"talk\"\n└ respond: own gate", LIN.short());
    assert_eq!(
        *own.uses.lock().unwrap(),
        [panel.as_str(), &panel, "flush", "execute own", "Text(\"a\")", "plain a", "plain ok", "plain ok"]
    );
    assert_eq!(
        own.model.asked()[1].text(),
        "<own>prompt</own>\n— date: 2027-01-02 Sat —\nown line: talk\n<prohibitions>own reminder</prohibitions>"
    );
    assert!(sim.model.asked().is_empty() && own.model.faults().is_empty());
}

struct Panicking;

impl UsableAdapter for Panicking {
    fn tools(&self, _: &Scope, _: &Components) -> Vec<AnyTool> {
        panic!("an adapter panics")
    }
}

#[tokio::test(start_paused = true)]
async fn a_panic_in_an_adapter_costs_one_run() {
    let sim = companion().await;
    let adapters = Adapters { usable: Arc::new(Panicking), ..core(&sim).default_adapters() };
    let mut session = core(&sim).create_session(GROUP, options(&sim), adapters).unwrap();
    sim.mention(LIN, "one");
    assert_eq!(session.step(None).await, Step::Failure(SessionError::Panicked("an adapter panics".into())));
    drop(session);
    sim.model.then([speak("fine")]);
    sim.mention(LIN, "two");
    sim.settle().await;
    assert_eq!(sim.sent()[1..], ["fine"]);
}

#[tokio::test(start_paused = true)]
async fn a_flush_ends_with_the_last_send_or_with_the_engine() {
    let sim = Sim::start().await;
    sim.platform.confirm_after(secs(2));
    let mut session = core(&sim).create_default_session(GROUP, options(&sim)).unwrap();
    drop(sim.bot().outbox.send(&GROUP, Outgoing::text("one")).await.unwrap());
    let began = tokio::time::Instant::now();
    session.flush().await;
    assert_eq!(began.elapsed().as_secs(), 2);

    drop(sim.bot().outbox.send(&GROUP, Outgoing::text("two")).await.unwrap());
    let halt = async {
        sim.pass(secs(1)).await;
        sim.engine().halt();
    };
    assert!(tokio::join!(tokio::time::timeout(secs(60), session.flush()), halt).0.is_ok());
}
