//! One account's gateway: its actions, its brand and its clock.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use liao_core::{
    Timestamp,
    ids::{AccountId, ChatId, ChatKey, GroupId, UserId},
    message::{Role, Sender},
    platform::{Incoming, Mute, Offer, PlatformError, PlatformEvent},
    plugin::Components,
    store::MessageQuery,
};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};

use crate::{clock::GatewayClock, link::Link, parse, shared::Shared, target::aim_at};

/// A poke is not logged before it has its name, so the gateway gets little time to tell it.
const NAME_DEADLINE: Duration = Duration::from_millis(500);

/// The gateways that need something done their own way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Brand {
    NapCat,
    Lagrange,
}

/// One account's connection.
pub(crate) struct Gateway {
    pub(crate) shared: Arc<Shared>,
    pub(crate) account: AccountId,
    pub(crate) link: Arc<Link>,
    brand: OnceCell<Option<Brand>>,
    clock: Arc<Mutex<GatewayClock>>,
    /// Whether the last reply that could have held a picture's or a voice's bytes did not.
    pub(crate) withholds_media: AtomicBool,
    /// Bounds how much media is held in base64, however slowly the gateway reads.
    pub(crate) bulk: Semaphore,
}

impl Gateway {
    pub(crate) fn new(shared: Arc<Shared>, account: AccountId, link: Link) -> Self {
        let clock = shared.clocks.of(&account);
        Self {
            shared,
            account,
            link: Arc::new(link),
            brand: OnceCell::new(),
            clock,
            withholds_media: AtomicBool::new(false),
            bulk: Semaphore::new(2),
        }
    }

    pub(crate) fn clock(&self) -> MutexGuard<'_, GatewayClock> {
        self.clock.lock()
    }

    /// A time from the gateway's history, on our clock.
    pub(crate) fn past(&self, time: &Value) -> Option<Timestamp> {
        self.clock().past(time, self.shared.bot.clock.now())
    }

    /// Puts the time of a live event on our clock, and tells of a skew that it reveals or ends.
    pub(crate) fn adjust_time(&self, event: &mut Value) {
        let mut clock = self.clock();
        clock.adjust_live(event, self.shared.bot.clock.now());
        let account = &self.account;
        if clock.update_remembered() {
            let shared = self.shared.clone();
            let account = account.clone();
            self.shared.tasks.spawn(async move { shared.clocks.save(&account).await });
        }
        if let Some(skew) = clock.take_doubt() {
            tracing::warn!("account {account}: a message came late, or {skew}; the next messages will tell");
        }
        if !clock.take_news() {
            return;
        }
        let skew = clock.skew();
        drop(clock);
        match skew {
            Some(skew) => {
                tracing::warn!("account {account}: {skew}; liao allows for that, but one of the clocks needs setting")
            }
            None => tracing::info!("account {account}: the gateway's clock agrees with this machine's again"),
        }
        self.shared.inbox.receive(PlatformEvent::ClockSkew { account: account.clone(), skew });
    }

    pub(crate) fn parsers(&self) -> Arc<Components> {
        self.shared.bot.registry.snapshot()
    }

    pub(crate) async fn call(&self, action: &str, params: Value) -> Result<Value, PlatformError> {
        self.link.call(action, params, 0).await
    }

    /// Performs the action for a group or the one for a private chat.
    pub(crate) async fn call_in(
        &self,
        chat: &ChatKey,
        actions: [&str; 2],
        params: Value,
    ) -> Result<Value, PlatformError> {
        self.call_with_files(chat, actions, params, 0).await
    }

    /// Like [`call_in`](Self::call_in), with the time that the gateway needs to upload `bytes` to QQ.
    pub(crate) async fn call_with_files(
        &self,
        chat: &ChatKey,
        actions: [&str; 2],
        mut params: Value,
        bytes: usize,
    ) -> Result<Value, PlatformError> {
        let action = aim_at(chat, actions, &mut params)?;
        self.link.call(action, params, bytes).await
    }

    /// Asked only where it matters, so that nothing else waits for it.
    pub(crate) async fn is(&self, brand: Brand) -> bool {
        let ask = async || {
            let version = self.call("get_version_info", json!({})).await?;
            Ok::<_, PlatformError>(match version["app_name"].as_str() {
                Some(name) if name.contains("NapCat") => Some(Brand::NapCat),
                Some(name) if name.contains("Lagrange") => Some(Brand::Lagrange),
                _ => None,
            })
        };
        self.brand.get_or_try_init(ask).await == Ok(&Some(brand))
    }

    /// A mute of everyone spares the group's admins, and its notice does not say whether the bot is one.
    pub(crate) async fn lift_mute_if_spared(self: Arc<Self>, chat: ChatId) {
        let bot = self.account.as_user();
        if let Some(group) = chat.key.group()
            && let Ok(own) = self.member_info(group, &bot, true).await
            && parse::sender(bot, &own).role != Role::Member
        {
            self.shared.inbox.receive(PlatformEvent::Muted { chat, mute: Mute::Everyone(false) });
        }
    }

    /// A poke names nobody. It is handed over with the poker's name, or without if that is slow to come by.
    pub(crate) async fn hand_over_named(self: Arc<Self>, mut poke: Incoming, offer: Option<Box<dyn Offer>>) {
        if let Ok(Some(sender)) = tokio::time::timeout(NAME_DEADLINE, self.person(&poke.chat, &poke.sender.id)).await {
            poke.sender = sender;
        }
        self.shared.inbox.receive_message(poke, offer);
    }

    /// A person under the name that they last had in a chat's log.
    pub(crate) async fn logged_sender(&self, chat: &ChatId, user: &UserId) -> Option<Sender> {
        let query = MessageQuery { speaker: Some(user.clone()), ..MessageQuery::latest(chat, 1) };
        let said = self.shared.bot.log.messages(query).await.ok()?.pop()?;
        // A role that the log remembers may have been taken away since.
        (!said.sender.name.is_empty()).then_some(Sender { role: Role::Member, ..said.sender })
    }

    async fn person(&self, chat: &ChatId, user: &UserId) -> Option<Sender> {
        if let Some(known) = self.logged_sender(chat, user).await {
            return Some(known);
        }
        let actions = ["get_group_member_info", "get_stranger_info"];
        let details = self.call_in(&chat.key, actions, json!({"user_id": user, "no_cache": false})).await.ok()?;
        Some(parse::sender(user.clone(), &details))
    }

    pub(crate) async fn member_info(
        &self,
        group: &GroupId,
        user: &UserId,
        fresh: bool,
    ) -> Result<Value, PlatformError> {
        self.call("get_group_member_info", json!({"group_id": group, "user_id": user, "no_cache": fresh})).await
    }
}
