//! What a platform remembers of the latest events, within a bound.

use std::hash::Hash;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use crate::{
    ids::{ChatKey, MessageId},
    message::{Excerpt, Quote, Segment},
    platform::PlatformError,
};

/// A map that forgets the entry that was put longest ago.
pub struct Recent<Key, Value> {
    most: usize,
    entries: Mutex<LinkedHashMap<Key, Value>>,
}

impl<Key: Hash + Eq, Value: Clone> Recent<Key, Value> {
    /// An empty one, for `most` entries.
    pub fn new(most: usize) -> Self {
        Self { most, entries: Mutex::default() }
    }

    /// Sets an entry.
    pub fn put(&self, key: Key, value: Value) {
        let mut entries = self.entries.lock();
        entries.insert(key, value);
        if entries.len() > self.most {
            entries.pop_front();
        }
    }

    /// An entry, if it is still known.
    pub fn get(&self, key: &Key) -> Option<Value> {
        self.entries.lock().get(key).cloned()
    }

    /// Removes an entry.
    pub fn take(&self, key: &Key) -> Option<Value> {
        self.entries.lock().remove(key)
    }
}

/// The originals that came with the latest quotes, for [`Platform::message`](super::Platform::message). A platform
/// does not put them into the quote itself: only the engine knows whether their words have been erased.
pub struct QuotedMessages(Recent<(ChatKey, MessageId), Excerpt>);

impl Default for QuotedMessages {
    fn default() -> Self {
        Self(Recent::new(128))
    }
}

impl QuotedMessages {
    /// The segment for a quote of the message `id`.
    pub fn quote(&self, chat: &ChatKey, id: MessageId, original: Option<Excerpt>) -> Segment {
        if let Some(original) = original {
            self.0.put((chat.clone(), id.clone()), original);
        }
        Segment::Quote(Quote { id, original: None })
    }

    /// A message that was quoted lately.
    pub fn get(&self, chat: &ChatKey, id: &MessageId) -> Result<Excerpt, PlatformError> {
        self.0.get(&(chat.clone(), id.clone())).ok_or(PlatformError::Unsupported)
    }
}
