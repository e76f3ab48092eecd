//! The adapters that the bot itself uses.

mod gate;
mod judge;
mod prompt;
mod unread;

use std::sync::Arc;

use liao_core::{
    Adapters, AnyTool, CallObserver, Components, DecisionPanel, LoggerAdapter, ModelError, ModelInfo, ModelRequest,
    Reply, RequestAdapter, Scope, Task, ToolExecutionAdapter, ToolOutput, UsableAdapter, async_trait,
};
use serde_json::Value;

pub use self::unread::MOST_DUE;
use crate::runtime::Runtime;

/// Fills every required adapter.
struct BuiltIn(Arc<Runtime>);

pub fn defaults(runtime: &Arc<Runtime>) -> Adapters {
    let built_in = Arc::new(BuiltIn(runtime.clone()));
    Adapters {
        request: built_in.clone(),
        prompt: built_in.clone(),
        unread: built_in.clone(),
        usable: built_in.clone(),
        tool_execution: built_in.clone(),
        gate: built_in.clone(),
        logger: built_in,
        plain_text: None,
        stream_observer: None,
    }
}

#[async_trait]
impl RequestAdapter for BuiltIn {
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>> {
        self.0.models.model(task)
    }

    async fn request(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError> {
        self.0.models.complete(request, observer).await
    }
}

impl UsableAdapter for BuiltIn {
    fn tools(&self, scope: &Scope, registered: &Components) -> Vec<AnyTool> {
        // An agent that can delegate leaves MCP tools to its sub-agents, which keeps them out of its own prompt.
        let delegates = scope.options.enable_sub_agent_collaboration && scope.agent.is_none();
        let usable = |tool: &&AnyTool| tool.applies(scope) && !(delegates && tool.spec.mcp_server.is_some());
        registered.tools.iter().map(|tool| &tool.item).filter(usable).cloned().collect()
    }
}

#[async_trait]
impl ToolExecutionAdapter for BuiltIn {
    async fn execute(&self, scope: &Scope, tool: &AnyTool, args: Value) -> anyhow::Result<ToolOutput> {
        tool.call(scope, args).await
    }
}

impl LoggerAdapter for BuiltIn {
    fn decided(&self, panel: DecisionPanel<'_>) {
        tracing::debug!("\n{panel}");
    }
}
