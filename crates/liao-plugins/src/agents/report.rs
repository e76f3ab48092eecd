//! How a sub-agent's result reaches its creator exactly once.
//!
//! An agent lives in memory. What is stored is a timer for each report that it owes the chat: while the agent runs, the
//! timer keeps putting itself off; its result takes the timer's place; and after a restart the timer finds no agent and
//! reports it as interrupted.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use liao_core::{
    async_trait,
    bot::Wakeup,
    message::WakeupSource,
    permissions::Authority,
    plugin::{Timer, TimerEffects, TimerHandler},
};
use serde::{Deserialize, Serialize};

use super::{
    settings::PLUGIN,
    tree::{Agent, AgentTree},
};

/// How soon after a restart an interrupted agent is reported.
const LIFE_SIGN: Duration = Duration::from_secs(5);

/// Stores that `agent` owes the chat a report, unless it reports to another agent.
pub async fn promise(tree: &AgentTree, agent: &Agent) {
    if agent.parent.is_some() {
        return;
    }
    let name = format!("{}@{}", agent.name, tree.clock.now().as_nanosecond());
    agent.state.lock().report = Some(name.clone());
    if let Err(error) = store(tree, agent, name, None).await {
        tracing::error!(chat = %agent.chat, "a restart would lose the agent {} unreported: {error}", agent.name);
        agent.state.lock().promise_failed = true;
    }
    agent.promised.notify_waiters();
}

pub async fn deliver(tree: &AgentTree, agent: &Agent, text: String) -> anyhow::Result<()> {
    let (authority, owed) = {
        let state = agent.state.lock();
        (state.authority.clone(), state.report.clone().filter(|_| !state.promise_failed))
    };
    let wakeup = Wakeup { source: WakeupSource::SubAgent(agent.name.clone()), text, authority };
    match (&agent.parent, owed) {
        (Some(parent), _) => parent.inbox.send(wakeup).await.context("its creator is gone"),
        // Without its timer, the report has been made by another node, which took the chat over.
        (None, Some(report)) => match tree.timers.list(&agent.chat).await {
            Ok(timers) if timers.iter().all(|timer| timer.name != report) => Ok(()),
            _ => store(tree, agent, report, Some(wakeup.text)).await,
        },
        // Its promise could not be stored.
        (None, None) => Ok(tree.chats.wake(&agent.chat, wakeup).await?),
    }
}

/// The payload of a report's timer.
#[derive(Serialize, Deserialize)]
struct Report {
    agent: String,
    authority: Authority,
    result: Option<String>,
}

async fn store(tree: &AgentTree, agent: &Agent, name: String, result: Option<String>) -> anyhow::Result<()> {
    let due = tree.clock.after(if result.is_some() { Duration::ZERO } else { LIFE_SIGN });
    let report = Report { agent: agent.name.clone(), authority: agent.state.lock().authority.clone(), result };
    let timer =
        Timer { chat: agent.chat.clone(), plugin: PLUGIN.into(), name, due, payload: serde_json::to_value(report)? };
    Ok(tree.timers.set(timer).await?)
}

pub struct ReportTimers(pub Arc<AgentTree>);

#[async_trait]
impl TimerHandler for ReportTimers {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let Report { agent, authority, result } = Report::deserialize(&timer.payload)?;
        if result.is_none() && self.0.owes(&timer.chat, &timer.name) {
            return Ok(TimerEffects { again: Some(self.0.clock.after(LIFE_SIGN)), ..TimerEffects::default() });
        }
        let text = result.unwrap_or_else(|| "Failed: it was interrupted by a restart.".into());
        Ok(TimerEffects {
            wake: Some(Wakeup { source: WakeupSource::SubAgent(agent), text, authority }),
            ..TimerEffects::default()
        })
    }
}
