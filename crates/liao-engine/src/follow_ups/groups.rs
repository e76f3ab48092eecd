//! The latest lines of each of an account's groups, in memory.

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatId, ChatKey},
    message::{Message, Outgoing},
    settings::ChatSettings,
};
use parking_lot::Mutex;

use super::recent::{RecentLines, Route};

/// A group that has been still for this many seconds is forgotten.
const FORGET_AFTER: i64 = 1800;
/// So is the one that has been still longest, when more than this many talk. Each takes a few kilobytes.
const MOST_GROUPS: usize = 2000;

/// The group that spoke longest ago comes first.
#[derive(Default)]
pub struct GroupTalk(Mutex<LinkedHashMap<ChatKey, RecentLines>>);

impl GroupTalk {
    /// Takes in the end of the log, oldest first, so that a talk goes on across a restart.
    pub fn resume(&self, recent: &[Message]) {
        for message in recent.iter().filter(|message| message.chat.key.is_group()) {
            self.with_group(&message.chat, message.at, |lines| lines.add_logged(message));
        }
    }

    /// See [`RecentLines::hear`].
    pub fn hear(&self, message: &Message, options: &ChatSettings) -> Route {
        self.with_group(&message.chat, message.at, |lines| lines.hear(message, options))
    }

    pub fn add_own(&self, chat: &ChatId, message: &Outgoing, at: Timestamp) {
        if chat.key.is_group() {
            self.with_group(chat, at, |lines| lines.add_own(&chat.account, message, at));
        }
    }

    /// See [`RecentLines::resolve_quote`].
    pub fn resolve_quote(&self, message: &Message) {
        if let Some(lines) = self.0.lock().get_mut(&message.chat.key).filter(|_| message.quote().is_some()) {
            lines.resolve_quote(message);
        }
    }

    fn with_group<T>(&self, chat: &ChatId, now: Timestamp, change: impl FnOnce(&mut RecentLines) -> T) -> T {
        let groups = &mut *self.0.lock();
        while groups.front().is_some_and(|(_, lines)| now.as_second() - lines.last_second() > FORGET_AFTER) {
            groups.pop_front();
        }
        if groups.len() >= MOST_GROUPS && !groups.contains_key(&chat.key) {
            groups.pop_front();
        }
        // An entry that exists moves to the back.
        change(groups.entry(chat.key.clone()).or_insert_with(RecentLines::default))
    }
}
