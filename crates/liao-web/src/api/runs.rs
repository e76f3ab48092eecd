//! Runs and their traces.

use axum::Json;
use liao_core::{
    ids::Seq,
    outcome::RunTrace,
    routes::{ApiError, Count, InChat, Nothing},
    store::RunQuery,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::messages::{Explained, explain_run};
use crate::{error::Result, input::ChatParam, routes::Context};

#[derive(Deserialize, JsonSchema)]
pub(super) struct RunFilter {
    /// Only this chat's.
    chat: Option<ChatParam>,
    /// Only those with a lower `id`, for paging.
    before: Option<Seq>,
    /// Only those that failed, were refused, ran over a budget or were aborted.
    #[serde(default)]
    failed: bool,
    #[serde(default)]
    limit: Count<20, 200>,
}

async fn find(context: &Context, query: RunQuery) -> Result<Vec<Explained<RunTrace>>> {
    let runs = context.bot().reports.runs(query).await?;
    Ok(runs.into_iter().map(|run| explain_run(run, context)).collect())
}

pub(super) async fn list(context: Context, _: Nothing, filter: RunFilter) -> Result<Json<Vec<Explained<RunTrace>>>> {
    let RunFilter { chat, before, failed, limit } = filter;
    Ok(Json(find(&context, RunQuery { chat: chat.map(|chat| chat.0), before, failed, limit: limit.0 }).await?))
}

pub(super) async fn get(context: Context, path: InChat<Seq>, _: Nothing) -> Result<Json<Explained<RunTrace>>> {
    let before = Some(Seq(path.id.0.saturating_add(1)));
    let mut runs = find(&context, RunQuery { chat: Some(path.chat), before, failed: false, limit: 1 }).await?;
    let run = runs.pop().filter(|run| run.subject.id == path.id);
    run.map(Json).ok_or_else(|| ApiError::no_such("run, or its trace is past `limits.trace_days`"))
}
