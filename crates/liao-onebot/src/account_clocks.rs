//! Each account's [`GatewayClock`]. They outlast connections, and what took a while to learn outlasts a restart.

use std::{collections::HashMap, sync::Arc};

use liao_core::{ids::AccountId, plugin::Kv};
use parking_lot::Mutex;

use crate::clock::GatewayClock;

const KEY_PREFIX: &str = "clock:";
const MAX_STORED: usize = 10_000;

pub(crate) struct AccountClocks {
    kv: Kv,
    clocks: Mutex<HashMap<AccountId, Arc<Mutex<GatewayClock>>>>,
}

impl AccountClocks {
    pub(crate) async fn load(kv: Kv) -> Self {
        let stored = kv.list::<i64>(KEY_PREFIX, MAX_STORED).await;
        let stored = stored.inspect_err(|error| tracing::warn!("cannot read the gateways' clock skews: {error}"));
        let clocks = stored.into_iter().flatten().filter_map(|(key, offset)| {
            let account = key.strip_prefix(KEY_PREFIX)?.parse().ok()?;
            Some((account, Arc::new(Mutex::new(GatewayClock::remembering(offset)))))
        });
        Self { kv, clocks: Mutex::new(clocks.collect()) }
    }

    pub(crate) fn of(&self, account: &AccountId) -> Arc<Mutex<GatewayClock>> {
        self.clocks.lock().entry(account.clone()).or_default().clone()
    }

    /// Stores what the account's clock remembers now.
    pub(crate) async fn save(&self, account: &AccountId) {
        let key = format!("{KEY_PREFIX}{account}");
        let remembered = self.of(account).lock().remembered();
        let saved = match remembered {
            Some(offset) => self.kv.put(&key, &offset).await,
            None => self.kv.delete(&key).await,
        };
        if let Err(error) = saved {
            tracing::warn!("account {account}: cannot store the clock skew: {error}");
        }
    }
}
