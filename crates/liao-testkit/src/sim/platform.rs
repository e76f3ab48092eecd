//! A platform that records what is sent.

use std::{collections::VecDeque, time::Duration};

use async_trait::async_trait;
use liao_core::{ChatKey, MessageId, Outgoing, Platform, PlatformError};
use parking_lot::Mutex;
use tokio::time::Instant;

/// A message that went on the wire and was not refused.
#[derive(Debug, Clone)]
pub struct Posted {
    /// Where to.
    pub chat: ChatKey,
    /// The id that it got.
    pub id: MessageId,
    /// The message.
    pub message: Outgoing,
    /// When.
    pub at: Instant,
}

impl Posted {
    /// Its texts, joined.
    pub fn text(&self) -> String {
        self.message.texts().collect()
    }
}

/// Records sends, and can fail or delay them.
#[derive(Default)]
pub struct RecordingPlatform(Mutex<State>);

#[derive(Default)]
struct State {
    posted: Vec<Posted>,
    failures: VecDeque<PlatformError>,
    confirmation_delay: Duration,
}

impl RecordingPlatform {
    /// All that was sent.
    pub fn posted(&self) -> Vec<Posted> {
        self.0.lock().posted.clone()
    }

    /// Fails the next send. One that is `Unconfirmed` is delivered all the same.
    pub fn fail_next(&self, error: PlatformError) {
        self.0.lock().failures.push_back(error);
    }

    /// Confirms each send only this long after it was delivered.
    pub fn confirm_after(&self, delay: Duration) {
        self.0.lock().confirmation_delay = delay;
    }
}

#[async_trait]
impl Platform for RecordingPlatform {
    async fn send(&self, chat: ChatKey, message: &Outgoing) -> Result<Option<MessageId>, PlatformError> {
        let (result, delay) = {
            let mut state = self.0.lock();
            let (id, failure) = (MessageId(900_000 + state.posted.len() as i64), state.failures.pop_front());
            if matches!(failure, None | Some(PlatformError::Unconfirmed(_))) {
                state.posted.push(Posted { chat, id, message: message.clone(), at: Instant::now() });
            }
            (failure.map_or(Ok(Some(id)), Err), state.confirmation_delay)
        };
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        result
    }
}
