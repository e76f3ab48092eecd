//! A plugin's gate and prompt in the running bot, and the gate as a function of its input.

use std::sync::{Arc, Mutex};

use liao_core::all::*;

use super::{companion, sim::*, speak};

struct JoinsInAboutCats;

#[async_trait]
impl GateAdapter for JoinsInAboutCats {
    async fn decide(&self, input: GateInput<'_>, _: &dyn Judge) -> Decision {
        match input.scope.triggers.iter().any(|message| message.typed_text().contains("cat")) {
            true => Decision::respond("a cat"),
            false => Decision::decline("no cat", None),
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugin_replaces_the_gate_until_it_is_unloaded() {
    let sim = companion().await;
    let outcome_of = async |text: &str| {
        let id = sim.chat(ZHOU, text);
        sim.pass(secs(60)).await;
        sim.outcome(id).await
    };
    let judged = Outcome::Declined { reason: Cause::Judged { reason: "because".into() }, setting: None };
    assert_eq!(outcome_of("my cat").await, judged);

    sim.plugin("cats", |plugin| plugin.registrar.gate(JoinsInAboutCats).unwrap()).await;
    sim.model.then([speak("miaow")]);
    assert_eq!(outcome_of("my dog").await, Outcome::Declined { reason: "no cat".into(), setting: None });
    assert_eq!(outcome_of("my cat").await, Outcome::Sent);
    assert_eq!(sim.model.asked_for(&Task::Gate).len(), 1);

    sim.engine().plugins().unload("cats").await;
    sim.options(|chat| chat.talkativeness.max_share = 1.0);
    assert_eq!(outcome_of("my cat").await, judged);
}

/// Adds a section to the prompt that it wraps.
struct Rhyming(Arc<dyn PromptAdapter>);

impl PromptAdapter for Rhyming {
    fn system_prompt(&self, scope: &Scope) -> Vec<Section> {
        [self.0.system_prompt(scope), vec![Section::new("style", "in rhyme")]].concat()
    }

    fn never_list(&self, scope: &Scope) -> Option<String> {
        self.0.never_list(scope)
    }
}

#[tokio::test(start_paused = true)]
async fn a_plugin_builds_on_the_prompt_until_it_is_unloaded() {
    let sim = Sim::start().await;
    let prompt = async || {
        sim.mention(LIN, "hello");
        sim.settle().await;
        sim.model.last().system.clone()
    };
    let built_in = prompt().await;
    sim.plugin("rhyme", |plugin| {
        let core: ChatCoreService = plugin.bot.registry.snapshot().service(CHAT_CORE).unwrap();
        plugin.registrar.prompt(Rhyming(core.default_adapters().prompt)).unwrap();
    })
    .await;
    assert_eq!(prompt().await, format!("{built_in}\n<style>in rhyme</style>"));
    sim.engine().plugins().unload("rhyme").await;
    assert_eq!(prompt().await, built_in);
}

/// One question to a gate, and its answer.
struct Case {
    scope: Scope,
    recent: Vec<Message>,
    talk: TalkStats,
    low_budget: Option<String>,
    now: Timestamp,
    die: f64,
    decision: Decision,
}

/// Notes what the gate that it wraps is asked, and decides.
#[derive(Clone)]
struct Recording {
    gate: Arc<dyn GateAdapter>,
    cases: Arc<Mutex<Vec<Case>>>,
}

#[async_trait]
impl GateAdapter for Recording {
    async fn decide(&self, input: GateInput<'_>, _: &dyn Judge) -> Decision {
        let decision = self.gate.decide(input, &Agreeable).await;
        self.cases.lock().unwrap().push(Case {
            scope: input.scope.clone(),
            recent: input.recent.to_vec(),
            talk: input.talk.clone(),
            low_budget: input.low_budget.map(str::to_owned),
            now: input.now,
            die: input.die,
            decision: decision.clone(),
        });
        decision
    }
}

/// Always says yes, and gives all that it was shown as its reason.
struct Agreeable;

#[async_trait]
impl Judge for Agreeable {
    async fn ask(&self, request: ModelRequest) -> Result<Reply, ModelError> {
        let text = serde_json::json!({ "should_respond": true, "reason": Asked(request).news() }).to_string();
        Ok(Reply { said: AssistantEntry { text, ..AssistantEntry::default() }, ..Reply::default() })
    }
}

#[tokio::test(start_paused = true)]
async fn another_bot_on_another_day_makes_the_same_decisions_from_the_same_input() {
    let sim = companion().await;
    sim.options(|chat| {
        chat.enable_programmatic_controller = true;
        chat.gate.base_bypass_probability = 0.3;
        chat.follow_ups.enable = false;
    });
    sim.model.script(|_| speak("me too"));
    let recording = Recording { gate: sim.engine().chat_core().default_adapters().gate, cases: Arc::default() };
    let cases = recording.cases.clone();
    sim.plugin("recording", move |plugin| plugin.registrar.gate(recording.clone()).unwrap()).await;
    for n in 0..40 {
        sim.chat(ZHOU, &format!("line {n}"));
        sim.pass(secs(20 + 10 * n)).await;
    }
    let cases = std::mem::take(&mut *cases.lock().unwrap());
    assert!(cases.iter().any(|case| case.decision.respond) && cases.iter().any(|case| !case.decision.respond));

    let other = Sim::start().await;
    other.pass(secs(30 * 3600)).await;
    let gate = other.engine().chat_core().default_adapters().gate;
    for Case { scope, recent, talk, low_budget, now, die, decision } in cases.iter().rev() {
        let input = GateInput {
            scope,
            recent,
            talk,
            low_budget: low_budget.as_deref(),
            knows: &Knows::Nothing,
            now: *now,
            die: *die,
        };
        assert_eq!(gate.decide(input, &Agreeable).await, *decision);
    }
    assert!(other.model.asked().is_empty());
}
