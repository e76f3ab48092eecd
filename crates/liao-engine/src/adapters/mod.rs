//! The adapters that the bot itself uses, unless a plugin replaces one.

mod card_notes;
mod gate;
mod judge;
mod prompt;
mod shorten;
mod talk;
mod unread;

use std::sync::Arc;

use liao_core::{
    async_trait,
    model::{CallObserver, ModelError, ModelInfo, ModelRequest, Models, Reply, Task},
    pipeline::Scope,
    plugin::Components,
    session::{Adapters, DecisionPanel, LoggerAdapter, RequestAdapter, ToolExecutionAdapter, UsableAdapter},
    tool::{AnyTool, ToolOutput},
};
use serde_json::Value;

use self::{gate::DefaultGate, prompt::DefaultPrompt, unread::FromLog};
pub use self::{
    gate::lines_needed,
    judge::whether_spoken_to,
    talk::{cannot_wait, is_open_question, is_talked_about},
};
use crate::services::Services;

pub fn built_in(services: &Services, models: Arc<dyn Models>) -> Adapters {
    Adapters {
        request: Arc::new(AskModels(models)),
        prompt: Arc::new(DefaultPrompt { clock: services.clock }),
        unread: Arc::new(FromLog { store: services.store.clone(), clock: services.clock }),
        usable: Arc::new(RegisteredTools),
        tool_execution: Arc::new(RegisteredTools),
        gate: Arc::new(DefaultGate),
        logger: Arc::new(DebugLog),
        plain_text: None,
        stream_observer: None,
    }
}

/// `adapters`, with those that plugins have registered in their place.
pub fn with_plugins(mut adapters: Adapters, components: &Components) -> Adapters {
    if let Some(gate) = components.gates.first() {
        adapters.gate = gate.item.clone();
    }
    if let Some(prompt) = components.prompts.first() {
        adapters.prompt = prompt.item.clone();
    }
    adapters
}

struct AskModels(Arc<dyn Models>);

#[async_trait]
impl RequestAdapter for AskModels {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        self.0.model(task)
    }

    async fn request(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        self.0.complete(request, observer).await
    }
}

struct RegisteredTools;

impl UsableAdapter for RegisteredTools {
    fn tools(&self, scope: &Scope, registered: &Components) -> Vec<AnyTool> {
        // An agent that can delegate leaves MCP tools to its sub-agents, which keeps them out of its own prompt.
        let delegates = scope.options.enable_sub_agent_collaboration && scope.agent.is_none();
        let usable = |tool: &&AnyTool| tool.applies(scope) && !(delegates && tool.spec.mcp_server.is_some());
        registered.tools.iter().map(|tool| &tool.item).filter(usable).cloned().collect()
    }
}

#[async_trait]
impl ToolExecutionAdapter for RegisteredTools {
    async fn execute(&self, scope: &Scope, tool: &AnyTool, args: Value) -> anyhow::Result<ToolOutput> {
        tool.call(scope, args).await
    }
}

struct DebugLog;

impl LoggerAdapter for DebugLog {
    fn decided(&self, panel: DecisionPanel<'_>) {
        tracing::debug!("\n{panel}");
    }
}
