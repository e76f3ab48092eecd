//! One task that wakes an account's chats on time, so that a waiting chat needs none.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use jiff::Timestamp;
use liao_core::ChatId;
use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::account::Account;

/// The wall clock can jump, and a machine can sleep, so it is looked at again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Alarm {
    Session,
    Timers,
}

#[derive(Default)]
pub struct Alarms {
    table: Mutex<Table>,
    changed: Notify,
}

#[derive(Default)]
struct Table {
    by_time: BTreeSet<(Timestamp, ChatId, Alarm)>,
    by_chat: HashMap<(ChatId, Alarm), Timestamp>,
}

impl Alarms {
    /// Of two alarms of a kind the earlier is kept. Whoever it wakes sets the next.
    pub fn set(&self, chat: ChatId, alarm: Alarm, at: Timestamp) {
        let table = &mut *self.table.lock();
        let set_for = table.by_chat.entry((chat, alarm)).or_insert(at);
        table.by_time.remove(&(*set_for, chat, alarm));
        *set_for = at.min(*set_for);
        table.by_time.insert((*set_for, chat, alarm));
        self.changed.notify_one();
    }

    /// An alarm that is due, or else when the next one is.
    fn take_due(&self, now: Timestamp) -> Result<(ChatId, Alarm), Timestamp> {
        let table = &mut *self.table.lock();
        let &(at, chat, alarm) = table.by_time.first().ok_or(Timestamp::MAX)?;
        if at > now {
            return Err(at);
        }
        table.by_time.pop_first();
        table.by_chat.remove(&(chat, alarm));
        Ok((chat, alarm))
    }
}

impl Account {
    pub async fn ring_alarms(self: Arc<Self>) {
        let clock = self.runtime.clock;
        while !self.runtime.closing.is_cancelled() {
            if !self.id.is_local() {
                self.link.until_ready().await;
            }
            match self.alarms.take_due(clock.now()) {
                Ok((chat, Alarm::Session)) => self.wake(chat),
                Ok((chat, Alarm::Timers)) => self.fire_timers(chat),
                Err(next) => {
                    let _ = tokio::time::timeout(clock.until(next).min(LONGEST_SLEEP), self.alarms.changed.notified())
                        .await;
                }
            }
        }
    }
}
