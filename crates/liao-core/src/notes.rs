//! The port through which the operator reaches a chat's notes.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ChatId, Seq, StoreError, UserId};

/// The signature under which the `memory` plugin registers its [`NotesService`].
pub const NOTES: &str = "memory:service:notes";

/// The type of the service [`NOTES`].
pub type NotesService = Arc<dyn Notes>;

/// Something that the bot keeps in mind in one chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeptNote {
    /// Its name within the chat: a few letters and digits.
    pub id: String,
    /// The person that it is about, or none for the chat itself.
    pub about: Option<UserId>,
    /// What it says.
    pub text: String,
    /// Who wrote the message that it came from.
    pub author: UserId,
    /// That message's position in the log.
    pub source: Seq,
    /// When it was made.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

/// Why a note was not changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum NoteError {
    /// The chat has no note of that id.
    #[error("there is no such note")]
    Unknown,
    /// The text is empty or too long.
    #[error("a note has 1 to {0} characters")]
    Length(usize),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// The notes of each chat. It checks no rights, so it is for the operator only.
#[async_trait]
pub trait Notes: Send + Sync {
    /// A chat's notes, oldest first.
    async fn list(&self, chat: &ChatId) -> Result<Vec<KeptNote>, StoreError>;

    /// Replaces a note's text, and returns the note.
    async fn edit(&self, chat: &ChatId, id: &str, text: &str) -> Result<KeptNote, NoteError>;

    /// Erases a note.
    async fn delete(&self, chat: &ChatId, id: &str) -> Result<(), NoteError>;
}
