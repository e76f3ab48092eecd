//! The collection in the HTTP API.

use std::{cmp::Reverse, sync::Arc};

use liao_core::{
    routes::{ApiError, Audience, Nothing, Routes},
    services::ApiScope,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::collection::{Collection, Sticker};

pub(super) fn routes(collection: Arc<Collection>) -> Routes<Arc<Collection>> {
    Routes::of_plugin("stickers", collection)
        .get("", Audience::Scope(ApiScope::Read), "The stickers of all chats, newest first", list)
        .delete("/{id}", Audience::Operator, "Remove a sticker", delete)
}

/// A sticker in the collection.
#[derive(Serialize, JsonSchema)]
struct ListedSticker {
    /// Its name in the collection. Several chats can each have a sticker of the same `hash`.
    id: String,
    #[serde(flatten)]
    sticker: Sticker,
}

#[derive(Deserialize, JsonSchema)]
struct StickerPath {
    id: String,
}

async fn list(collection: Arc<Collection>, _: Nothing, _: Nothing) -> Result<Vec<ListedSticker>, ApiError> {
    let mut stickers = collection.all().await?;
    stickers.sort_by_key(|sticker| Reverse(sticker.added));
    Ok(stickers.into_iter().map(|sticker| ListedSticker { id: sticker.key(), sticker }).collect())
}

async fn delete(collection: Arc<Collection>, path: StickerPath, _: Nothing) -> Result<(), ApiError> {
    let removed = collection.remove(|sticker| sticker.key() == path.id).await.map_err(ApiError::rejected)?;
    if removed.is_empty() { Err(ApiError::no_such("sticker")) } else { Ok(()) }
}
