//! The waiting requests in the HTTP API.

use std::sync::Arc;

use liao_core::{
    catalogue::Localize,
    platform::PlatformError,
    routes::{ApiError, Audience, Name, Nothing, Routes, StatusCode},
    settings::LiveSettings,
};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{
    decisions::{Decided, Decisions},
    waiting::Request,
};
use crate::catalogue::RequestLine;

#[derive(Clone)]
pub(super) struct State {
    decisions: Arc<Decisions>,
    settings: LiveSettings,
}

pub(super) fn routes(decisions: Arc<Decisions>, settings: LiveSettings) -> Routes<State> {
    Routes::of_plugin("waiting", State { decisions, settings })
        .get("", Audience::Operator, "Friend requests, invitations and requests to join, oldest first", list)
        .post("/{id}", Audience::Operator, "Accept or reject a request", decide)
}

#[derive(Deserialize, JsonSchema)]
struct RequestPath {
    id: Name,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RequestDecision {
    /// Whether it is accepted.
    accept: bool,
}

async fn list(state: State, _: Nothing, _: Nothing) -> Result<Vec<Request>, ApiError> {
    Ok(state.decisions.waiting.list().await?)
}

async fn decide(state: State, path: RequestPath, decision: RequestDecision) -> Result<(), ApiError> {
    let error = match state.decisions.decide(&path.id.0, decision.accept, "the operator").await? {
        Decided::Done => return Ok(()),
        Decided::NotFound => return Err(ApiError::no_such("request")),
        Decided::Failed(error) => error,
    };
    let status = match error {
        PlatformError::NotConnected | PlatformError::RetryAfter(_) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    Err(ApiError::new(status, RequestLine::Failed(&error).localize(state.settings.get().bot.language)))
}
