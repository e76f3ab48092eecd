//! Work in order for each chat, with no task and no memory for a chat that has none.

use std::collections::{HashMap, VecDeque, hash_map::Entry};

use liao_core::ids::ChatId;
use parking_lot::Mutex;

/// A chat has an entry exactly while a worker serves it.
pub struct Lanes<T>(Mutex<HashMap<ChatId, VecDeque<T>>>);

impl<T> Default for Lanes<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> Lanes<T> {
    /// Queues an item. True if the caller must start the chat's worker.
    #[must_use]
    pub fn push(&self, chat: &ChatId, item: T) -> bool {
        let mut lanes = self.0.lock();
        let entry = lanes.entry(chat.clone());
        let idle = matches!(entry, Entry::Vacant(_));
        entry.or_default().push_back(item);
        idle
    }

    /// The next items, at most as many as `most` says of the lane. When there are none, the worker must end.
    pub fn take(&self, chat: &ChatId, most: impl FnOnce(&VecDeque<T>) -> usize) -> Option<Vec<T>> {
        let mut lanes = self.0.lock();
        let lane = lanes.get_mut(chat)?;
        if lane.is_empty() {
            lanes.remove(chat);
            return None;
        }
        Some(lane.drain(..most(lane).min(lane.len())).collect())
    }

    /// How many items wait, if the chat has a worker.
    pub fn backlog(&self, chat: &ChatId) -> Option<usize> {
        self.0.lock().get(chat).map(VecDeque::len)
    }
}

impl Lanes<()> {
    /// Asks for one more round of work, however often it is called before that starts.
    #[must_use]
    pub fn request(&self, chat: &ChatId) -> bool {
        // Any number of unit items takes no memory, and `next_round` takes them all.
        self.push(chat, ())
    }

    pub fn next_round(&self, chat: &ChatId) -> bool {
        self.take(chat, VecDeque::len).is_some()
    }
}
