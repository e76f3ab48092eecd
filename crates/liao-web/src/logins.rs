//! The browsers that are logged in. They are kept in the database, so that they outlive a restart.

use std::time::Duration;

use hashlink::LruCache;
use jiff::Timestamp;
use liao_core::plugin::Kv;
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio_util::sync::{CancellationToken, DropGuard};

/// How long a browser stays logged in.
pub(crate) const LOGIN_LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_LOGINS: usize = 64;
const PREFIX: &str = "login:";
/// The operator must get in while the database is down. What is written meanwhile waits for it.
const STORE_WAIT: Duration = Duration::from_secs(2);

struct Login {
    since: Timestamp,
    ended: CancellationToken,
    _ends: DropGuard,
}

pub(crate) struct Logins {
    kv: Kv,
    /// Every key depends on `web.token`, so a new token logs everyone out.
    keyed: Sha256,
    stopping: CancellationToken,
    open: Mutex<LruCache<String, Login>>,
}

impl Logins {
    pub async fn load(kv: Kv, token: &str, stopping: CancellationToken) -> Self {
        let mut stored: Vec<(String, Timestamp)> = kv.list(PREFIX, 10 * MAX_LOGINS).await.unwrap_or_else(|error| {
            tracing::warn!("cannot read who is logged in to the dashboard: {error}");
            Vec::new()
        });
        stored.sort_by_key(|(_, since)| *since);
        let open = Mutex::new(LruCache::new(MAX_LOGINS));
        let logins = Self { kv, keyed: Sha256::new_with_prefix(token), stopping, open };
        let surplus = stored.into_iter().filter_map(|(key, since)| logins.insert(key, since));
        logins.store(surplus.map(|key| (key, None)).collect()).await;
        logins
    }

    pub async fn add(&self, cookie: &str) {
        let key = self.key_of(cookie);
        let now = Timestamp::now();
        let surplus = self.insert(key.clone(), now).map(|key| (key, None));
        self.store(surplus.into_iter().chain([(key, Some(json!(now)))]).collect()).await;
    }

    pub async fn remove(&self, cookie: &str) {
        let key = self.key_of(cookie);
        let was_open = self.open.lock().remove(&key).is_some();
        if was_open {
            self.store(vec![(key, None)]).await;
        }
    }

    /// What is cancelled when this login ends, if it is one.
    pub fn find(&self, cookie: &str) -> Option<CancellationToken> {
        let mut open = self.open.lock();
        let login = open.get(&self.key_of(cookie)).filter(|login| Timestamp::now() - LOGIN_LIFETIME < login.since)?;
        Some(login.ended.clone())
    }

    /// Returns the key of the login that had to make room.
    fn insert(&self, key: String, since: Timestamp) -> Option<String> {
        let mut open = self.open.lock();
        let surplus = if open.len() == MAX_LOGINS { open.remove_lru() } else { None };
        let ended = self.stopping.child_token();
        open.insert(key, Login { since, ended: ended.clone(), _ends: ended.drop_guard() });
        surplus.map(|(key, _)| key)
    }

    fn key_of(&self, cookie: &str) -> String {
        format!("{PREFIX}{}", hex::encode(self.keyed.clone().chain_update(cookie).finalize()))
    }

    async fn store(&self, changes: Vec<(String, Option<Value>)>) {
        if !changes.is_empty()
            && let Ok(Err(error)) = tokio::time::timeout(STORE_WAIT, self.kv.commit(changes)).await
        {
            tracing::warn!("cannot store who is logged in to the dashboard: {error}");
        }
    }
}
