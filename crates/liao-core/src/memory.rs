//! The ports through which the operator reaches a chat's notes and schedules.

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

/// The signature under which the `schedules` plugin registers its [`SchedulesService`].
pub const SCHEDULES: &str = "schedules:service:schedules";

/// The type of the service [`SCHEDULES`].
pub type SchedulesService = Arc<dyn Schedules>;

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
    async fn list(&self, chat: ChatId) -> Result<Vec<KeptNote>, StoreError>;

    /// Replaces a note's text, and returns the note.
    async fn edit(&self, chat: ChatId, id: &str, text: &str) -> Result<KeptNote, NoteError>;

    /// Erases a note.
    async fn delete(&self, chat: ChatId, id: &str) -> Result<(), NoteError>;
}

/// A reminder or a task that is yet to fire.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Schedule {
    /// Its name within the chat: a few letters and digits.
    pub id: String,
    /// Who asked for it.
    pub creator: UserId,
    /// The reminder, or what the model is to do.
    pub text: String,
    /// Whether it wakes the model, rather than being sent as it is.
    pub task: bool,
    /// How it repeats, in the bot's time zone.
    pub cron: Option<String>,
    /// When it fires next.
    #[schemars(with = "String")]
    pub due: Timestamp,
}

/// The schedules of each chat. It checks no rights, so it is for the operator only.
#[async_trait]
pub trait Schedules: Send + Sync {
    /// A chat's schedules, soonest first.
    async fn list(&self, chat: ChatId) -> Result<Vec<Schedule>, StoreError>;

    /// Replaces a schedule's text, and says whether there was one of that id. A task then has only the rights that
    /// anyone has, since its words are no longer its creator's.
    async fn reword(&self, chat: ChatId, id: &str, text: &str) -> Result<bool, StoreError>;

    /// Cancels a schedule, and says whether there was one of that id.
    async fn cancel(&self, chat: ChatId, id: &str) -> Result<bool, StoreError>;
}
