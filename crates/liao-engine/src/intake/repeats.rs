//! Knows an event that a gateway delivers twice.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::message::{Message, Segment, describe};

/// On most platforms message ids come round again, so one counts as a repeat only this long.
const WINDOW: Duration = Duration::from_secs(600);
const MOST_REMEMBERED: usize = 4096;

/// What a message is known by.
#[derive(Clone, Copy)]
pub struct Fingerprint {
    identity: u64,
    text: u64,
    has_id: bool,
}

impl Fingerprint {
    /// Nothing for a program's message without an id, since that may well say the same thing twice in a second.
    pub fn of(message: &Message) -> Option<Self> {
        let mut hasher = DefaultHasher::new();
        (&message.chat, &message.id, &message.sender.id).hash(&mut hasher);
        if message.id.is_none() {
            if message.chat.account.is_local() {
                return None;
            }
            (message.at.as_second(), describe(&message.segments)).hash(&mut hasher);
        }
        let identity = hasher.finish();
        for segment in &message.segments {
            if let Segment::Text { text } = segment {
                text.hash(&mut hasher);
            }
        }
        Some(Self { identity, text: hasher.finish(), has_id: message.id.is_some() })
    }
}

/// By identity, the text of each message and when it was last seen.
#[derive(Default)]
pub struct Repeats(LinkedHashMap<u64, (u64, Timestamp)>);

impl Repeats {
    /// Whether the message has been seen. From now on it has. With `unique_ids`, neither its age nor its text matters.
    pub fn seen_before(&mut self, message: Fingerprint, now: Timestamp, unique_ids: bool) -> bool {
        let seen = self.0.insert(message.identity, (message.text, now));
        if self.0.len() > MOST_REMEMBERED {
            self.0.pop_front();
        }
        seen.is_some_and(|(text, seen)| (unique_ids && message.has_id) || (text == message.text && now < seen + WINDOW))
    }

    /// The message was not stored after all.
    pub fn forget(&mut self, message: Fingerprint) {
        self.0.remove(&message.identity);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_or_reworded_repeat_is_known_only_where_ids_are_unique() {
        let first = Fingerprint { identity: 1, text: 1, has_id: true };
        let start = Timestamp::UNIX_EPOCH;
        for unique_ids in [false, true] {
            for (again, at) in [(first, start + Duration::from_hours(6)), (Fingerprint { text: 2, ..first }, start)] {
                let mut repeats = Repeats::default();
                assert!(!repeats.seen_before(first, start, unique_ids));
                assert_eq!(repeats.seen_before(again, at, unique_ids), unique_ids);
                repeats.forget(again);
                assert!(!repeats.seen_before(again, at, unique_ids));
            }
        }
    }
}
