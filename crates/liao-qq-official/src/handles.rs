//! A message has an id, by which it is answered, and a handle, by which it is quoted. These are the latest pairs.

use std::{collections::VecDeque, convert::Infallible, time::Duration};

use liao_core::{ids::MessageId, plugin::Kv};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Notify;

/// The store has this many keys, which are used in turn.
const MOST: usize = 2048;
/// A pair that a crash loses only costs a quote.
const BETWEEN_SAVES: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Pair {
    count: usize,
    id: MessageId,
    handle: String,
}

pub struct Handles {
    kv: Kv,
    prefix: String,
    /// Oldest first.
    pairs: Mutex<VecDeque<Pair>>,
    added: Notify,
}

impl Handles {
    pub async fn load(kv: Kv, prefix: String) -> Self {
        let stored = kv.list::<Pair>(&prefix, MOST).await;
        let stored = stored.inspect_err(|error| tracing::warn!("earlier messages cannot be quoted: {error}"));
        let mut pairs: Vec<_> = stored.into_iter().flatten().map(|(_, pair)| pair).collect();
        pairs.sort_by_key(|pair| pair.count);
        Self { kv, prefix, pairs: Mutex::new(pairs.into()), added: Notify::new() }
    }

    pub fn add(&self, id: &MessageId, handle: &str) {
        let mut pairs = self.pairs.lock();
        let count = pairs.back().map_or(0, |last| last.count + 1);
        if pairs.len() == MOST {
            pairs.pop_front();
        }
        pairs.push_back(Pair { count, id: id.clone(), handle: handle.to_owned() });
        self.added.notify_one();
    }

    pub fn handle_of(&self, id: &MessageId) -> Option<String> {
        self.pairs.lock().iter().rfind(|pair| pair.id == *id).map(|pair| pair.handle.clone())
    }

    pub fn id_of(&self, handle: &str) -> Option<MessageId> {
        self.pairs.lock().iter().rfind(|pair| pair.handle == handle).map(|pair| pair.id.clone())
    }

    pub async fn keep_saving(&self) -> Infallible {
        let mut saved = self.pairs.lock().back().map(|last| last.count);
        loop {
            self.added.notified().await;
            let changes: Vec<_> = {
                let pairs = self.pairs.lock();
                let unsaved = pairs.iter().rev().take_while(|pair| Some(pair.count) > saved);
                let changes = unsaved.map(|pair| (format!("{}{}", self.prefix, pair.count % MOST), Some(json!(pair))));
                let changes = changes.collect();
                saved = pairs.back().map(|last| last.count);
                changes
            };
            if let Err(error) = self.kv.commit(changes).await {
                tracing::debug!("cannot save the handles of messages: {error}");
            }
            tokio::time::sleep(BETWEEN_SAVES).await;
        }
    }
}
