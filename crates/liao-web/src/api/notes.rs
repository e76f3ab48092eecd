//! What the bot keeps in mind in a chat.

use axum::{Json, response::NoContent};
use liao_core::{
    ChatId, KeptNote, NOTES, NoteError, NotesService,
    routes::{ApiError, InChat, Name, Nothing},
};

use super::Rewording;
use crate::{error::Result, routes::Context};

fn refusal(error: NoteError) -> ApiError {
    {
        match error {
            NoteError::Unknown => ApiError::no_such("note"),
            NoteError::Length(_) => ApiError::bad(error),
            NoteError::Store(error) => error.into(),
        }
    }
}

pub(super) async fn list(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<KeptNote>>> {
    Ok(Json(context.service::<NotesService>(NOTES)?.list(&chat).await?))
}

pub(super) async fn edit(context: Context, path: InChat<Name>, body: Rewording) -> Result<Json<KeptNote>> {
    Ok(Json(context.service::<NotesService>(NOTES)?.edit(&path.chat, &path.id.0, &body.text.0).await.map_err(refusal)?))
}

pub(super) async fn delete(context: Context, path: InChat<Name>, _: Nothing) -> Result<NoContent> {
    context.service::<NotesService>(NOTES)?.delete(&path.chat, &path.id.0).await.map_err(refusal)?;
    Ok(NoContent)
}
