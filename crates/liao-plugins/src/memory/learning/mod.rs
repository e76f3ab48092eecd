//! Learning: in a lull, a model reads each new stretch of a chat once, for what people say of themselves and for the
//! group's ways. What it finds is checked here, and kept as notes.

mod adopting;
mod answer;
mod keeping;
mod lulls;
mod own_words;
mod reader;
mod request;
mod stretch;
mod vetting;

use std::{collections::HashSet, sync::Arc, time::Duration};

use liao_core::{
    bot::Bot,
    ids::{AccountId, Seq},
    pipeline::MessageHook,
    plugin::Kv,
    store::StoreError,
};

pub use self::adopting::{GivenNote, adopt_notes};
use self::{
    lulls::Lulls,
    reader::{Next, Reader},
};
use super::{note_store::NoteStore, settings::MemorySettings};

/// The key of the position at which this database first ran with learning. What was said earlier is never read.
const BEGAN: &str = "learning-began";
/// How many of an account's latest chats are looked at for unread talk when it connects. The others wait for a line.
const CHATS_LOOKED_AT: usize = 1000;

/// Reads the chats whose time has come, one stretch at a time, so that no two calls race for the budget's share.
pub(super) struct Learner {
    bot: Arc<Bot>,
    kv: Kv,
    lulls: Lulls,
    reader: Reader,
    lull: Duration,
    /// The connected accounts whose chats have been looked at.
    looked_at: HashSet<AccountId>,
}

impl Learner {
    pub(super) fn new(bot: Arc<Bot>, kv: Kv, note_store: Arc<NoteStore>, settings: &MemorySettings) -> Self {
        let began = Seq(Seq::at(bot.clock.now()).0 - 1);
        let lull = Duration::from_secs(settings.lull_seconds);
        let reader = Reader { bot: bot.clone(), note_store, began, lull, facts_per_person: settings.facts_per_person };
        Self { bot, kv, lulls: Lulls::new(lull), reader, lull, looked_at: HashSet::new() }
    }

    /// The hook that tells it of each line.
    pub(super) fn hook(&self) -> impl MessageHook + use<> {
        self.lulls.clone()
    }

    pub(super) async fn run(mut self) {
        while let Err(error) = self.begin().await {
            tracing::warn!("learning cannot begin yet: {error}");
            tokio::time::sleep(self.lull).await;
        }
        loop {
            let due = self.lulls.next_due().await;
            if let Err(error) = self.look_at_new_accounts().await {
                tracing::warn!("cannot look for talk that has yet to be learned from: {error}");
            }
            // Whichever node serves the account next takes up its chats where the ledger says.
            let is_served = |account: &AccountId| account.is_local() || self.looked_at.contains(account);
            let Some((chat, failures)) = due.filter(|(chat, _)| is_served(&chat.account)) else { continue };
            match self.reader.read(&chat).await {
                Ok(Next::Done) => {}
                Ok(Next::Again(delay)) => self.lulls.put_back(chat, delay, 0),
                Err(error) => {
                    tracing::warn!("{chat}: nothing was learned this time: {error:#}");
                    self.lulls.put_back(chat, self.lull * (2 << failures.min(7)), failures + 1);
                }
            }
        }
    }

    async fn begin(&mut self) -> Result<(), StoreError> {
        match self.kv.get(BEGAN).await? {
            Some(earlier) => self.reader.began = earlier,
            None => self.kv.put(BEGAN, &self.reader.began).await?,
        }
        Ok(())
    }

    /// Finds the talk that was left unread by a restart, or by another node.
    async fn look_at_new_accounts(&mut self) -> Result<(), StoreError> {
        let statuses = self.bot.accounts.statuses().into_iter();
        let served: HashSet<_> = statuses.filter(|it| it.connected && !it.elsewhere).map(|it| it.id).collect();
        self.looked_at.retain(|account| served.contains(account));
        for account in served {
            if !self.looked_at.contains(&account) {
                self.lulls.expect_talk_in(self.bot.directory.recent_chats(&account, CHATS_LOOKED_AT).await?);
                self.looked_at.insert(account);
            }
        }
        Ok(())
    }
}
