//! `[plugins.agents]`.

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of the plugin, which its timers carry.
pub(super) const PLUGIN: &str = "agents";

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
