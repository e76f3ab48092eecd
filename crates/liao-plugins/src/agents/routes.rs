//! A chat's sub-agents in the HTTP API.

use std::sync::Arc;

use liao_core::{
    ids::ChatId,
    routes::{ApiError, Audience, InChat, Name, Nothing, Routes},
    services::ApiScope,
};

use super::tree::{AgentInfo, AgentTree};

pub(super) fn routes(tree: Arc<AgentTree>) -> Routes<Arc<AgentTree>> {
    Routes::in_chat("agents", tree)
        .get("", Audience::Scope(ApiScope::Read), "The chat's sub-agents on this node", list)
        .delete("/{id}", Audience::Operator, "End the sub-agent of this name", kill)
}

async fn list(tree: Arc<AgentTree>, chat: ChatId, _: Nothing) -> Result<Vec<AgentInfo>, ApiError> {
    Ok(tree.list(&chat))
}

async fn kill(tree: Arc<AgentTree>, path: InChat<Name>, _: Nothing) -> Result<(), ApiError> {
    let agent = tree.get(&path.chat, &path.id.0).ok_or_else(|| ApiError::no_such("sub-agent"))?;
    tree.end(&agent).await.map_err(ApiError::rejected)
}
