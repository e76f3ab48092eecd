//! Things to do in a chat, left in the store for whichever node serves it.

use std::time::Duration;

use liao_core::{ChatId, Note, OWN_PLUGIN, Outgoing, StoreError, Timer, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{orders::Order, runtime::Runtime};

/// It is stored as a timer.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Send(Outgoing),
    Wake(Note),
    Order(Order),
}

impl Errand {
    pub fn of(timer: &Timer) -> Option<Self> {
        Self::deserialize(&timer.payload).ok().filter(|_| timer.plugin == OWN_PLUGIN)
    }
}

impl Runtime {
    pub async fn leave_errand(&self, chat: ChatId, errand: &Errand) -> Result<(), StoreError> {
        self.set_timer(self.errand_timer(chat, errand)?).await
    }

    pub async fn leave_errand_for(&self, chat: ChatId, errand: &Errand, due: Timestamp) -> Result<(), StoreError> {
        self.set_timer(Timer { due, ..self.errand_timer(chat, errand)? }).await
    }

    pub fn errand_timer(&self, chat: ChatId, errand: &Errand) -> Result<Timer, StoreError> {
        let seq = self.next_seq();
        // Errands are done in the order of their due times, which must not lie ahead.
        let due = seq.issued_at() - Duration::from_secs(60);
        let payload = serde_json::to_value(errand)?;
        Ok(Timer { chat, plugin: OWN_PLUGIN.into(), name: seq.to_string(), due, payload })
    }
}
