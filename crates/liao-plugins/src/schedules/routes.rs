//! A chat's schedules in the HTTP API.

use liao_core::{
    ids::ChatId,
    routes::{ApiError, Audience, InChat, Name, Nothing, Rewording, Routes},
    services::ApiScope,
};

use super::store::{Schedule, ScheduleStore};

pub(super) fn routes(store: ScheduleStore) -> Routes<ScheduleStore> {
    Routes::in_chat("schedules", store)
        .get("", Audience::Scope(ApiScope::Read), "Reminders and tasks, soonest first", list)
        .put("/{id}", Audience::Operator, "Reword a schedule", edit)
        .delete("/{id}", Audience::Operator, "Cancel a schedule", cancel)
}

async fn list(store: ScheduleStore, chat: ChatId, _: Nothing) -> Result<Vec<Schedule>, ApiError> {
    Ok(store.list(&chat).await?)
}

async fn edit(store: ScheduleStore, path: InChat<Name>, body: Rewording) -> Result<(), ApiError> {
    let found = store.reword(&path.chat, &path.id.0, &body.text.0).await?;
    found.then_some(()).ok_or_else(|| ApiError::no_such("schedule"))
}

async fn cancel(store: ScheduleStore, path: InChat<Name>, _: Nothing) -> Result<(), ApiError> {
    let found = store.cancel(&path.chat, &path.id.0).await?;
    found.then_some(()).ok_or_else(|| ApiError::no_such("schedule"))
}
