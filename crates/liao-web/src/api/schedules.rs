//! A chat's scheduled reminders and tasks.

use axum::{Json, response::NoContent};
use liao_core::{
    ChatId, SCHEDULES, Schedule, SchedulesService,
    routes::{ApiError, InChat, Name, Nothing},
};

use super::Rewording;
use crate::{error::Result, routes::Context};

pub(super) async fn list(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<Schedule>>> {
    Ok(Json(context.service::<SchedulesService>(SCHEDULES)?.list(&chat).await?))
}

pub(super) async fn edit(context: Context, path: InChat<Name>, body: Rewording) -> Result<NoContent> {
    let found = context.service::<SchedulesService>(SCHEDULES)?.reword(&path.chat, &path.id.0, &body.text.0).await?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("schedule"))
}

pub(super) async fn cancel(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    let found = context.service::<SchedulesService>(SCHEDULES)?.cancel(&path.chat, &path.id.0).await?;
    found.then_some(NoContent).ok_or_else(|| ApiError::no_such("schedule"))
}
