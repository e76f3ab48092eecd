//! The port through which the API and the dashboard see sub-agents.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;

use crate::ChatId;

/// The signature under which the `agents` plugin registers its [`AgentsService`].
pub const AGENTS: &str = "agents:service:agents";

/// The type of the service [`AGENTS`].
pub type AgentsService = Arc<dyn Agents>;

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

/// The sub-agents on this node.
#[async_trait]
pub trait Agents: Send + Sync {
    /// A chat's sub-agents.
    fn list(&self, chat: &ChatId) -> Vec<AgentInfo>;

    /// Ends a sub-agent and all its descendants. False if there is none of that name.
    async fn kill(&self, chat: &ChatId, name: &str) -> anyhow::Result<bool>;
}
