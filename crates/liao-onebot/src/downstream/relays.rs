//! The relays of all accounts that have connected.

use std::{collections::HashMap, sync::Arc};

use liao_core::ids::AccountId;
use parking_lot::Mutex;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    dialler::Dialler,
    relay::{Relay, RelayParts},
    upward::Caller,
};

pub(crate) struct Relays {
    parts: Arc<RelayParts>,
    by_account: Mutex<HashMap<AccountId, Arc<Relay>>>,
}

impl Relays {
    pub(super) fn new(parts: RelayParts) -> Self {
        Self { parts: Arc::new(parts), by_account: Mutex::default() }
    }

    pub(super) fn get(&self, account: &AccountId) -> Option<Arc<Relay>> {
        self.by_account.lock().get(account).cloned()
    }

    /// The account's relay. A new one gets a task for each bot, which runs until `stop`.
    pub(crate) fn open(&self, account: &AccountId, tasks: &TaskTracker, stop: &CancellationToken) -> Arc<Relay> {
        let start = || {
            let relay = Arc::new(Relay::new(self.parts.clone(), account.clone()));
            for place in 0..self.parts.settings.downstream.len() {
                let dialler = Dialler::new(Caller { relay: relay.clone(), place });
                tasks.spawn(stop.clone().run_until_cancelled_owned(dialler.run()));
            }
            relay
        };
        self.by_account.lock().entry(account.clone()).or_insert_with(start).clone()
    }
}
