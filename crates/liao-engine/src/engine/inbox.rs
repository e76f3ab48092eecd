//! Where platforms hand over their events.

use std::sync::Arc;

use liao_core::{
    async_trait,
    bot::Receipt,
    erasure::{Erased, ErasureCause},
    ids::{AccountId, ChatId, MessageId},
    platform::{Inbox, Incoming, Offer, Platform, PlatformEvent, Relayed, Stored},
    store::{StoreError, Write},
};

use super::{accounts::ServedAccounts, served::ServedAccount};
use crate::{erasure::Erasures, outbox::Committed};

pub struct InboxPort {
    pub accounts: Arc<ServedAccounts>,
    pub erasures: Arc<Erasures>,
}

impl InboxPort {
    fn served(&self, id: &AccountId) -> Option<Arc<ServedAccount>> {
        let account = self.accounts.get(id);
        if account.is_none() && !self.accounts.services().closing.is_cancelled() {
            tracing::warn!(account = %id, "dropped an event of an account that this node does not serve");
        }
        account
    }

    /// The commit that logs the message, unless it is dropped.
    fn hear(&self, incoming: Incoming, offer: Option<Box<dyn Offer>>) -> Option<Committed> {
        let account = self.served(&incoming.chat.account)?;
        // Whatever the gateway said last, an account that hears messages is logged in.
        account.link.set_logged_in(true);
        if let Some(title) = &incoming.chat_title {
            account.sessions.slots.hear_title(&incoming.chat, title);
        }
        account.intake.receive(incoming, offer)
    }

    fn take_back(&self, chat: ChatId, id: MessageId) {
        let Some(account) = self.served(&chat.account) else { return };
        let claim = account.claim();
        let hidden = claim.commit(vec![Write::TakeBack { chat: chat.clone(), id: id.clone() }]);
        let erased = Erased::new(chat.clone(), ErasureCause::TakenBack(id), claim.services.next_seq());
        let erasures = self.erasures.clone();
        claim.spawn(&chat, async move { erasures.order(erased).await.and(hidden.await) });
    }
}

#[async_trait]
impl Inbox for InboxPort {
    async fn connected(&self, id: AccountId, platform: Arc<dyn Platform>) -> Result<(), StoreError> {
        let account = self.accounts.claim(&id).await?;
        account.link.attach(platform.clone());
        account.sessions.mutes.verify(&platform);
        let capabilities = account.link.capabilities();
        self.accounts.services().statuses.update(&id, |status| {
            status.platform = capabilities.name.to_owned();
            status.public = capabilities.is_public;
            status.connected = true;
            status.elsewhere = false;
        });
        Ok(())
    }

    fn disconnected(&self, id: &AccountId, gone: &Arc<dyn Platform>) {
        if self.accounts.get(id).is_some_and(|account| account.link.detach(gone)) {
            self.accounts.services().statuses.update(id, |status| {
                status.connected = false;
                status.online = None;
            });
        }
    }

    fn receive(&self, event: PlatformEvent) {
        let statuses = &self.accounts.services().statuses;
        match event {
            PlatformEvent::Message(incoming) => self.receive_message(incoming, None),
            PlatformEvent::TakenBack { chat, id } => self.take_back(chat, id),
            PlatformEvent::Notice(notice) => {
                let Some(account) = self.served(&notice.chat.account) else { return };
                account.notices.receive(notice);
            }
            PlatformEvent::Muted { chat, mute } => {
                self.served(&chat.account).inspect(|account| account.sessions.mutes.mute(&chat, mute));
            }
            PlatformEvent::Online { account, online } => {
                self.accounts.get(&account).inspect(|account| account.link.set_logged_in(online));
                statuses.update(&account, |status| status.online = Some(online));
            }
            PlatformEvent::Named { account, nickname } => {
                statuses.update(&account, |status| status.nickname = Some(nickname));
            }
            PlatformEvent::ClockSkew { account, skew } => {
                statuses.update(&account, |status| status.clock_skew_seconds = skew);
            }
            PlatformEvent::MediaWithheld { account, withheld } => {
                statuses.update(&account, |status| status.media_withheld = Some(withheld));
            }
            PlatformEvent::Trouble { account, trouble } => statuses.update(&account, |status| status.trouble = trouble),
            PlatformEvent::Retired { account } => statuses.forget(&account),
            PlatformEvent::Downstream { account, status: new } => statuses.update(&account, |status| {
                status.downstream.retain(|other| other.name != new.name);
                let place = status.downstream.partition_point(|other| other.name < new.name);
                status.downstream.insert(place, new);
            }),
        }
    }

    fn receive_and_store(&self, account: &AccountId, event: PlatformEvent) -> Stored {
        let Some(account) = self.accounts.get(account) else {
            return Box::pin(std::future::ready(Err(StoreError::Fenced)));
        };
        match event {
            PlatformEvent::Message(incoming) => {
                if let Some(logged) = self.hear(incoming, None) {
                    return Box::pin(logged);
                }
            }
            other => self.receive(other),
        }
        // Commits apply in order, so this one ends after whatever the event, or its first delivery, has queued.
        account.claim().commit(Vec::new())
    }

    fn receive_message(&self, incoming: Incoming, offer: Option<Box<dyn Offer>>) {
        drop(self.hear(incoming, offer));
    }

    fn relay(&self, message: Relayed) -> Result<Receipt, StoreError> {
        self.accounts.get(&message.chat.account).ok_or(StoreError::Fenced)?.sessions.outbox.relay(message)
    }
}
