//! Sub-agents: long work in the background, on the same pipeline, with no more rights than their creator had.

mod adapters;
mod report;
mod roster;
mod tools;
mod worker;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use liao_core::{
    AgentsService, Bot, Configurable, Effects, Event, Hook, Plugin, PluginContext, Priority, Run, Section, Update,
    async_trait, clip,
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use self::{
    report::Reports,
    roster::{Dismissal, Roster},
    tools::{CreateAgent, GetAgent, KillAgent},
};

/// `[plugins.agents]`: the bounds on sub-agents. A chat gets them with `enable_sub_agent_collaboration`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentsSettings {
    /// How many may run in one chat at a time.
    pub per_chat: usize,
    /// How many may run in all.
    pub total: usize,
    /// How many levels of them there may be.
    pub max_depth: u32,
    /// The most model calls that one makes for a task or a question.
    pub max_turns: u32,
    /// The most minutes that one takes for a task or a question.
    pub max_minutes: u32,
}

impl Default for AgentsSettings {
    fn default() -> Self {
        Self { per_chat: 6, total: 32, max_depth: 2, max_turns: 20, max_minutes: 15 }
    }
}

/// `create_agent`, `get_agent` and `kill_agent`.
pub struct SubAgents {
    settings: AgentsSettings,
    roster: Mutex<Option<Arc<Roster>>>,
}

impl Configurable for SubAgents {
    const NAME: &str = "agents";
    const ON_BY_DEFAULT: bool = true;
    type Settings = AgentsSettings;

    fn new(settings: AgentsSettings, _: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!((1..=200).contains(&settings.max_turns), "`max_turns` must be between 1 and 200");
        Ok(Self { settings, roster: Mutex::default() })
    }
}

#[async_trait]
impl Plugin for SubAgents {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, PluginContext { registrar, bot, .. }: PluginContext) -> anyhow::Result<()> {
        let roster = Arc::new(Roster::new(self.settings.clone(), bot.clone()));
        *self.roster.lock() = Some(roster.clone());
        registrar.tool(CreateAgent(roster.clone()))?;
        registrar.tool(GetAgent(roster.clone()))?;
        registrar.tool(KillAgent(roster.clone()))?;
        registrar.eraser(Dismissal(roster.clone()))?;
        registrar.timer_handler(Reports(roster.clone()))?;
        registrar.hook("assignable", Event::BeforeRequest, Priority::NORMAL, Assignable(bot))?;
        Ok(registrar.service::<AgentsService>("agents", roster)?)
    }

    async fn close(&self) {
        self.roster.lock().take().inspect(|roster| roster.abandon_all());
    }
}

/// Tells the main agent of the MCP servers that it can assign, since it is not offered their tools.
struct Assignable(Arc<Bot>);

#[async_trait]
impl Hook for Assignable {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        const KEY: &str = "mcp_for_agents";
        const TOOL_NAMES_CHARS: usize = 400;
        let (scope, components) = (&run.scope, self.0.registry.snapshot());
        let mut servers = BTreeMap::<&str, Vec<&str>>::new();
        if scope.options.enable_sub_agent_collaboration && scope.agent.is_none() {
            for spec in components.tools.iter().map(|tool| &tool.item.spec).filter(|spec| scope.permits(spec)) {
                spec.mcp_server.iter().for_each(|server| servers.entry(server).or_default().push(&spec.name));
            }
        }
        let lines =
            servers.iter().map(|(server, tools)| format!("{server}: {}", clip(&tools.join(", "), TOOL_NAMES_CHARS)));
        let text = lines.collect::<Vec<_>>().join("\n");
        Ok(match run.sections.iter().find(|section| section.key == KEY).map_or("", |section| &section.text) {
            shown if shown == text => Effects::default(),
            _ if text.is_empty() => Update::DeleteSection(KEY.into()).into(),
            _ => Update::SetSection(Section::new(KEY, text)).into(),
        })
    }
}
