//! Knows which chats have unread talk, and when to read it. It is all in memory, so a line costs no query.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    async_trait,
    ids::ChatId,
    message::Message,
    pipeline::{MessageHook, Verdict},
};
use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use super::stretch::{MOST_LINES, is_for_the_bots_ears};

/// A chat beyond this many is read after a later line.
const MOST_CHATS: usize = 10_000;
/// Talk without a lull is read once it has gone on for as long as this many lulls.
const LONGEST_TALK: u32 = 15;

struct Unread {
    first: Instant,
    last: Instant,
    lines: usize,
    /// When to come back to a chat whose reading is unfinished, whatever is said meanwhile.
    again: Option<Instant>,
    /// How many readings in a row have failed.
    failures: u32,
}

impl Unread {
    fn new(now: Instant) -> Self {
        Self { first: now, last: now, lines: 0, again: None, failures: 0 }
    }

    fn due(&self, lull: Duration) -> Instant {
        match self.again {
            Some(again) => again,
            None if self.lines >= MOST_LINES => self.first,
            None => (self.last + lull).min(self.first + lull * LONGEST_TALK),
        }
    }
}

/// Clones share what they know.
#[derive(Clone)]
pub(super) struct Lulls {
    lull: Duration,
    chats: Arc<Mutex<HashMap<ChatId, Unread>>>,
    stretch_full: Arc<Notify>,
}

impl Lulls {
    pub(super) fn new(lull: Duration) -> Self {
        Self { lull, chats: Arc::default(), stretch_full: Arc::default() }
    }

    /// Takes the chat that has been due longest, with its failures so far. If none is due, it waits for up to a lull.
    pub(super) async fn next_due(&self) -> Option<(ChatId, u32)> {
        let now = Instant::now();
        let wake_at = {
            let mut chats = self.chats.lock();
            match chats.iter().map(|(chat, unread)| (unread.due(self.lull), chat)).min() {
                Some((due, chat)) if due <= now => {
                    let chat = chat.clone();
                    return chats.remove(&chat).map(|unread| (chat, unread.failures));
                }
                // A line that comes meanwhile is not due sooner than this.
                next => next.map_or(now + self.lull, |(due, _)| due.min(now + self.lull)),
            }
        };
        let _ = tokio::time::timeout_at(wake_at, self.stretch_full.notified()).await;
        None
    }

    pub(super) fn put_back(&self, chat: ChatId, delay: Duration, failures: u32) {
        let now = Instant::now();
        self.chats.lock().insert(chat, Unread { again: Some(now + delay), failures, ..Unread::new(now) });
    }

    /// Makes chats due that may have unread talk, unless they are talking now.
    pub(super) fn expect_talk_in(&self, found: Vec<ChatId>) {
        let now = Instant::now();
        let mut chats = self.chats.lock();
        for chat in found {
            chats.entry(chat).or_insert(Unread { again: Some(now), ..Unread::new(now) });
        }
    }
}

#[async_trait]
impl MessageHook for Lulls {
    fn wants(&self, _: &Message) -> bool {
        false
    }

    async fn run(&self, _: &mut Message) -> anyhow::Result<Verdict> {
        Ok(Verdict::Pass)
    }

    fn logged(&self, message: &Message) {
        if !is_for_the_bots_ears(message) {
            return;
        }
        let now = Instant::now();
        let mut chats = self.chats.lock();
        if chats.len() >= MOST_CHATS && !chats.contains_key(&message.chat) {
            return;
        }
        let unread = chats.entry(message.chat.clone()).or_insert_with(|| Unread::new(now));
        unread.last = now;
        unread.lines += 1;
        if unread.lines == MOST_LINES {
            self.stretch_full.notify_one();
        }
    }
}
