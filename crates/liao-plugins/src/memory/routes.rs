//! A chat's notes in the HTTP API.

use std::sync::Arc;

use liao_core::{
    ids::ChatId,
    routes::{ApiError, Audience, InChat, Name, Nothing, Rewording, Routes},
    services::ApiScope,
};

use super::note_store::{KeptNote, NoteError, NoteStore};

pub(super) fn routes(store: Arc<NoteStore>) -> Routes<Arc<NoteStore>> {
    Routes::in_chat("notes", store)
        .get("", Audience::Scope(ApiScope::Read), "What the bot keeps in mind", list)
        .put("/{id}", Audience::Operator, "Reword a note", edit)
        .delete("/{id}", Audience::Operator, "Erase a note", delete)
}

impl From<NoteError> for ApiError {
    fn from(error: NoteError) -> Self {
        match error {
            NoteError::Unknown => Self::no_such("note"),
            NoteError::Length(_) => Self::bad(error),
            NoteError::Store(error) => error.into(),
        }
    }
}

async fn list(store: Arc<NoteStore>, chat: ChatId, _: Nothing) -> Result<Vec<KeptNote>, ApiError> {
    Ok(store.list(&chat).await?)
}

async fn edit(store: Arc<NoteStore>, path: InChat<Name>, body: Rewording) -> Result<KeptNote, ApiError> {
    Ok(store.edit(&path.chat, &path.id.0, &body.text.0).await?)
}

async fn delete(store: Arc<NoteStore>, path: InChat<Name>, _: Nothing) -> Result<(), ApiError> {
    Ok(store.delete(&path.chat, &path.id.0).await?)
}
