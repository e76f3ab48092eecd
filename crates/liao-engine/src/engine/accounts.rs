//! Which accounts this node serves.

use std::{collections::HashMap, sync::Arc};

use liao_core::{
    bot::{AccountStatus, Accounts},
    ids::AccountId,
    platform::Platform,
    store::{StoreError, StoreNotice},
};
use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use super::served::{Node, ServedAccount};
use crate::{
    account::{Alarm, StoredMutes},
    services::Services,
};

pub struct ServedAccounts {
    pub node: Node,
    by_id: Mutex<HashMap<AccountId, Arc<ServedAccount>>>,
    claiming: tokio::sync::Mutex<()>,
}

impl ServedAccounts {
    pub fn new(node: Node) -> Self {
        Self { node, by_id: Mutex::default(), claiming: tokio::sync::Mutex::default() }
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.node.sessions.services
    }

    /// The account, if this node serves it.
    pub fn get(&self, id: &AccountId) -> Option<Arc<ServedAccount>> {
        self.by_id.lock().get(id).filter(|account| !account.claim().ended.is_cancelled()).cloned()
    }

    /// Makes this node the one that serves an account.
    pub async fn claim(&self, id: &AccountId) -> Result<Arc<ServedAccount>, StoreError> {
        let store = &self.services().store;
        let _alone = self.claiming.lock().await;
        if self.get(id).is_none() {
            // The store may have served an earlier engine.
            store.release(id).await?;
        }
        let mutes = StoredMutes::load(&**store, id).await?;
        let recovered = match (store.claim(id).await?, self.get(id)) {
            (None, Some(account)) => return Ok(account),
            (recovered, _) => recovered.unwrap_or_default(),
        };
        let account = Arc::new(ServedAccount::new(&self.node, id.clone(), mutes));
        if let Some(earlier) = self.by_id.lock().insert(id.clone(), account.clone()) {
            earlier.claim().ended.cancel();
        }
        account.resume(recovered);
        Ok(account)
    }

    pub fn forget_all(&self) {
        self.by_id.lock().drain().for_each(|(_, account)| account.sessions.slots.forget_all());
    }

    /// Acts on what other nodes do.
    pub async fn follow(self: Arc<Self>, mut notices: Receiver<StoreNotice>) {
        loop {
            match notices.recv().await {
                Ok(StoreNotice::AccountLost(id)) => {
                    let lost = self.by_id.lock().remove(&id);
                    lost.inspect(|account| account.claim().lose());
                }
                Ok(StoreNotice::TimerSet(chat, due)) => {
                    self.get(&chat.account).inspect(|account| account.sessions.alarms.set(&chat, Alarm::Timers, due));
                }
                Err(RecvError::Lagged(missed)) => tracing::warn!("missed {missed} notices from other nodes"),
                Err(RecvError::Closed) => return,
            }
        }
    }
}

impl Accounts for ServedAccounts {
    fn statuses(&self) -> Vec<AccountStatus> {
        self.services().statuses.all()
    }

    fn platform(&self, account: &AccountId) -> Option<Arc<dyn Platform>> {
        self.get(account)?.link.platform()
    }
}
