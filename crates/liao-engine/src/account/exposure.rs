//! How far a chat's runs have read, and how one is made to let go.

use std::sync::atomic::{AtomicI64, Ordering};

use liao_core::ids::Seq;
use tokio::sync::Notify;

#[derive(Default)]
pub struct Exposure {
    newest: AtomicI64,
    interrupt: Notify,
}

impl Exposure {
    /// A run has been given the message at this position.
    pub fn note(&self, seq: Seq) {
        self.newest.fetch_max(seq.0, Ordering::Relaxed);
    }

    /// No run has been given a later message.
    pub fn newest(&self) -> Seq {
        Seq(self.newest.load(Ordering::Relaxed))
    }

    /// Has the run in flight, if there is one, step aside and leave its messages due.
    pub fn interrupt(&self) {
        self.interrupt.notify_waiters();
    }

    pub async fn interrupted(&self) {
        self.interrupt.notified().await;
    }
}
