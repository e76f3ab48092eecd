//! Chats in which the bot may not speak: muted by the group, or asked for quiet.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, ChatId, ChatKey},
    outcome::Outcome,
    platform::{Mute, Platform},
    plugin::OWN_PLUGIN,
    store::{Store, StoreError, Write},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{
    alarms::{Alarm, Alarms},
    claim::Claim,
};

const MOST_STORED: usize = 100_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct MuteState {
    muted_until: Option<Timestamp>,
    everyone_muted: bool,
    quiet_until: Option<Timestamp>,
}

impl MuteState {
    fn outcome(self, now: Timestamp) -> Option<Outcome> {
        if self.everyone_muted || self.muted_until > Some(now) {
            return Some(Outcome::Muted);
        }
        (self.quiet_until > Some(now)).then_some(Outcome::Quiet)
    }
}

/// What the store holds of an account's mutes.
pub struct StoredMutes(HashMap<ChatKey, MuteState>);

impl StoredMutes {
    pub async fn load(store: &dyn Store, account: &AccountId) -> Result<Self, StoreError> {
        let prefix = key_prefix(account);
        let stored = store.values(OWN_PLUGIN, &prefix, MOST_STORED).await?.into_iter();
        let states = stored.filter_map(|(key, value)| {
            Some((key.strip_prefix(&prefix)?.parse().ok()?, serde_json::from_value(value).ok()?))
        });
        Ok(Self(states.collect()))
    }
}

fn key_prefix(account: &AccountId) -> String {
    format!("hush/{account}/")
}

pub struct Mutes {
    claim: Arc<Claim>,
    alarms: Arc<Alarms>,
    states: Mutex<HashMap<ChatKey, MuteState>>,
}

impl Mutes {
    pub fn new(claim: Arc<Claim>, alarms: Arc<Alarms>, stored: StoredMutes) -> Self {
        Self { claim, alarms, states: Mutex::new(stored.0) }
    }

    /// `Muted` or `Quiet`, if the bot may not start a run in this chat.
    pub fn silence(&self, chat: &ChatId) -> Option<Outcome> {
        self.state(&chat.key)?.outcome(self.now())
    }

    pub fn is_muted(&self, chat: &ChatId) -> bool {
        self.silence(chat) == Some(Outcome::Muted)
    }

    /// The next time at which a mute or a quiet of this chat runs out.
    pub fn next_end(&self, chat: &ChatId) -> Option<Timestamp> {
        let state = self.state(&chat.key)?;
        [state.muted_until, state.quiet_until].into_iter().flatten().filter(|&end| end > self.now()).min()
    }

    pub fn mute(&self, chat: &ChatId, mute: Mute) {
        self.change(chat.key.without_thread(), |state| match mute {
            Mute::BotUntil(until) => state.muted_until = Some(until),
            Mute::Everyone(muted) => state.everyone_muted = muted,
        });
    }

    pub fn quiet(&self, chat: &ChatId, until: Timestamp) {
        self.change(chat.key.clone(), |state| state.quiet_until = Some(until));
    }

    /// A mute may have been lifted while the gateway was away. One of everyone has no end, so unless the gateway
    /// confirms it, it is forgotten: a wasted call is better than a bot that never speaks again.
    pub fn verify(self: &Arc<Self>, platform: &Arc<dyn Platform>) {
        let keys: Vec<_> = self.states.lock().keys().cloned().collect();
        for key in keys {
            let ChatKey::Group(group) = key else { continue };
            let chat = ChatId::group(self.claim.account.clone(), group.clone());
            if !self.is_muted(&chat) {
                continue;
            }
            self.mute(&chat, Mute::Everyone(false));
            let mutes = self.clone();
            let platform = platform.clone();
            self.claim.spawn(&chat.clone(), async move {
                platform.mutes(&group).await.into_iter().flatten().for_each(|mute| mutes.mute(&chat, mute));
                Ok(())
            });
        }
    }

    /// A thread is muted with its group, and quiet when either is.
    fn state(&self, key: &ChatKey) -> Option<MuteState> {
        let states = self.states.lock();
        let own = states.get(key).copied();
        let Some(group) = key.thread().and_then(|_| states.get(&key.without_thread())) else { return own };
        Some(MuteState { quiet_until: group.quiet_until.max(own.and_then(|own| own.quiet_until)), ..*group })
    }

    fn change(&self, key: ChatKey, change: impl FnOnce(&mut MuteState)) {
        let mut states = self.states.lock();
        let before = states.remove(&key).unwrap_or_default();
        let mut after = before;
        change(&mut after);
        let in_force = after.outcome(self.now()).map(|_| after);
        states.extend(in_force.map(|state| (key.clone(), state)));

        let chat = ChatId { account: self.claim.account.clone(), key };
        if before.outcome(self.now()).is_some() && after != before {
            // Timers may be waiting for this.
            for waiting in self.alarms.threads_of(&chat, Alarm::Timers).iter().chain([&chat]) {
                self.alarms.set(waiting, Alarm::Timers, self.now());
            }
        }
        let key = format!("{}{}", key_prefix(&chat.account), chat.key);
        let value = in_force.and_then(|state| serde_json::to_value(state).ok());
        self.claim.spawn(&chat, self.claim.commit(vec![Write::SetValue { plugin: OWN_PLUGIN.into(), key, value }]));
    }

    fn now(&self) -> Timestamp {
        self.claim.services.clock.now()
    }
}
