//! The channel of each private chat. It is stored, since many servers cannot look one up for a reminder.

use liao_core::{
    ids::{AccountId, UserId},
    platform::Recent,
    plugin::Kv,
    store::StoreError,
};

const MOST_IN_MEMORY: usize = 1024;

pub struct Channels {
    kv: Kv,
    prefix: String,
    stored: Recent<UserId, String>,
}

impl Channels {
    pub fn new(kv: Kv, account: &AccountId) -> Self {
        Self { kv, prefix: format!("{account}/channel/"), stored: Recent::new(MOST_IN_MEMORY) }
    }

    pub async fn get(&self, person: &UserId) -> Result<Option<String>, StoreError> {
        match self.stored.get(person) {
            None => self.kv.get(&self.key(person)).await,
            known => Ok(known),
        }
    }

    pub async fn put(&self, person: &UserId, channel: &str) -> Result<(), StoreError> {
        if self.stored.get(person).as_deref() != Some(channel) {
            self.kv.put(&self.key(person), &channel).await?;
            self.stored.put(person.clone(), channel.to_owned());
        }
        Ok(())
    }

    fn key(&self, person: &UserId) -> String {
        format!("{}{}", self.prefix, person.native())
    }
}
