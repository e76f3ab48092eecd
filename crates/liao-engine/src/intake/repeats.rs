//! Knows an event that a gateway delivers twice.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::message::{Message, Segment, describe};

/// Message ids come round again, so one counts as a repeat only this long.
const WINDOW: Duration = Duration::from_secs(600);
const MOST_REMEMBERED: usize = 4096;

#[derive(Default)]
pub struct Repeats(LinkedHashMap<u64, Timestamp>);

impl Repeats {
    /// Whether the message has been seen lately. From now on it has.
    pub fn seen_before(&mut self, message: &Message, now: Timestamp) -> bool {
        let mut hasher = DefaultHasher::new();
        (&message.chat, &message.id, &message.sender.id).hash(&mut hasher);
        for segment in &message.segments {
            if let Segment::Text { text } = segment {
                text.hash(&mut hasher);
            }
        }
        if message.id.is_none() {
            // A program may well say the same thing twice in a second.
            if message.chat.account.is_local() {
                return false;
            }
            (message.at.as_second(), describe(&message.segments)).hash(&mut hasher);
        }
        let seen = self.0.insert(hasher.finish(), now);
        if self.0.len() > MOST_REMEMBERED {
            self.0.pop_front();
        }
        seen.is_some_and(|seen| now < seen + WINDOW)
    }
}
