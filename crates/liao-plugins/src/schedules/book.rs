//! Schedules as stored timers, and what they do when they fire.

use std::{sync::Arc, time::Duration};

use liao_core::{
    Authority, Bot, ChatId, Configurable, Erased, Eraser, ErasureCause, Fired, Note, NoteSource, Outgoing, Schedule,
    Schedules, Seq, StoreError, Timer, TimerHandler, UserId, async_trait,
};
use serde::{Deserialize, Serialize};

use super::{Scheduling, when};
use crate::local_time;

/// One that fires later than this says when it was due.
const LATE: Duration = Duration::from_secs(300);

/// A timer's payload.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) creator: UserId,
    pub(super) text: String,
    pub(super) cron: Option<String>,
    /// For a task, the rights of the run that made it.
    pub(super) task: Option<Authority>,
    /// The position of the message that asked for it.
    #[serde(default)]
    pub(super) source: Option<Seq>,
}

#[derive(Clone)]
pub(super) struct Book {
    pub(super) bot: Arc<Bot>,
}

/// Cancels the schedules of a person who is forgotten, and one whose request was taken back. None expires.
#[async_trait]
impl Eraser for Book {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        if matches!(erased.cause, ErasureCause::Expired(_)) {
            return Ok(());
        }
        for timer in self.bot.timers.list(&erased.chat).await? {
            if timer.plugin != Scheduling::NAME {
                continue;
            }
            let Order { creator, source, .. } = Order::deserialize(&timer.payload)?;
            let is_theirs = erased.person() == Some(&creator) && source.is_none_or(|seq| seq <= erased.until);
            if is_theirs || source.is_some_and(|seq| erased.removes(seq)) {
                self.bot.timers.cancel(&erased.chat, Scheduling::NAME, &timer.name).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Schedules for Book {
    async fn list(&self, chat: &ChatId) -> Result<Vec<Schedule>, StoreError> {
        let timers = self.bot.timers.list(chat).await?;
        let schedule = |timer: Timer| {
            let Order { creator, text, cron, task, .. } = serde_json::from_value(timer.payload)?;
            Ok(Schedule { id: timer.name, creator, text, task: task.is_some(), cron, due: timer.due })
        };
        timers.into_iter().filter(|timer| timer.plugin == Scheduling::NAME).map(schedule).collect()
    }

    async fn reword(&self, chat: &ChatId, id: &str, text: &str) -> Result<bool, StoreError> {
        let mut timers = self.bot.timers.list(chat).await?.into_iter();
        let Some(timer) = timers.find(|timer| timer.plugin == Scheduling::NAME && timer.name == id) else {
            return Ok(false);
        };
        let order = Order::deserialize(&timer.payload)?;
        let order = Order { text: text.into(), task: order.task.map(|_| Authority::anonymous()), ..order };
        self.bot.timers.set(Timer { payload: serde_json::to_value(order)?, ..timer }).await?;
        Ok(true)
    }

    async fn cancel(&self, chat: &ChatId, id: &str) -> Result<bool, StoreError> {
        let known = self.list(chat).await?.iter().any(|schedule| schedule.id == id);
        if known {
            self.bot.timers.cancel(chat, Scheduling::NAME, id).await?;
        }
        Ok(known)
    }
}

#[async_trait]
impl TimerHandler for Book {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<Fired> {
        let Order { creator, mut text, cron, task, .. } = Order::deserialize(&timer.payload)?;
        let (settings, clock) = (self.bot.settings(), self.bot.clock);
        // From now, so that all the times missed while the bot was down make one firing.
        let now = clock.now().max(timer.due).to_zoned_datetime(settings.time_zone.clone());
        let mut fired = Fired { again: cron.and_then(|cron| when::next(&cron, &now)), ..Fired::default() };
        if settings.limits.shut_out_by(&timer.chat, &creator, settings.is_admin(&creator)).is_some() {
            return Ok(fired);
        }
        if clock.since(timer.due) > LATE {
            let due = local_time::show(timer.due, &settings.time_zone);
            text += &settings.bot.language.pick(format!("（原定于 {due}）"), format!(" (was due {due})"));
        }
        match task {
            Some(authority) => {
                let text = format!("A task that {} scheduled is due. Do it now: {text}", creator.short());
                fired.wake = Some(Note { source: NoteSource::Plugin(Scheduling::NAME.into()), text, authority });
            }
            None => {
                let mentioned = timer.chat.key.is_group().then_some(creator);
                fired.send = Some(Outgoing::text(format!("⏰ {text}")).mentioning(mentioned));
            }
        }
        Ok(fired)
    }
}
