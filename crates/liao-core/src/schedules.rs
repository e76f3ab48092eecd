//! The port through which the operator reaches a chat's schedules.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;

use crate::{ChatId, StoreError, UserId};

/// The signature under which the `schedules` plugin registers its [`SchedulesService`].
pub const SCHEDULES: &str = "schedules:service:schedules";

/// The type of the service [`SCHEDULES`].
pub type SchedulesService = Arc<dyn Schedules>;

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
    async fn list(&self, chat: &ChatId) -> Result<Vec<Schedule>, StoreError>;

    /// Replaces a schedule's text, and says whether there was one of that id. A task then has only the rights that
    /// anyone has, since its words are no longer its creator's.
    async fn reword(&self, chat: &ChatId, id: &str, text: &str) -> Result<bool, StoreError>;

    /// Cancels a schedule, and says whether there was one of that id.
    async fn cancel(&self, chat: &ChatId, id: &str) -> Result<bool, StoreError>;
}
