//! Plugins and their key-value stores.

use axum::{Json, response::NoContent};
use liao_core::{
    plugin::{Kv, PluginStatus, RESERVED_PLUGINS},
    routes::{ApiError, Count, Name, Nothing},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{error::Result, routes::Context};

pub(super) async fn list(context: Context, _: Nothing, _: Nothing) -> Result<Json<Vec<PluginStatus>>> {
    let worded = |status: PluginStatus| PluginStatus {
        problem: status.problem.as_deref().map(|problem| context.translate(problem)),
        ..status
    };
    Ok(Json(context.shared.parts.plugins.statuses().into_iter().map(worded).collect()))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Owner {
    plugin: Name,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Slot {
    plugin: Name,
    key: Name,
}

fn store_of(context: &Context, plugin: &Name) -> Result<Kv> {
    match &context.caller.plugin {
        Some(own) if *own != plugin.0 => Err(ApiError::forbidden(format!("`{own}` reaches only its own values"))),
        _ => Ok(Kv::new(context.shared.parts.store.clone(), &plugin.0)),
    }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Range {
    /// Only keys that start with this.
    prefix: Option<Name>,
    #[serde(default)]
    limit: Count<100, 10_000>,
}

/// A value under its key.
#[derive(Serialize, JsonSchema)]
pub(super) struct KeyValue {
    key: String,
    value: Value,
}

pub(super) async fn values(context: Context, path: Owner, range: Range) -> Result<Json<Vec<KeyValue>>> {
    let prefix = range.prefix.map(|prefix| prefix.0).unwrap_or_default();
    let entries = store_of(&context, &path.plugin)?.list(&prefix, range.limit.0).await?;
    Ok(Json(entries.into_iter().map(|(key, value)| KeyValue { key, value }).collect()))
}

pub(super) async fn value(context: Context, path: Slot, _: Nothing) -> Result<Json<Value>> {
    store_of(&context, &path.plugin)?.get(&path.key.0).await?.map(Json).ok_or_else(|| ApiError::no_such("key"))
}

pub(super) async fn set_value(context: Context, path: Slot, value: Value) -> Result<NoContent> {
    // liao's own parts trust the shape of what they stored, which can include the rights of whoever caused it.
    let is_built_in = |name| {
        RESERVED_PLUGINS.contains(&name)
            || context.shared.parts.operator.settings().plugins.iter().any(|plugin| plugin.name == name)
    };
    if context.caller.plugin.is_none() && is_built_in(path.plugin.0.as_str()) {
        return Err(ApiError::forbidden("the values of a built-in plugin can be read and removed, not set"));
    }
    store_of(&context, &path.plugin)?.put(&path.key.0, &value).await?;
    Ok(NoContent)
}

pub(super) async fn delete_value(context: Context, path: Slot, _: Nothing) -> Result<NoContent> {
    store_of(&context, &path.plugin)?.delete(&path.key.0).await?;
    Ok(NoContent)
}
