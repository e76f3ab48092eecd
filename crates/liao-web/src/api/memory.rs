//! What a chat has in mind and in hand: notes, schedules and sub-agents.

use axum::{Json, response::NoContent};
use liao_core::{
    AGENTS, AgentInfo, AgentsService, ChatId, KeptNote, NOTES, NoteError, NotesService, SCHEDULES, Schedule,
    SchedulesService,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::InChat;
use crate::{
    error::{ApiError, Result},
    input::{Name, Nothing, Words},
    routes::Context,
};

impl From<NoteError> for ApiError {
    fn from(error: NoteError) -> Self {
        match error {
            NoteError::Unknown => Self::no_such("note"),
            NoteError::Length(_) => Self::bad(error),
            NoteError::Store(error) => error.into(),
        }
    }
}

pub(super) async fn notes(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<KeptNote>>> {
    Ok(Json(context.service::<NotesService>(NOTES)?.list(chat).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Rewording {
    text: Words,
}

pub(super) async fn edit_note(context: Context, path: InChat<Name>, body: Rewording) -> Result<Json<KeptNote>> {
    Ok(Json(context.service::<NotesService>(NOTES)?.edit(path.chat, &path.id.0, &body.text.0).await?))
}

pub(super) async fn delete_note(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    context.service::<NotesService>(NOTES)?.delete(path.chat, &path.id.0).await?;
    Ok(NoContent)
}

pub(super) async fn schedules(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<Schedule>>> {
    Ok(Json(context.service::<SchedulesService>(SCHEDULES)?.list(chat).await?))
}

pub(super) async fn edit_schedule(context: Context, path: InChat<Name>, body: Rewording) -> Result<NoContent> {
    let found = context.service::<SchedulesService>(SCHEDULES)?.reword(path.chat, &path.id.0, &body.text.0).await?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("schedule"))
}

pub(super) async fn cancel_schedule(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    let found = context.service::<SchedulesService>(SCHEDULES)?.cancel(path.chat, &path.id.0).await?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("schedule"))
}

pub(super) async fn agents(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<AgentInfo>>> {
    Ok(Json(context.service::<AgentsService>(AGENTS)?.list(chat)))
}

pub(super) async fn kill_agent(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    let agents = context.service::<AgentsService>(AGENTS)?;
    let found = agents.kill(path.chat, &path.id.0).await.map_err(ApiError::rejected)?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("sub-agent"))
}
