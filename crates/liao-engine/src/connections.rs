//! Which accounts this node serves, and how their gateways are doing.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use liao_core::{
    AccountStatus, BotEvent, Erased, ErasureCause, Inbox, Platform, PlatformEvent, StoreError, StoreNotice, UserId,
    Write, async_trait,
};
use parking_lot::Mutex;
use tokio::sync::broadcast::{Receiver, error::RecvError};

use crate::{account::Account, alarms::Alarm, bot::Handle, erasure::Erasures, hush::Hushes, runtime::Runtime};

#[derive(Default)]
pub struct Connections {
    accounts: Mutex<HashMap<UserId, Arc<Account>>>,
    statuses: Mutex<BTreeMap<UserId, AccountStatus>>,
    claiming: tokio::sync::Mutex<()>,
}

impl Connections {
    pub fn statuses(&self) -> Vec<AccountStatus> {
        self.statuses.lock().values().cloned().collect()
    }

    pub fn clear(&self) {
        self.accounts.lock().drain().for_each(|(_, account)| account.chats.forget_all());
    }
}

impl Runtime {
    /// The account, if this node serves it.
    pub fn account(&self, id: UserId) -> Option<Arc<Account>> {
        self.connections.accounts.lock().get(&id).cloned()
    }

    /// Makes this node the one that serves an account.
    pub async fn claim(self: &Arc<Self>, id: UserId) -> Result<Arc<Account>, StoreError> {
        let _alone = self.connections.claiming.lock().await;
        if self.account(id).is_none() {
            // The store may have served an earlier engine.
            self.store.release(id).await?;
        }
        let hushes = Hushes::load(&*self.store, id).await?;
        let recovered = match (self.store.claim(id).await?, self.account(id)) {
            (None, Some(account)) => return Ok(account),
            (recovered, _) => recovered.unwrap_or_default(),
        };
        let account = Account::new(id, self.clone(), hushes);
        if let Some(earlier) = self.connections.accounts.lock().insert(id, account.clone()) {
            earlier.lost.cancel();
        }
        account.resume(recovered);
        Ok(account)
    }

    pub fn lose(&self, id: UserId) {
        let Some(account) = self.connections.accounts.lock().remove(&id) else { return };
        tracing::warn!(account = %id, "another node now serves this account");
        account.lost.cancel();
        self.update_status(id, |status| (status.connected, status.elsewhere) = (false, true));
    }

    pub fn update_status(&self, id: UserId, change: impl FnOnce(&mut AccountStatus)) {
        if id.is_local() {
            return;
        }
        let mut statuses = self.connections.statuses.lock();
        let unknown = || AccountStatus {
            id,
            nickname: None,
            connected: false,
            elsewhere: false,
            online: None,
            can_send: None,
            clock_skew_seconds: None,
            media_withheld: None,
        };
        let status = statuses.entry(id).or_insert_with(unknown);
        let before = status.clone();
        change(status);
        if *status != before {
            self.emit(BotEvent::Account(status.clone()));
        }
    }
}

/// Acts on what other nodes do.
pub async fn follow(runtime: Arc<Runtime>, mut notices: Receiver<StoreNotice>) {
    loop {
        match notices.recv().await {
            Ok(StoreNotice::AccountLost(id)) => runtime.lose(id),
            Ok(StoreNotice::TimerSet(chat, due)) => {
                runtime.account(chat.account).inspect(|account| account.alarms.set(chat, Alarm::Timers, due));
            }
            Err(RecvError::Lagged(missed)) => tracing::warn!("missed {missed} notices from other nodes"),
            Err(RecvError::Closed) => return,
        }
    }
}

#[async_trait]
impl Inbox for Handle {
    async fn connected(&self, id: UserId, platform: Arc<dyn Platform>) -> Result<(), StoreError> {
        let account = self.0.claim(id).await?;
        account.link.attach(platform.clone());
        account.verify_mutes(&platform);
        self.0.update_status(id, |status| (status.connected, status.elsewhere) = (true, false));
        Ok(())
    }

    fn disconnected(&self, id: UserId, gone: &Arc<dyn Platform>) {
        let Some(account) = self.0.account(id) else { return };
        if account.link.detach(gone) {
            self.0.update_status(id, |status| (status.connected, status.online) = (false, None));
        }
    }

    fn receive(&self, event: PlatformEvent) {
        let served = |id: UserId| {
            let account = self.0.account(id);
            if account.is_none() && !self.0.closing.is_cancelled() {
                tracing::warn!(account = %id, "dropped an event of an account that this node does not serve");
            }
            account
        };
        match event {
            PlatformEvent::Message(incoming) => {
                let Some(account) = served(incoming.chat.account) else { return };
                // Whatever the gateway said last, an account that hears messages is logged in.
                account.link.set_logged_in(true);
                account.receive(incoming);
            }
            PlatformEvent::Recalled { chat, id } => {
                let Some(account) = served(chat.account) else { return };
                let hidden = account.commit(vec![Write::Recall { chat, id }]);
                let erased = Erased::new(chat, ErasureCause::TakenBack(id), self.0.next_seq());
                let runtime = self.0.clone();
                account.spawn(chat, async move { Erasures(&runtime).order(erased).await.and(hidden.await) });
            }
            PlatformEvent::Muted { chat, mute } => {
                let Some(account) = served(chat.account) else { return };
                account.mute(chat, mute);
            }
            PlatformEvent::Online { account, online } => {
                self.0.account(account).inspect(|account| account.link.set_logged_in(online));
                self.0.update_status(account, |status| status.online = Some(online));
            }
            PlatformEvent::Named { account, nickname } => {
                self.0.update_status(account, |status| status.nickname = Some(nickname));
            }
            PlatformEvent::ClockSkew { account, skew } => {
                self.0.update_status(account, |status| status.clock_skew_seconds = skew);
            }
            PlatformEvent::MediaWithheld { account, withheld } => {
                self.0.update_status(account, |status| status.media_withheld = Some(withheld));
            }
        }
    }
}
