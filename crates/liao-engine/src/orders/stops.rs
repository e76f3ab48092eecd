//! Tells those who work for a chat that it was stopped.

use std::collections::HashMap;

use futures::future::BoxFuture;
use liao_core::ids::ChatId;
use parking_lot::Mutex;
use tokio::sync::watch;

/// Dropping a chat's sender is the news, so none can be missed.
#[derive(Default)]
pub struct Stops(Mutex<HashMap<ChatId, watch::Sender<()>>>);

impl Stops {
    pub fn next(&self, chat: &ChatId) -> BoxFuture<'static, ()> {
        let mut chats = self.0.lock();
        chats.retain(|_, sender| !sender.is_closed());
        let mut receiver = chats.entry(chat.clone()).or_default().subscribe();
        Box::pin(async move { drop(receiver.changed().await) })
    }

    pub fn announce(&self, chat: &ChatId) {
        self.0.lock().remove(chat);
    }
}
