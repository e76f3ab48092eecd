//! A chat's schedules in the HTTP API.

use liao_core::{
    bot::Clock,
    ids::ChatId,
    routes::{ApiError, Audience, InChat, Name, Nothing, Routes, Words},
    services::ApiScope,
    settings::LiveSettings,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    settings::SchedulingSettings,
    store::{Schedule, ScheduleStore},
    when,
};
use crate::local_time;

#[derive(Clone)]
pub(super) struct Api {
    pub store: ScheduleStore,
    pub own_settings: SchedulingSettings,
    pub settings: LiveSettings,
    pub clock: Clock,
}

pub(super) fn routes(api: Api) -> Routes<Api> {
    Routes::in_chat("schedules", api)
        .get("", Audience::Scope(ApiScope::Read), "Reminders and tasks, soonest first", list)
        .put("/{id}", Audience::Operator, "Reword or retime a schedule", edit)
        .delete("/{id}", Audience::Operator, "Cancel a schedule", cancel)
}

#[derive(Serialize, JsonSchema)]
struct ListedSchedule {
    #[serde(flatten)]
    schedule: Schedule,
    /// Its cron pattern, or else its time in the bot's zone.
    when: String,
}

async fn list(api: Api, chat: ChatId, _: Nothing) -> Result<Vec<ListedSchedule>, ApiError> {
    let settings = api.settings.get();
    let listed = |schedule: Schedule| ListedSchedule {
        when: schedule.cron.clone().unwrap_or_else(|| local_time::show(schedule.due, &settings.time_zone)),
        schedule,
    };
    Ok(api.store.list(&chat).await?.into_iter().map(listed).collect())
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ScheduleChange {
    /// The new text.
    text: Option<Words>,
    /// A time in the bot's zone such as `2027-03-01 08:00`, a delay such as `1h30m`, or a cron pattern of five fields.
    when: Option<Name>,
}

async fn edit(api: Api, path: InChat<Name>, change: ScheduleChange) -> Result<(), ApiError> {
    let settings = api.settings.get();
    let now = api.clock.now().to_zoned_datetime(settings.time_zone.clone());
    let least_minutes = if settings.limits.enable { api.own_settings.min_interval_minutes } else { 0 };
    let time = change.when.map(|text| when::first(&text.0, &now, least_minutes)).transpose();
    let text = change.text.map(|text| text.0);
    let found = api.store.change(&path.chat, &path.id.0, text, time.map_err(ApiError::rejected)?).await?;
    found.then_some(()).ok_or_else(|| ApiError::no_such("schedule"))
}

async fn cancel(api: Api, path: InChat<Name>, _: Nothing) -> Result<(), ApiError> {
    let found = api.store.cancel(&path.chat, &path.id.0).await?;
    found.then_some(()).ok_or_else(|| ApiError::no_such("schedule"))
}
