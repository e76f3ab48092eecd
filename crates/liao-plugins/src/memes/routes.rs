//! The collection in the HTTP API.

use std::{cmp::Reverse, sync::Arc};

use liao_core::{
    routes::{ApiError, Audience, Nothing, Routes, StatusCode, Text},
    services::ApiScope,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    collection::{Collection, Edit},
    sticker::{DESCRIPTION_CHARS, MOST_TAGS, Sticker, TAG_CHARS, clean_description, clean_tags},
};

pub(super) fn routes(collection: Arc<Collection>) -> Routes<Arc<Collection>> {
    Routes::of_plugin("stickers", collection)
        .get("", Audience::Scope(ApiScope::Read), "The stickers of all chats, newest first", list)
        .patch("/{id}", Audience::Operator, "Reword or share a sticker", edit)
        .delete("/{id}", Audience::Operator, "Remove a sticker's picture from every chat, for good", delete)
}

/// A sticker in the collection.
#[derive(Serialize, JsonSchema)]
struct ListedSticker {
    /// Its name in the collection, which changes with `shared`. Several chats can each have a sticker of the same `hash`.
    id: String,
    #[serde(flatten)]
    sticker: Sticker,
}

impl From<Sticker> for ListedSticker {
    fn from(sticker: Sticker) -> Self {
        Self { id: sticker.key(), sticker }
    }
}

#[derive(Deserialize, JsonSchema)]
struct StickerPath {
    id: String,
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct StickerChange {
    /// What it shows.
    description: Option<Text<DESCRIPTION_CHARS>>,
    /// Words to find it by.
    #[schemars(length(max = MOST_TAGS))]
    tags: Option<Vec<Text<TAG_CHARS>>>,
    /// Whether other chats may use it.
    shared: Option<bool>,
}

async fn list(collection: Arc<Collection>, _: Nothing, _: Nothing) -> Result<Vec<ListedSticker>, ApiError> {
    let mut stickers = collection.all().await?;
    stickers.sort_by_key(|sticker| Reverse(sticker.added));
    Ok(stickers.into_iter().map(ListedSticker::from).collect())
}

async fn edit(
    collection: Arc<Collection>,
    path: StickerPath,
    change: StickerChange,
) -> Result<ListedSticker, ApiError> {
    let description = change.description.map(|text| clean_description(&text.0));
    if description.as_ref().is_some_and(String::is_empty) {
        return Err(ApiError::bad("`description` must have more than brackets"));
    }
    let tags: Option<Vec<_>> = change.tags.map(|tags| tags.into_iter().map(|tag| tag.0).collect());
    if tags.as_ref().is_some_and(|tags| tags.len() > MOST_TAGS) {
        return Err(ApiError::bad(format!("a sticker has at most {MOST_TAGS} `tags`")));
    }
    let apply = |sticker: &mut Sticker| {
        if let Some(description) = description {
            sticker.description = description;
        }
        if let Some(tags) = tags {
            sticker.tags = clean_tags(&tags);
        }
        sticker.shared = change.shared.unwrap_or(sticker.shared);
    };
    match collection.edit(&path.id, apply).await? {
        Edit::Done(sticker) => Ok((*sticker).into()),
        Edit::NoSuchSticker => Err(ApiError::no_such("sticker")),
        Edit::Duplicate => Err(ApiError::new(StatusCode::CONFLICT, "another sticker of this picture is there already")),
    }
}

async fn delete(collection: Arc<Collection>, path: StickerPath, _: Nothing) -> Result<(), ApiError> {
    let sticker = collection.all().await?.into_iter().find(|sticker| sticker.key() == path.id);
    collection.bar(&sticker.ok_or_else(|| ApiError::no_such("sticker"))?.hash).await.map_err(ApiError::rejected)
}
