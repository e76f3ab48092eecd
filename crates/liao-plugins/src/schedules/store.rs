//! Schedules as stored timers.

use std::sync::Arc;

use liao_core::{
    Timestamp, async_trait,
    bot::Timers,
    erasure::{Erased, Eraser, ErasureCause, Sources},
    ids::{ChatId, Seq, UserId},
    permissions::Authority,
    plugin::Timer,
    store::StoreError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::PLUGIN;
use crate::borrowed_words::BorrowedWords;

/// A reminder or a task that is yet to fire.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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

/// A timer's payload.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredSchedule {
    pub(super) creator: UserId,
    pub(super) text: String,
    pub(super) cron: Option<String>,
    /// For a task, the rights of the run that made it.
    pub(super) task: Option<Authority>,
    /// The position of the message that asked for it.
    #[serde(default)]
    pub(super) source: Option<Seq>,
    #[serde(flatten)]
    pub(super) borrowed: BorrowedWords,
}

impl StoredSchedule {
    /// The sources of whatever shows its text. Like the schedule, that does not expire with them.
    pub(super) fn sources(&self) -> Sources {
        Sources::messages(self.source).into_seen().and(&self.borrowed.sources())
    }
}

#[derive(Clone)]
pub(super) struct ScheduleStore {
    pub(super) timers: Arc<dyn Timers>,
}

/// Cancels the schedules of a person who is forgotten, and those that were made from erased words. None expires.
#[async_trait]
impl Eraser for ScheduleStore {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        if matches!(erased.cause, ErasureCause::Expired(_)) {
            return Ok(());
        }
        for timer in self.timers.list(&erased.chat).await? {
            if timer.plugin != PLUGIN {
                continue;
            }
            let StoredSchedule { creator, source, borrowed, .. } = StoredSchedule::deserialize(&timer.payload)?;
            let is_theirs = erased.person() == Some(&creator) && source.is_none_or(|seq| seq <= erased.until);
            if is_theirs || source.is_some_and(|seq| borrowed.are_taken_by(erased, seq)) {
                self.timers.cancel(&erased.chat, PLUGIN, &timer.name).await?;
            }
        }
        Ok(())
    }
}

impl ScheduleStore {
    /// A chat's schedules, soonest first.
    pub(super) async fn list(&self, chat: &ChatId) -> Result<Vec<Schedule>, StoreError> {
        let timers = self.timers.list(chat).await?;
        let schedule = |timer: Timer| {
            let StoredSchedule { creator, text, cron, task, .. } = serde_json::from_value(timer.payload)?;
            Ok(Schedule { id: timer.name, creator, text, task: task.is_some(), cron, due: timer.due })
        };
        timers.into_iter().filter(|timer| timer.plugin == PLUGIN).map(schedule).collect()
    }

    /// The sources of a list of the chat's schedules.
    pub(super) async fn sources(&self, chat: &ChatId) -> Result<Sources, StoreError> {
        let mut all = Sources::default();
        for timer in self.timers.list(chat).await?.into_iter().filter(|timer| timer.plugin == PLUGIN) {
            let stored = StoredSchedule::deserialize(&timer.payload)?;
            all = all.and(&stored.sources()).and(&Sources::people([stored.creator]));
        }
        Ok(all)
    }

    /// Replaces a schedule's text, its first time and cron pattern, or both, and says whether there was one of that
    /// id. A task then has only the rights that anyone has, since it is no longer what its creator asked for.
    pub(super) async fn change(
        &self,
        chat: &ChatId,
        id: &str,
        text: Option<String>,
        time: Option<(Timestamp, Option<String>)>,
    ) -> Result<bool, StoreError> {
        let mut timers = self.timers.list(chat).await?.into_iter();
        let Some(timer) = timers.find(|timer| timer.plugin == PLUGIN && timer.name == id) else {
            return Ok(false);
        };
        let stored = StoredSchedule::deserialize(&timer.payload)?;
        let (due, cron) = time.unwrap_or((timer.due, stored.cron));
        let task = stored.task.map(|_| Authority::anonymous());
        let stored = StoredSchedule { text: text.unwrap_or(stored.text), cron, task, ..stored };
        self.timers.set(Timer { due, payload: serde_json::to_value(stored)?, ..timer }).await?;
        Ok(true)
    }

    /// Cancels a schedule, and says whether there was one of that id.
    pub(super) async fn cancel(&self, chat: &ChatId, id: &str) -> Result<bool, StoreError> {
        let known = self.list(chat).await?.iter().any(|schedule| schedule.id == id);
        if known {
            self.timers.cancel(chat, PLUGIN, id).await?;
        }
        Ok(known)
    }
}
