//! Where a session's steps are committed.

use std::sync::Arc;

use futures::FutureExt;
use liao_core::{ChatId, OutboxItem, Receipt, StoreError, Write};

use crate::{account::Account, chats::Slot, outbox::Committed, runtime::Runtime, unsaved::Step};

#[derive(Clone)]
pub enum Journal {
    /// The chat's own conversation.
    Chat { chat: ChatId, account: Arc<Account>, slot: Arc<Slot> },
    /// A conversation that lives in memory and posts nothing. Only what it costs and its trace are stored.
    Apart(Arc<Runtime>),
}

impl Journal {
    pub fn chat(chat: ChatId, account: Arc<Account>, slot: Arc<Slot>) -> Self {
        Self::Chat { chat, account, slot }
    }

    pub fn apart(runtime: Arc<Runtime>) -> Self {
        Self::Apart(runtime)
    }

    pub fn account(&self) -> Option<&Arc<Account>> {
        match self {
            Self::Chat { account, .. } => Some(account),
            Self::Apart(_) => None,
        }
    }

    pub fn slot(&self) -> Option<&Slot> {
        match self {
            Self::Chat { slot, .. } => Some(slot),
            Self::Apart(_) => None,
        }
    }

    pub async fn commit(&self, writes: Vec<Write>) -> Result<(), StoreError> {
        self.commit_and_send(writes, Vec::new()).0.await
    }

    pub fn commit_and_send(&self, mut writes: Vec<Write>, items: Vec<OutboxItem>) -> (Committed, Vec<Receipt>) {
        match self {
            Self::Chat { chat, account, .. } => {
                account.commit_step(*chat, Step { writes, items, at: account.runtime.clock.now() })
            }
            Self::Apart(runtime) => {
                writes.retain(|write| matches!(write, Write::Book(_) | Write::Spend { .. } | Write::Trace(_)));
                let committed = if writes.is_empty() {
                    std::future::ready(Ok(())).boxed()
                } else {
                    runtime.store.commit(None, writes)
                };
                (committed.shared(), Vec::new())
            }
        }
    }
}
