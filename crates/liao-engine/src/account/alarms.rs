//! When each of an account's chats needs a look, so that a waiting chat needs no task. Setting an alarm is also how a
//! lower layer wakes the scheduler or the timers.

use std::{
    collections::{BTreeSet, HashMap},
    time::Duration,
};

use jiff::Timestamp;
use liao_core::{bot::Clock, ids::ChatId};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// The wall clock can jump, and a machine can sleep, so it is looked at again this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Alarm {
    Session,
    Timers,
}

pub struct Alarms {
    clock: Clock,
    table: Mutex<Table>,
    changed: Notify,
}

#[derive(Default)]
struct Table {
    by_time: BTreeSet<(Timestamp, ChatId, Alarm)>,
    by_chat: HashMap<(ChatId, Alarm), Timestamp>,
}

impl Alarms {
    pub fn new(clock: Clock) -> Self {
        Self { clock, table: Mutex::default(), changed: Notify::new() }
    }

    /// Of two alarms of a kind the earlier is kept. Whoever it wakes sets the next.
    pub fn set(&self, chat: &ChatId, alarm: Alarm, at: Timestamp) {
        let table = &mut *self.table.lock();
        let set_for = table.by_chat.entry((chat.clone(), alarm)).or_insert(at);
        table.by_time.remove(&(*set_for, chat.clone(), alarm));
        *set_for = at.min(*set_for);
        table.by_time.insert((*set_for, chat.clone(), alarm));
        self.changed.notify_one();
    }

    pub fn set_after(&self, chat: &ChatId, alarm: Alarm, delay: Duration) {
        self.set(chat, alarm, self.clock.after(delay));
    }

    /// The threads of a group that have such an alarm.
    pub fn threads_of(&self, group: &ChatId, alarm: Alarm) -> Vec<ChatId> {
        let is_in_group = |chat: &ChatId| chat.key.thread().is_some() && chat.key.without_thread() == group.key;
        let table = self.table.lock();
        let set = table.by_chat.keys().filter(|(chat, kind)| *kind == alarm && is_in_group(chat));
        set.map(|(chat, _)| chat.clone()).collect()
    }

    /// Has the chat's session take a step soon.
    pub fn wake(&self, chat: &ChatId) {
        self.set(chat, Alarm::Session, self.clock.now());
    }

    /// An alarm that is due. If none is, this waits until one may be, and gives nothing.
    pub async fn take_due(&self) -> Option<(ChatId, Alarm)> {
        let next = {
            let table = &mut *self.table.lock();
            let next = table.by_time.first().map_or(Timestamp::MAX, |(at, ..)| *at);
            if next <= self.clock.now() {
                let (_, chat, alarm) = table.by_time.pop_first()?;
                return table.by_chat.remove_entry(&(chat, alarm)).map(|(due, _)| due);
            }
            next
        };
        // Either way it is time to look again.
        let _ = tokio::time::timeout(self.clock.until(next).min(LONGEST_SLEEP), self.changed.notified()).await;
        None
    }
}
