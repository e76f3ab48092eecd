//! A plugin's own key-value store.

use std::sync::Arc;

use serde::{Serialize, de::DeserializeOwned};

use crate::store::{Store, StoreError, Write};

/// JSON values under text keys, in the bot's database, apart from every other plugin's.
#[derive(Clone)]
pub struct Kv {
    store: Arc<dyn Store>,
    plugin: String,
}

impl Kv {
    /// The store of `plugin`.
    pub fn new(store: Arc<dyn Store>, plugin: impl Into<String>) -> Self {
        Self { store, plugin: plugin.into() }
    }

    /// The value under `key`.
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        Ok(self.store.value(&self.plugin, key).await?.map(serde_json::from_value).transpose()?)
    }

    /// The first `limit` entries whose keys start with `prefix`, in the order of their keys.
    pub async fn list<T: DeserializeOwned>(&self, prefix: &str, limit: usize) -> Result<Vec<(String, T)>, StoreError> {
        let entries = self.store.values(&self.plugin, prefix, limit).await?;
        entries.into_iter().map(|(key, value)| Ok((key, serde_json::from_value(value)?))).collect()
    }

    /// Sets the value under `key`.
    pub async fn put<T: Serialize + Sync>(&self, key: &str, value: &T) -> Result<(), StoreError> {
        self.write(key, Some(serde_json::to_value(value)?)).await
    }

    /// Removes the value under `key`, if there is one.
    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.write(key, None).await
    }

    /// Sets the keys that have a value and removes those that have none: in order, and all or nothing.
    pub async fn commit(&self, changes: Vec<(String, Option<serde_json::Value>)>) -> Result<(), StoreError> {
        let write = |(key, value)| Write::SetValue { plugin: self.plugin.clone(), key, value };
        self.store.commit(None, changes.into_iter().map(write).collect()).await
    }

    async fn write(&self, key: &str, value: Option<serde_json::Value>) -> Result<(), StoreError> {
        self.commit(vec![(key.into(), value)]).await
    }
}
