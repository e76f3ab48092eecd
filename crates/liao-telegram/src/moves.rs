//! Groups that have become supergroups. Such a group gets a new id, and liao goes on knowing it by its first, so that
//! its settings, its memory and its reminders stay with it.

use std::collections::HashMap;

use liao_core::{plugin::Kv, store::StoreError};
use parking_lot::Mutex;

const MOST_MOVES: usize = 100_000;

pub struct Moves {
    kv: Kv,
    prefix: String,
    ids: Mutex<Ids>,
}

#[derive(Default)]
struct Ids {
    current: HashMap<i64, i64>,
    first: HashMap<i64, i64>,
}

impl Ids {
    fn add(&mut self, first: i64, current: i64) {
        self.current.insert(first, current);
        self.first.insert(current, first);
    }
}

impl Moves {
    pub async fn load(kv: Kv, bot: i64) -> Result<Self, StoreError> {
        let prefix = format!("{bot}/moved/");
        let mut ids = Ids::default();
        for (_, (first, current)) in kv.list(&prefix, MOST_MOVES).await? {
            ids.add(first, current);
        }
        Ok(Self { kv, prefix, ids: Mutex::new(ids) })
    }

    pub async fn add(&self, first: i64, current: i64) -> Result<(), StoreError> {
        self.ids.lock().add(first, current);
        self.kv.put(&format!("{}{first}", self.prefix), &(first, current)).await
    }

    /// The id by which liao knows a chat.
    pub fn first(&self, chat: i64) -> i64 {
        self.ids.lock().first.get(&chat).copied().unwrap_or(chat)
    }

    /// The id by which Telegram knows it.
    pub fn current(&self, chat: i64) -> i64 {
        self.ids.lock().current.get(&chat).copied().unwrap_or(chat)
    }
}
