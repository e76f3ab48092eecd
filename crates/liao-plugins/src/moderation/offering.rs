//! Where the tools are offered: in a group of which the bot is an admin, once a moderator has written to it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    Timestamp, async_trait,
    bot::Bot,
    ids::ChatId,
    message::Role,
    pipeline::{Effects, Hook, Run, Scope},
    platform::Measure,
};
use parking_lot::Mutex;

use super::asking::requests;
use crate::offered_in::OfferedIn;

/// An answer must not wait long for a look-up that it may not need.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(1);
const BETWEEN_LOOKUPS: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub(super) struct Offering {
    bot: Arc<Bot>,
    offered: OfferedIn,
    /// When the bot's role was last asked for, where that was recently.
    looked_up: Arc<Mutex<HashMap<ChatId, Timestamp>>>,
}

impl Offering {
    pub fn new(bot: Arc<Bot>) -> Self {
        Self { bot, offered: OfferedIn::default(), looked_up: Arc::default() }
    }

    pub fn offers(&self, scope: &Scope, measure: Measure) -> bool {
        let platform = || self.bot.accounts.platform(&scope.chat.account);
        scope.agent.is_none()
            && self.offered.has(&scope.chat)
            && platform().is_some_and(|platform| platform.capabilities().measures.contains(&measure))
    }

    /// Whether it is time for a look-up. From now on it is not.
    fn take_turn(&self, chat: &ChatId) -> bool {
        let clock = self.bot.clock;
        let mut looked_up = self.looked_up.lock();
        looked_up.retain(|_, at| clock.since(*at) < BETWEEN_LOOKUPS);
        let is_time = !looked_up.contains_key(chat);
        looked_up.entry(chat.clone()).or_insert(clock.now());
        is_time
    }

    async fn is_admin(&self, chat: &ChatId) -> Option<bool> {
        let platform = self.bot.accounts.platform(&chat.account)?;
        if platform.capabilities().measures.is_empty() {
            return None;
        }
        let own_id = chat.account.as_user();
        let own = tokio::time::timeout(LOOKUP_DEADLINE, platform.member(chat.key.group()?, &own_id)).await;
        Some(own.ok()?.ok()?.role >= Role::Admin)
    }
}

#[async_trait]
impl Hook for Offering {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let chat = &run.scope.chat;
        let Some(request) = requests(&run.scope).next_back().filter(|_| chat.key.is_group()) else {
            return Ok(Effects::default());
        };
        // The bot may have been made an admin just now, for this very request.
        let is_pressing = run.turns == 0 && (request.names_another() || request.quote().is_some());
        if !self.offered.has(chat) && (self.take_turn(chat) || is_pressing) && self.is_admin(chat).await == Some(true) {
            self.offered.add(chat);
        }
        Ok(Effects::default())
    }
}
