//! Lets a run have the last word on its messages, at the moment when the first of them would go out.

use std::{collections::HashMap, sync::Arc};

use liao_core::{
    ids::{ChatId, Seq},
    store::OutboxItem,
};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Send,
    Withdraw,
}

struct Held {
    run: Seq,
    due: Notify,
    verdict: watch::Sender<Option<Verdict>>,
}

/// A chat has one run at a time, and so at most one hold.
#[derive(Default)]
pub struct Holds(Mutex<HashMap<ChatId, Arc<Held>>>);

/// Keeps a run's messages back until it decides. Dropping it lets those go that are still queued.
pub struct Hold<'a> {
    holds: &'a Holds,
    chat: &'a ChatId,
    held: Arc<Held>,
}

impl Holds {
    pub fn hold<'a>(&'a self, chat: &'a ChatId, run: Seq) -> Hold<'a> {
        let held = Arc::new(Held { run, due: Notify::new(), verdict: watch::Sender::new(None) });
        self.0.lock().insert(chat.clone(), held.clone());
        Hold { holds: self, chat, held }
    }

    pub fn is_held(&self, item: &OutboxItem) -> bool {
        self.of(item).is_some()
    }

    pub fn is_withdrawn(&self, item: &OutboxItem) -> bool {
        self.of(item).is_some_and(|held| *held.verdict.borrow() == Some(Verdict::Withdraw))
    }

    /// Tells the message's run, if that holds it, that it is about to go out, and waits for the verdict.
    pub async fn ask(&self, item: &OutboxItem) {
        let Some(held) = self.of(item) else { return };
        held.due.notify_one();
        // The sender lives as long as `held`, so the wait cannot fail.
        let _ = held.verdict.subscribe().wait_for(Option::is_some).await;
    }

    fn of(&self, item: &OutboxItem) -> Option<Arc<Held>> {
        self.0.lock().get(&item.chat).filter(|held| item.run == Some(held.run)).cloned()
    }
}

impl Hold<'_> {
    /// Resolves when the first message has been typed and has its turn.
    pub async fn until_due(&self) {
        self.held.due.notified().await;
    }

    pub fn decide(&self, verdict: Verdict) {
        self.held.verdict.send_replace(Some(verdict));
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.holds.0.lock().remove(self.chat);
        self.decide(Verdict::Send);
    }
}
