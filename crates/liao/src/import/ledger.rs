//! What earlier imports have brought. It is not brought again, so what the operator has since changed, or a member has
//! had erased, stays so.

use std::collections::HashMap;

use liao_core::{
    ids::{ChatId, Seq},
    plugin::Kv,
    store::{Store, StoreError, Write},
};
use liao_import::Source;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// The owner of its values in the database. No plugin can have this name.
pub const OWNER: &str = ":import";

pub struct Ledger {
    source: Source,
    stored: HashMap<String, Value>,
    planned: HashMap<String, Value>,
}

impl Ledger {
    pub async fn read(kv: Kv, source: Source) -> Result<Self, StoreError> {
        let stored = kv.list(source.name(), usize::MAX).await?.into_iter().collect();
        Ok(Self { source, stored, planned: HashMap::new() })
    }

    /// A thing is known by a hash, since it may hold a key or somebody's words.
    fn key(&self, thing: &Value) -> String {
        format!("{}/{}", self.source.name(), hex::encode(&Sha256::digest(thing.to_string())[..16]))
    }

    /// What was noted of a thing when it was brought or planned.
    pub fn get(&self, thing: &Value) -> Option<&Value> {
        let key = self.key(thing);
        self.stored.get(&key).or(self.planned.get(&key))
    }

    pub fn note(&mut self, thing: &Value, remark: Value) {
        self.planned.insert(self.key(thing), remark);
    }

    /// Notes a thing, and says whether it is new.
    pub fn is_new(&mut self, thing: &Value) -> bool {
        let is_new = self.get(thing).is_none();
        if is_new {
            self.note(thing, true.into());
        }
        is_new
    }

    /// The position of the last line that was brought into a chat.
    pub fn progress(&self, chat: &ChatId) -> Seq {
        Seq(self.get(&json!(chat)).and_then(Value::as_i64).unwrap_or(0))
    }

    /// Notes that, in the commit that holds the line.
    pub fn advancing(&self, chat: &ChatId, to: Seq) -> Write {
        Write::SetValue { plugin: OWNER.into(), key: self.key(&json!(chat)), value: Some(json!(to)) }
    }

    pub async fn commit(self, store: &dyn Store) -> Result<(), StoreError> {
        const AT_ONCE: usize = 1000;
        let write = |(key, value)| Write::SetValue { plugin: OWNER.into(), key, value: Some(value) };
        for writes in Vec::from_iter(self.planned.into_iter().map(write)).chunks(AT_ONCE) {
            store.commit(None, writes.to_vec()).await?;
        }
        Ok(())
    }
}
