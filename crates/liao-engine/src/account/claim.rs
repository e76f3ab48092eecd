//! This node's right to serve an account. Every commit and every task of the account goes through it.

use std::sync::Arc;

use futures::future::BoxFuture;
use liao_core::{
    bot::BotEvent,
    ids::{AccountId, ChatId},
    store::{StoreError, Write},
};
use tokio_util::sync::CancellationToken;

use crate::services::Services;

pub struct Claim {
    pub account: AccountId,
    pub services: Arc<Services>,
    /// Cancelled when the claim ends, which ends all of the account's work.
    pub ended: CancellationToken,
}

impl Claim {
    pub fn new(account: AccountId, services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self { account, ended: services.halted.child_token(), services })
    }

    /// Ends the claim because another node has taken the account over.
    pub fn lose(&self) {
        if self.ended.is_cancelled() {
            return;
        }
        tracing::warn!(account = %self.account, "another node now serves this account");
        self.ended.cancel();
        self.services.statuses.update(&self.account, |status| {
            status.connected = false;
            status.elsewhere = true;
        });
    }

    /// Runs `work` until it is done or the claim ends. A failure of the store is logged.
    pub fn spawn(&self, chat: &ChatId, work: impl Future<Output = Result<(), StoreError>> + Send + 'static) {
        // Each async layer around a future holds room for another copy of it, unless it is boxed.
        let work = Box::pin(work);
        let ended = self.ended.clone();
        let chat = chat.clone();
        self.services.tasks.spawn(async move {
            if let Some(Err(error)) = ended.run_until_cancelled(work).await {
                tracing::error!(%chat, "cannot write to the store: {error}");
            }
        });
    }

    /// Queues a commit under this claim. Awaiting it tells subscribers what changed.
    pub fn commit(self: &Arc<Self>, writes: Vec<Write>) -> BoxFuture<'static, Result<(), StoreError>> {
        if self.ended.is_cancelled() {
            return Box::pin(std::future::ready(Err(StoreError::Fenced)));
        }
        let is_followed = self.services.events.is_followed();
        let events: Vec<_> = writes.iter().filter(|_| is_followed).filter_map(event_of).collect();
        let committed = self.services.store.commit(Some(self.account.clone()), writes);
        let claim = self.clone();
        Box::pin(async move {
            let result = committed.await;
            match result {
                Ok(()) => events.into_iter().for_each(|event| claim.services.events.emit(event)),
                Err(StoreError::Fenced) => claim.lose(),
                Err(_) => {}
            }
            result
        })
    }
}

fn event_of(write: &Write) -> Option<BotEvent> {
    match write {
        Write::Log { message, .. } | Write::Revise(message) => Some(BotEvent::Message(message.clone())),
        Write::SetOutcome { chat, messages, outcome, .. } => {
            Some(BotEvent::Outcome { chat: chat.clone(), messages: messages.clone(), outcome: outcome.clone() })
        }
        Write::Trace(trace) => Some(BotEvent::Run(Arc::new((**trace).clone()))),
        _ => None,
    }
}
