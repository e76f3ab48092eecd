//! Stored timers, which fire once across restarts.

use async_trait::async_trait;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{bot::Wakeup, erasure::Sources, ids::ChatId, message::Outgoing};

/// A stored timer. Chat, plugin and name identify it; setting it again replaces it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Timer {
    /// The chat that it belongs to.
    pub chat: ChatId,
    /// The plugin whose [`TimerHandler`] is called.
    pub plugin: String,
    /// Its name within that chat and plugin.
    pub name: String,
    /// When it fires.
    #[schemars(with = "String")]
    pub due: Timestamp,
    /// Whatever the plugin needs then.
    pub payload: Value,
}

/// What a timer does. All of it commits together with the timer's removal.
#[derive(Debug, Clone, Default)]
pub struct TimerEffects {
    /// A message to send, with no model involved.
    pub send: Option<Outgoing>,
    /// What wakes the model.
    pub wake: Option<Wakeup>,
    /// The messages whose words `send` and `wake` hold, so that they are erased with them.
    pub sources: Sources,
    /// When the timer fires again, if it does.
    pub again: Option<Timestamp>,
}

/// Decides what a plugin's timers do.
#[async_trait]
pub trait TimerHandler: Send + Sync + 'static {
    /// Called when `timer` is due and its account is connected. After an error it is called again later.
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects>;
}
