//! How each account's gateway is doing.

use std::collections::BTreeMap;

use liao_core::{
    bot::{AccountStatus, BotEvent, Events},
    ids::AccountId,
};
use parking_lot::Mutex;

pub struct Statuses {
    by_account: Mutex<BTreeMap<AccountId, AccountStatus>>,
    events: Events,
}

impl Statuses {
    pub fn new(events: Events) -> Self {
        Self { by_account: Mutex::default(), events }
    }

    pub fn all(&self) -> Vec<AccountStatus> {
        self.by_account.lock().values().cloned().collect()
    }

    pub fn is_public(&self, id: &AccountId) -> bool {
        self.by_account.lock().get(id).is_some_and(|status| status.public)
    }

    pub fn forget(&self, id: &AccountId) {
        self.by_account.lock().remove(id);
    }

    /// Changes an account's status, and tells whoever listens if that made a difference.
    pub fn update(&self, id: &AccountId, change: impl FnOnce(&mut AccountStatus)) {
        if id.is_local() {
            return;
        }
        let unknown = || AccountStatus {
            id: id.clone(),
            nickname: None,
            platform: String::new(),
            public: false,
            trouble: None,
            connected: false,
            elsewhere: false,
            online: None,
            can_send: None,
            clock_skew_seconds: None,
            media_withheld: None,
            downstream: Vec::new(),
        };
        let mut by_account = self.by_account.lock();
        let status = by_account.entry(id.clone()).or_insert_with(unknown);
        let before = status.clone();
        change(status);
        if *status != before {
            self.events.emit(BotEvent::Account(status.clone()));
        }
    }
}
