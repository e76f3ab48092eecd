//! What liao keeps for a plugin about a person in a chat, and erases with them.

use async_trait::async_trait;
use liao_core::{
    erasure::{Erased, Eraser, ErasureCause},
    ids::Seq,
    message::Message,
    plugin::Kv,
    store::StoreError,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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
