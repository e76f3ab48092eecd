//! Chats in which the bot may not speak: muted by the group, or asked for quiet.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use liao_core::{ChatId, ChatKey, Mute, OWN_PLUGIN, Outcome, Platform, Store, StoreError, UserId, Write};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::{account::Account, alarms::Alarm};

const MOST_STORED: usize = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Hush {
    muted_until: Option<Timestamp>,
    everyone_muted: bool,
    quiet_until: Option<Timestamp>,
}

impl Hush {
    fn outcome(self, now: Timestamp) -> Option<Outcome> {
        if self.everyone_muted || self.muted_until > Some(now) {
            return Some(Outcome::Muted);
        }
        (self.quiet_until > Some(now)).then_some(Outcome::Quiet)
    }
}

pub struct Hushes(Mutex<HashMap<ChatKey, Hush>>);

fn key_prefix(account: UserId) -> String {
    format!("hush/{account}/")
}

impl Hushes {
    pub async fn load(store: &dyn Store, account: UserId) -> Result<Self, StoreError> {
        let prefix = key_prefix(account);
        let stored = store.values(OWN_PLUGIN, &prefix, MOST_STORED).await?.into_iter();
        let hushes = stored.filter_map(|(key, value)| {
            Some((key.strip_prefix(&prefix)?.parse().ok()?, serde_json::from_value(value).ok()?))
        });
        Ok(Self(Mutex::new(hushes.collect())))
    }
}

impl Account {
    /// `Muted` or `Quiet`, if the bot may not start a run in this chat.
    pub fn hushed(&self, chat: ChatId) -> Option<Outcome> {
        let hush = *self.hushes.0.lock().get(&chat.key)?;
        hush.outcome(self.runtime.clock.now())
    }

    /// The next time at which a mute or a quiet of this chat runs out.
    pub fn hush_ends(&self, chat: ChatId) -> Option<Timestamp> {
        let hush = *self.hushes.0.lock().get(&chat.key)?;
        [hush.muted_until, hush.quiet_until].into_iter().flatten().filter(|&end| end > self.runtime.clock.now()).min()
    }

    pub fn is_muted(&self, chat: ChatId) -> bool {
        self.hushed(chat) == Some(Outcome::Muted)
    }

    pub fn mute(&self, chat: ChatId, mute: Mute) {
        self.change_hush(chat, |hush| match mute {
            Mute::BotUntil(until) => hush.muted_until = Some(until),
            Mute::Everyone(muted) => hush.everyone_muted = muted,
        });
    }

    pub fn quiet(&self, chat: ChatId, until: Timestamp) {
        self.change_hush(chat, |hush| hush.quiet_until = Some(until));
    }

    /// A mute may have been lifted while the gateway was away. One of everyone has no end, so unless the gateway
    /// confirms it, it is forgotten: a wasted call is better than a bot that never speaks again.
    pub fn verify_mutes(self: &Arc<Self>, platform: &Arc<dyn Platform>) {
        let keys: Vec<_> = self.hushes.0.lock().keys().copied().collect();
        for key in keys {
            let chat = ChatId { account: self.id, key };
            let (ChatKey::Group(group), true) = (key, self.is_muted(chat)) else { continue };
            self.mute(chat, Mute::Everyone(false));
            let (account, platform) = (self.clone(), platform.clone());
            self.spawn(chat, async move {
                platform.mutes(group).await.into_iter().flatten().for_each(|mute| account.mute(chat, mute));
                Ok(())
            });
        }
    }

    fn change_hush(&self, chat: ChatId, change: impl FnOnce(&mut Hush)) {
        let mut hushes = self.hushes.0.lock();
        let before = hushes.remove(&chat.key).unwrap_or_default();
        let mut hush = before;
        change(&mut hush);
        let in_force = hush.outcome(self.runtime.clock.now()).map(|_| hush);
        hushes.extend(in_force.map(|hush| (chat.key, hush)));
        let key = format!("{}{}", key_prefix(self.id), chat.key);
        let value = in_force.and_then(|hush| serde_json::to_value(hush).ok());
        if before.outcome(self.runtime.clock.now()).is_some() && hush != before {
            // Timers may be waiting for this.
            self.alarms.set(chat, Alarm::Timers, self.runtime.clock.now());
        }
        self.spawn(chat, self.commit(vec![Write::SetValue { plugin: OWN_PLUGIN.into(), key, value }]));
    }
}
