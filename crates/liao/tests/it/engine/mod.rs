//! The engine's rules, on a paused clock. They run on QQ, and again as `forum::engine` on the second platform.

mod adapters;
mod agents;
mod assistant;
mod budgets;
mod calling;
mod commands;
mod companion;
mod faults;
mod follow_ups;
mod gate;
mod interleavings;
mod limits;
mod loops;
mod notices;
mod order;
mod orders;
mod outages;
mod own_words;
mod pipeline;
mod plain_text;
mod plugins;
mod prompts;
mod remarks;
mod reminders;
mod sending;
mod sessions;
mod shadow;
mod speech;
mod tools;

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use liao_core::all::*;
use liao_plugins::actions::Actions;
use serde_json::{Value, json};

use super::sim::{self, *};

/// A companion whose gate always asks the judge, and whose model passes unless told otherwise.
async fn companion() -> Sim {
    let sim = Sim::start().await;
    sim.load_built_in::<Actions>(json!({})).await;
    sim.options(|chat| {
        chat.mode = Mode::Companion;
        chat.enable_programmatic_controller = false;
    });
    sim.model.script(|asked| if asked.task == Task::Gate { verdict(false) } else { pass() });
    sim
}

/// A companion that waits and types as shipped, and whose judge always lets it join in.
async fn eager_companion() -> Sim {
    let sim = companion().await;
    sim.options(|chat| {
        chat.debounce_ms = ChatSettings::default().debounce_ms;
        chat.typing = ChatSettings::default().typing;
    });
    sim.model.script(|asked| if asked.task == Task::Gate { verdict(true) } else { pass() });
    sim
}

fn verdict(should_respond: bool) -> Turn {
    Turn::say(json!({ "should_respond": should_respond, "reason": "because" }).to_string())
}

fn pass() -> Turn {
    Turn::call("pass_and_wait", json!({}))
}

fn speak(text: &str) -> Turn {
    Turn::call("send_text", json!({ "content": text }))
}

fn statuses(asked: &Asked) -> Vec<ToolStatus> {
    asked.results().iter().map(|result| result.status).collect()
}

/// A tool that counts its calls, sleeps for `seconds`, and returns `text` or fails with `error`.
#[derive(Clone)]
struct Probe {
    spec: ToolSpec,
    calls: Arc<AtomicUsize>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct ProbeArgs {
    seconds: Option<u64>,
    text: Option<String>,
    error: Option<String>,
}

impl Probe {
    async fn load(sim: &Sim, name: &'static str, shape: impl FnOnce(ToolSpec) -> ToolSpec) -> Self {
        let probe = Self { spec: shape(ToolSpec::new::<ProbeArgs>(name, "A probe.")), calls: Arc::default() };
        let tool = probe.clone();
        sim.plugin(name, move |plugin| plugin.registrar.tool(tool.clone()).unwrap()).await;
        probe
    }

    async fn for_anyone(sim: &Sim, name: &'static str) -> Self {
        Self::load(sim, name, |spec| spec.allowed(Rule::ANYONE)).await
    }

    /// For admins, in groups too, so that senders can mix.
    async fn for_admins(sim: &Sim, name: &'static str) -> Self {
        Self::load(sim, name, |spec| spec.allowed(Rule { level: Level::Admin, ..Rule::ANYONE })).await
    }

    fn calls(&self) -> usize {
        self.calls.load(Ordering::Relaxed)
    }
}

#[async_trait]
impl Tool for Probe {
    type Args = ProbeArgs;

    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, _: &Scope, args: ProbeArgs) -> anyhow::Result<ToolOutput> {
        self.calls.fetch_add(1, Ordering::Relaxed);
        tokio::time::sleep(secs(args.seconds.unwrap_or(0))).await;
        match args.error.as_deref() {
            Some("panic") => panic!("a tool panics"),
            Some(error) => anyhow::bail!("{error}"),
            None => Ok(ToolOutput::new(args.text.map_or(Value::Null, Value::from))),
        }
    }
}
