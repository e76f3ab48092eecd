//! A chat's sub-agents.

use axum::{Json, response::NoContent};
use liao_core::{
    AGENTS, AgentInfo, AgentsService, ChatId,
    routes::{ApiError, InChat, Name, Nothing},
};

use crate::{error::Result, routes::Context};

pub(super) async fn list(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<AgentInfo>>> {
    Ok(Json(context.service::<AgentsService>(AGENTS)?.list(&chat)))
}

pub(super) async fn kill(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    let agents = context.service::<AgentsService>(AGENTS)?;
    let found = agents.kill(&path.chat, &path.id.0).await.map_err(ApiError::rejected)?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("sub-agent"))
}
