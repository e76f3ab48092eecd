//! The sub-agents that exist, and who may reach which.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
};

use anyhow::{Context, ensure};
use liao_core::{
    async_trait,
    bot::{Bot, Chats, Clock, Timers, Wakeup},
    erasure::{Erased, Eraser},
    ids::ChatId,
    message::{WakeupSource, clip},
    permissions::Authority,
    pipeline::Scope,
    plugin::Registry,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use tokio::{
    sync::{Notify, mpsc},
    task::AbortHandle,
};

use super::settings::{AgentsSettings, PLUGIN};

const ACTIVITY_LINES: usize = 30;
const ACTIVITY_CHARS: usize = 500;
/// Finished agents stay to be asked more. At this many times the limit on running ones, all finished ones go.
const KEPT_PER_RUNNING: usize = 4;

/// How far a sub-agent has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AgentStatus {
    /// At work, or waiting for agents of its own.
    Running,
    /// It has given its result.
    Finished,
    /// It ended without one.
    Failed,
}

/// A sub-agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct AgentInfo {
    /// Its name, unique in its chat.
    pub name: String,
    /// The agent that created it, unless the chat's own conversation did.
    pub parent: Option<String>,
    /// How far it has come.
    pub status: AgentStatus,
    /// What it did and said last, oldest first.
    pub activity: Vec<String>,
}

pub struct AgentTree {
    pub settings: AgentsSettings,
    pub registry: Registry,
    pub clock: Clock,
    pub timers: Arc<dyn Timers>,
    pub chats: Arc<dyn Chats>,
    agents: Mutex<BTreeMap<(ChatId, String), Arc<Agent>>>,
}

pub struct Agent {
    pub chat: ChatId,
    pub name: String,
    pub parent: Option<Arc<Agent>>,
    pub depth: u32,
    /// The tools that it was assigned.
    pub tools: BTreeSet<String>,
    pub inbox: mpsc::Sender<Wakeup>,
    /// Tells those who gave it work that its report's timer is stored, or that it has ended.
    pub promised: Notify,
    pub state: Mutex<AgentState>,
}

pub struct AgentState {
    pub status: AgentStatus,
    /// Narrows with each person who gives it work.
    pub authority: Authority,
    /// The name of the stored timer through which it owes the chat a report.
    pub report: Option<String>,
    /// Whether that timer could not be stored.
    pub promise_failed: bool,
    pub activity: VecDeque<String>,
    pub task: Option<AbortHandle>,
}

impl Agent {
    pub fn is_running(&self) -> bool {
        self.state.lock().status == AgentStatus::Running
    }

    pub fn note_activity(&self, line: &str) {
        let activity = &mut self.state.lock().activity;
        activity.push_back(clip(line, ACTIVITY_CHARS).into_owned());
        activity.drain(..activity.len().saturating_sub(ACTIVITY_LINES));
    }

    pub fn info(&self) -> AgentInfo {
        let state = self.state.lock();
        let parent = self.parent.as_ref().map(|parent| parent.name.clone());
        AgentInfo {
            name: self.name.clone(),
            parent,
            status: state.status,
            activity: state.activity.iter().cloned().collect(),
        }
    }

    /// Itself, its creator, and so on up.
    fn ancestry(&self) -> impl Iterator<Item = &Agent> {
        std::iter::successors(Some(self), |agent| agent.parent.as_deref())
    }

    /// Ends its task. A timer that it leaves behind then reports it as interrupted.
    fn abort(&self) {
        let mut state = self.state.lock();
        state.task.take().inspect(AbortHandle::abort);
        state.report = None;
        self.promised.notify_waiters();
    }
}

impl AgentTree {
    pub fn new(settings: AgentsSettings, bot: &Bot) -> Self {
        Self {
            settings,
            registry: bot.registry.clone(),
            clock: bot.clock,
            timers: bot.timers.clone(),
            chats: bot.chats.clone(),
            agents: Mutex::default(),
        }
    }

    pub fn list(&self, chat: &ChatId) -> Vec<AgentInfo> {
        self.matching(|agent| agent.chat == *chat).iter().map(|agent| agent.info()).collect()
    }

    pub fn get(&self, chat: &ChatId, name: &str) -> Option<Arc<Agent>> {
        self.agents.lock().get(&(chat.clone(), name.to_owned())).cloned()
    }

    fn matching(&self, wanted: impl Fn(&Agent) -> bool) -> Vec<Arc<Agent>> {
        self.agents.lock().values().filter(|agent| wanted(agent)).cloned().collect()
    }

    /// The agent whose run this is, unless it is the chat's own.
    pub fn caller(&self, scope: &Scope) -> anyhow::Result<Option<Arc<Agent>>> {
        scope.agent.as_ref().map(|name| self.get(&scope.chat, name).context("this agent has been ended")).transpose()
    }

    /// An agent of this chat. One sub-agent reaches only those below it.
    pub fn find(&self, scope: &Scope, name: &str) -> anyhow::Result<Arc<Agent>> {
        let below_caller = |agent: &Arc<Agent>| {
            scope.agent.as_ref().is_none_or(|caller| agent.ancestry().skip(1).any(|above| above.name == *caller))
        };
        self.get(&scope.chat, name.trim()).filter(below_caller).context("there is no agent of that name")
    }

    /// Checks that one more agent may run in `chat`.
    pub fn check_room(&self, chat: &ChatId) -> anyhow::Result<()> {
        let running = self.matching(Agent::is_running);
        let AgentsSettings { per_chat, total, .. } = self.settings;
        ensure!(
            running.iter().filter(|agent| agent.chat == *chat).count() < per_chat,
            "{per_chat} agents already run in this chat"
        );
        ensure!(running.len() < total, "too many agents are running; try again later");
        Ok(())
    }

    /// Adds an agent, in place of a finished one of its name.
    pub fn add(&self, agent: Arc<Agent>) -> anyhow::Result<()> {
        self.check_room(&agent.chat)?;
        let mut agents = self.agents.lock();
        let key = (agent.chat.clone(), agent.name.clone());
        ensure!(agents.get(&key).is_none_or(|earlier| !earlier.is_running()), "an agent of that name is running");
        if agents.len() >= self.settings.total.saturating_mul(KEPT_PER_RUNNING) {
            agents.extract_if(.., |_, other| !other.is_running()).for_each(|(_, finished)| finished.abort());
        }
        agents.insert(key, agent).inspect(|earlier| earlier.abort());
        Ok(())
    }

    pub fn has_running_child(&self, parent: &Agent) -> bool {
        let is_child = |agent: &Agent| agent.parent.as_deref().is_some_and(|above| std::ptr::eq(above, parent));
        !self.matching(|agent| is_child(agent) && agent.is_running()).is_empty()
    }

    pub fn owes(&self, chat: &ChatId, report: &str) -> bool {
        !self.matching(|agent| agent.chat == *chat && agent.state.lock().report.as_deref() == Some(report)).is_empty()
    }

    /// Ends the agents below `agent`. They report to it, so they owe the chat nothing.
    pub fn end_descendants(&self, agent: &Agent) {
        let is_below = |other: &Agent| other.ancestry().skip(1).any(|above| std::ptr::eq(above, agent));
        self.agents.lock().extract_if(.., |_, other| is_below(other)).for_each(|(_, other)| other.abort());
    }

    /// Ends an agent and those below it, without a report. It may be called from the agent's own task.
    pub async fn end(&self, agent: &Agent) -> anyhow::Result<()> {
        self.end_descendants(agent);
        let report = agent.state.lock().report.clone();
        if let Some(report) = report {
            self.timers.cancel(&agent.chat, PLUGIN, &report).await?;
        }
        self.agents.lock().retain(|_, other| !std::ptr::eq(&**other, agent));
        if let Some(parent) = agent.parent.as_ref().filter(|_| agent.is_running()) {
            let source = WakeupSource::SubAgent(agent.name.clone());
            let authority = agent.state.lock().authority.clone();
            // It may be waiting for this agent. If its inbox is full, it has other reasons to look.
            let _ = parent.inbox.try_send(Wakeup { source, text: "Failed: it was ended.".into(), authority });
        }
        agent.abort();
        Ok(())
    }

    /// Ends all agents and leaves their timers, which then report them as interrupted.
    pub fn abandon_all(&self) {
        std::mem::take(&mut *self.agents.lock()).values().for_each(|agent| agent.abort());
    }
}

/// Ends the agents that work for a person who is forgotten.
pub struct EraseAgents(pub Arc<AgentTree>);

#[async_trait]
impl Eraser for EraseAgents {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let Some(person) = erased.person() else { return Ok(()) };
        let is_theirs =
            |agent: &Agent| agent.chat == erased.chat && agent.state.lock().authority.sole() == Some(person);
        for agent in self.0.matching(is_theirs) {
            self.0.end(&agent).await?;
        }
        Ok(())
    }
}
