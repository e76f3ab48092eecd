//! Steps whose commits failed. Taking such a step again would repeat its model calls, so its commit is repeated instead.

use std::{collections::HashMap, sync::Arc};

use futures::{FutureExt, TryFutureExt};
use jiff::Timestamp;
use liao_core::{
    bot::Receipt,
    ids::ChatId,
    store::{OutboxItem, StoreError, Write},
};
use parking_lot::Mutex;

use super::queue::{Committed, Outbox};
use crate::services::Services;

struct Step {
    writes: Vec<Write>,
    items: Vec<OutboxItem>,
    at: Timestamp,
}

pub struct UnsavedSteps {
    services: Arc<Services>,
    outbox: Arc<Outbox>,
    steps: Mutex<HashMap<ChatId, Step>>,
}

impl UnsavedSteps {
    pub fn new(services: Arc<Services>, outbox: Arc<Outbox>) -> Self {
        Self { services, outbox, steps: Mutex::default() }
    }

    /// Commits a session's step, and keeps it for another try if that fails.
    pub fn commit(
        self: &Arc<Self>,
        chat: &ChatId,
        writes: Vec<Write>,
        items: Vec<OutboxItem>,
    ) -> (Committed, Vec<Receipt>) {
        // The answer is worth more than its trace, which may be what the store cannot take.
        let kept = writes.iter().filter(|write| !matches!(write, Write::Trace(_))).cloned().collect();
        let step = Step { writes: kept, items: items.clone(), at: self.services.clock.now() };
        let (committed, receipts) = self.outbox.commit_and_send(writes, items);
        let unsaved = self.clone();
        let chat = chat.clone();
        let committed = committed.inspect_err(move |_| drop(unsaved.steps.lock().insert(chat, step)));
        (committed.boxed().shared(), receipts)
    }

    /// Commits the chat's step whose commit failed, if there is one. Until that works, the chat can take no other.
    pub async fn save(&self, chat: &ChatId) -> Result<(), StoreError> {
        // Once its messages are too old to answer, letting it go costs no further call.
        let is_recent = |step: &Step| !self.services.settings().limits.is_too_old(self.services.clock.since(step.at));
        let Some(step) = self.steps.lock().remove(chat).filter(is_recent) else { return Ok(()) };
        let (committed, _) = self.outbox.commit_and_send(step.writes.clone(), step.items.clone());
        committed.await.inspect_err(|_| drop(self.steps.lock().insert(chat.clone(), step)))
    }
}
