//! What liao keeps for a plugin about a person in a chat, and erases with them.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    erasure::{Erased, Eraser, ErasureCause},
    ids::Seq,
    message::Message,
    plugin::Kv,
    store::{Store, StoreError},
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The plugin in whose key-value store the states lie.
pub const OWNER: &str = "external";

#[derive(Clone)]
pub struct States(Kv);

#[derive(Serialize, Deserialize)]
struct Kept {
    value: Value,
    /// The message at which it was last set.
    at: Seq,
}

impl States {
    pub fn new(kv: Kv) -> Self {
        Self(kv)
    }

    /// That of the sender of `message`, or null.
    pub async fn get(&self, plugin: &str, message: &Message) -> Result<Value, StoreError> {
        Ok(self.0.get::<Kept>(&key(plugin, message)).await?.map(|kept| kept.value).unwrap_or_default())
    }

    /// Null deletes it.
    pub async fn set(&self, plugin: &str, message: &Message, value: Value) -> Result<(), StoreError> {
        match value {
            Value::Null => self.0.delete(&key(plugin, message)).await,
            value => self.0.put(&key(plugin, message), &Kept { value, at: message.seq }).await,
        }
    }
}

fn key(plugin: &str, message: &Message) -> String {
    format!("state/{}/{}/{plugin}", message.chat, message.sender.id)
}

/// Deletes what the database holds for a plugin: its key-value store, and its `state` about each person.
pub async fn erase_stored(store: Arc<dyn Store>, plugin: &str) -> Result<(), StoreError> {
    let own_state = format!("/{plugin}");
    for (owner, prefix, suffix) in [(plugin, "", ""), (OWNER, "state/", own_state.as_str())] {
        let kv = Kv::new(store.clone(), owner);
        let keys = kv.list::<Value>(prefix, usize::MAX).await?.into_iter().map(|(key, _)| key);
        kv.commit(keys.filter(|key| key.ends_with(suffix)).map(|key| (key, None)).collect()).await?;
    }
    Ok(())
}

#[async_trait]
impl Eraser for States {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let chat = &erased.chat;
        let (prefix, before) = match &erased.cause {
            // Also one that was set since, because it was made from the one before.
            ErasureCause::Person(person) => (format!("state/{chat}/{person}/"), Seq(i64::MAX)),
            ErasureCause::Expired(moment) => (format!("state/{chat}/"), Seq::at(*moment)),
            // Taking a command back must neither cost a score nor buy another try.
            ErasureCause::TakenBack(_) => return Ok(()),
        };
        let all = self.0.list::<Kept>(&prefix, usize::MAX).await?;
        let gone: Vec<_> = all.into_iter().filter(|(_, kept)| kept.at < before).map(|(key, _)| (key, None)).collect();
        if !gone.is_empty() {
            self.0.commit(gone).await?;
        }
        Ok(())
    }
}
