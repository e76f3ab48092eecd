//! The platforms beside OneBot. Tokens go in and never come out.

use axum::{Json, response::NoContent};
use liao_core::{
    ids::AccountId,
    routes::{ApiError, Nothing},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AdminCode, PlatformDraft, PlatformEntry, editable, error::Result, routes::Context};

#[derive(Serialize, JsonSchema)]
pub(super) struct Platforms {
    platforms: Vec<PlatformEntry>,
    /// Whether OneBot's port is open.
    onebot: bool,
    /// One for each platform that has no admin. They are withheld while `system_tools` has a table.
    admin_codes: Vec<AdminCode>,
}

pub(super) async fn list(context: Context, _: Nothing, _: Nothing) -> Result<Json<Platforms>> {
    let operator = &context.shared.parts.operator;
    let admin_codes = match editable::admins_reach_machine(&operator.settings()) {
        true => Vec::new(),
        false => operator.admin_codes().map_err(ApiError::rejected)?,
    };
    Ok(Json(Platforms { platforms: operator.platforms(), onebot: operator.gateway().is_some(), admin_codes }))
}

pub(super) async fn save(context: Context, _: Nothing, draft: PlatformDraft) -> Result<NoContent> {
    let operator = &context.shared.parts.operator;
    // Whoever runs a platform's server can speak as any of its admins.
    if editable::admins_reach_machine(&operator.settings()) {
        return Err(ApiError::forbidden("while liao.toml has [plugins.system_tools], set platforms up in that file"));
    }
    operator.save_platform(draft).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct OfAccount {
    account: AccountId,
}

pub(super) async fn remove(context: Context, path: OfAccount, _: Nothing) -> Result<NoContent> {
    context.shared.parts.operator.remove_platform(&path.account).await.map_err(ApiError::rejected)?;
    Ok(NoContent)
}
