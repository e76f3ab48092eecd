//! What is asked of a chat, in the form in which it waits in the store for whichever node serves the chat.

use std::time::Duration;

use liao_core::{
    bot::{Control, PinnedText, Wakeup},
    erasure::Erased,
    ids::{ChatId, Seq},
    message::Outgoing,
    plugin::{OWN_PLUGIN, Timer},
    store::{StoreError, Write},
};
use serde::{Deserialize, Serialize};

use crate::erasure::Unfinished;

/// It is stored as a timer of liao's own.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Send(Outgoing),
    /// A plugin's reply to the message at this position, which a rate limit has put off.
    Reply(Outgoing, Seq),
    Wake(Wakeup),
    Order(Order),
}

/// A request that changes the chat's state, and so must wait its turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// With the position at which it was given; what came later is not its concern.
    Control(Control, Seq),
    #[serde(rename = "remind")]
    Pin(String, Option<PinnedText>),
    Erase(Box<Erased>),
    /// What is left of an erasure after some erasers failed.
    FinishErasing(Box<Unfinished>),
}

impl Request {
    pub fn of(timer: &Timer) -> Option<Self> {
        Some(timer).filter(|timer| timer.plugin == OWN_PLUGIN).and_then(|timer| Self::deserialize(&timer.payload).ok())
    }

    /// A timer that is due at once, named after the position `seq`.
    pub fn as_timer(&self, chat: &ChatId, seq: Seq) -> Result<Timer, StoreError> {
        // Requests are done in the order of their due times, which must not lie ahead.
        let due = seq.issued_at() - Duration::from_secs(60);
        let payload = serde_json::to_value(self)?;
        Ok(Timer { chat: chat.clone(), plugin: OWN_PLUGIN.into(), name: seq.to_string(), due, payload })
    }
}

pub fn delete_timer(timer: &Timer) -> Write {
    Write::DeleteTimer { chat: timer.chat.clone(), plugin: timer.plugin.clone(), name: timer.name.clone() }
}
