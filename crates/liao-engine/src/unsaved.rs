//! Steps whose commits failed. Taking such a step again would repeat its model calls, so its commit is repeated instead.

use std::collections::HashMap;

use jiff::Timestamp;
use liao_core::{ChatId, OutboxItem, Write};
use parking_lot::Mutex;

#[derive(Clone)]
pub struct Step {
    pub writes: Vec<Write>,
    pub items: Vec<OutboxItem>,
    pub at: Timestamp,
}

#[derive(Default)]
pub struct Unsaved(Mutex<HashMap<ChatId, Step>>);

impl Unsaved {
    pub fn keep(&self, chat: ChatId, mut step: Step) {
        // The answer is worth more than its trace, which may be what the store cannot take.
        step.writes.retain(|write| !matches!(write, Write::Trace(_)));
        self.0.lock().insert(chat, step);
    }

    pub fn take(&self, chat: ChatId) -> Option<Step> {
        self.0.lock().remove(&chat)
    }
}
