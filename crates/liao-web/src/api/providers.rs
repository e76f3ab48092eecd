//! Providers of models. Keys go in and never come out.

use axum::{Json, response::NoContent};
use liao_core::routes::{ApiError, Name, Nothing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Preset, Provider, ProviderDraft, editable, error::Result, routes::Context};

#[derive(Serialize, JsonSchema)]
pub(super) struct Providers {
    providers: Vec<Provider>,
    presets: Vec<Preset>,
}

pub(super) async fn list(context: Context, _: Nothing, _: Nothing) -> Result<Json<Providers>> {
    let operator = &context.shared.parts.operator;
    Ok(Json(Providers { providers: operator.settings().providers, presets: operator.presets() }))
}

pub(super) async fn save(context: Context, _: Nothing, draft: ProviderDraft) -> Result<NoContent> {
    let operator = &context.shared.parts.operator;
    // Whoever runs a model's server chooses the tool calls of an admin's runs.
    if draft.connection.is_some() && editable::admins_reach_machine(&operator.settings()) {
        return Err(ApiError::forbidden(
            "while liao.toml has [plugins.system_tools], set addresses and keys in that file",
        ));
    }
    operator.save_provider(&draft).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

pub(super) async fn test(context: Context, _: Nothing, draft: ProviderDraft) -> Result<NoContent> {
    context.shared.parts.operator.test_provider(&draft).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Named {
    name: Name,
}

pub(super) async fn remove(context: Context, path: Named, _: Nothing) -> Result<NoContent> {
    context.shared.parts.operator.remove_provider(&path.name.0).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}
