//! Sub-agents: long work in the background, on the same pipeline, with no more rights than their creator had.

mod adapters;
mod report;
mod routes;
mod settings;
mod tools;
mod tree;
mod worker;

use std::{collections::BTreeMap, path::Path, sync::Arc};

use liao_core::{
    async_trait,
    message::clip,
    pipeline::{Effects, Event, Hook, Priority, Run, Section, Update},
    plugin::{Configurable, Plugin, PluginContext, Registry},
};
use parking_lot::Mutex;

pub use self::settings::AgentsSettings;
use self::{
    report::ReportTimers,
    tools::{CreateAgent, GetAgent, KillAgent},
    tree::{AgentTree, EraseAgents},
};

/// `create_agent`, `get_agent` and `kill_agent`.
pub struct SubAgents {
    settings: AgentsSettings,
    tree: Mutex<Option<Arc<AgentTree>>>,
}

impl Configurable for SubAgents {
    const NAME: &str = settings::PLUGIN;
    const OFFERS: &[&str] = &["create_agent", "get_agent", "kill_agent"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = AgentsSettings;

    fn new(settings: AgentsSettings, _: &Path) -> anyhow::Result<Self> {
        anyhow::ensure!((1..=200).contains(&settings.max_turns), "`max_turns` must be between 1 and 200");
        Ok(Self { settings, tree: Mutex::default() })
    }
}

#[async_trait]
impl Plugin for SubAgents {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, PluginContext { registrar, bot, .. }: PluginContext) -> anyhow::Result<()> {
        let tree = Arc::new(AgentTree::new(self.settings.clone(), &bot));
        *self.tree.lock() = Some(tree.clone());
        registrar.tool(CreateAgent(tree.clone()))?;
        registrar.tool(GetAgent(tree.clone()))?;
        registrar.tool(KillAgent(tree.clone()))?;
        registrar.eraser(EraseAgents(tree.clone()))?;
        registrar.timer_handler(ReportTimers(tree.clone()))?;
        registrar.hook("assignable", Event::BeforeRequest, Priority::NORMAL, ListMcpServers(bot.registry.clone()))?;
        Ok(registrar.routes(routes::routes(tree))?)
    }

    async fn close(&self) {
        self.tree.lock().take().inspect(|tree| tree.abandon_all());
    }
}

/// Tells the main agent of the MCP servers that it can assign, since it is not offered their tools.
struct ListMcpServers(Registry);

#[async_trait]
impl Hook for ListMcpServers {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        const KEY: &str = "mcp_for_agents";
        const TOOL_NAMES_CHARS: usize = 400;
        let scope = &run.scope;
        let components = self.0.snapshot();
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
