//! From when on an account's log may lack messages.
//!
//! A catch-up reads back to the last message that was logged before a gap was noticed. What is logged later would hide
//! the gap from the next start, so each such moment is stored first, and stays until its missed messages are stored.

use std::collections::{BTreeSet, HashMap};

use liao_core::{
    Timestamp,
    bot::Bot,
    ids::{AccountId, Seq},
    plugin::Kv,
    store::{MessageQuery, StoreError},
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

/// How many moments wait for the store. The oldest are kept, since they reach furthest back.
const MAX_UNSTORED: usize = 8;
/// How many stored moments one catch-up settles, the oldest first. The rest wait for the next.
const MAX_SETTLED: usize = 1000;
/// How many chats are searched for a sign that an account was served before.
const CHATS_SEARCHED: usize = 50;
const LINES_SEARCHED: usize = 20;

/// An absence that no catch-up has got through yet.
#[derive(Clone, Copy)]
pub(crate) struct Gap {
    /// What was logged from this moment on says nothing of what was missed before.
    pub(crate) noticed: Timestamp,
    /// What was said before this moment was not said to liao.
    pub(crate) serving_since: Timestamp,
}

/// The stored moments that a [`Gap`] stands for. One that is noted meanwhile is not among them, and so stays open.
pub(crate) struct Moments(Vec<Timestamp>);

#[derive(Serialize, Deserialize)]
struct Record {
    serving_since: Timestamp,
}

pub(crate) struct Gaps {
    kv: Kv,
    unstored: Mutex<HashMap<AccountId, BTreeSet<Timestamp>>>,
}

fn record_key(account: &AccountId) -> String {
    format!("catch_up:{account}")
}

fn moments_prefix(account: &AccountId) -> String {
    format!("gap:{account}:")
}

/// Each moment has its own key, so that no connection or node overwrites another's.
fn moment_key(account: &AccountId, moment: Timestamp) -> String {
    format!("{}{:020}", moments_prefix(account), moment.as_microsecond())
}

impl Gaps {
    pub(crate) fn new(kv: Kv) -> Self {
        Self { kv, unstored: Mutex::default() }
    }

    /// The account may have missed messages since the last one that was logged before `moment`.
    pub(crate) fn note(&self, account: &AccountId, moment: Timestamp) {
        let mut unstored = self.unstored.lock();
        let moments = unstored.entry(account.clone()).or_default();
        moments.insert(moment);
        if moments.len() > MAX_UNSTORED {
            moments.pop_last();
        }
    }

    /// Stores what was noted. It may be cancelled and called again.
    pub(crate) async fn save(&self, account: &AccountId) -> Result<(), StoreError> {
        let noted = self.unstored.lock().get(account).cloned().unwrap_or_default();
        if !noted.is_empty() {
            let changes = noted.iter().map(|&moment| (moment_key(account, moment), Some(json!(moment))));
            self.kv.commit(changes.collect()).await?;
            self.unstored.lock().entry(account.clone()).or_default().retain(|moment| !noted.contains(moment));
        }
        Ok(())
    }

    /// The open gaps as one, which begins with the oldest. An account's very first connection ends no gap.
    pub(crate) async fn open(&self, account: &AccountId, bot: &Bot) -> Result<Option<(Gap, Moments)>, StoreError> {
        self.save(account).await?;
        let listed = self.kv.list(&moments_prefix(account), MAX_SETTLED).await?;
        let mut moments: Vec<Timestamp> = listed.into_iter().map(|(_, moment)| moment).collect();
        let Some(&first) = moments.first() else { return Ok(None) };
        let serving_since = match self.kv.get(&record_key(account)).await? {
            Some(Record { serving_since }) if serving_since <= first => serving_since,
            stored => {
                let mut changes = Vec::new();
                let serving_since = match stored {
                    // Our clock has been set back.
                    Some(_) => first,
                    None => last_logged(bot, account, first).await?.unwrap_or_else(|| {
                        changes.push((moment_key(account, moments.remove(0)), None));
                        first
                    }),
                };
                changes.push((record_key(account), Some(json!(Record { serving_since }))));
                self.kv.commit(changes).await?;
                serving_since
            }
        };
        Ok(moments.first().copied().map(|noticed| (Gap { noticed, serving_since }, Moments(moments))))
    }

    /// What was missed before these moments is in the store.
    pub(crate) async fn close(&self, account: &AccountId, moments: Moments) -> Result<(), StoreError> {
        self.kv.commit(moments.0.into_iter().map(|moment| (moment_key(account, moment), None)).collect()).await
    }
}

/// When something was last logged before `moment`, for a log that is older than its account's [`Record`].
async fn last_logged(bot: &Bot, account: &AccountId, moment: Timestamp) -> Result<Option<Timestamp>, StoreError> {
    for chat in bot.directory.recent_chats(account, CHATS_SEARCHED).await? {
        let query = MessageQuery {
            before: Some(Seq::at(moment)),
            include_hidden: true,
            ..MessageQuery::latest(&chat, LINES_SEARCHED)
        };
        // Imported lines have no id. Another bot heard those, and may have answered what followed them.
        let heard = bot.log.messages(query).await?.into_iter().filter(|message| message.id.is_some());
        if let Some(last) = heard.map(|message| message.seq).max() {
            return Ok(Some(last.issued_at()));
        }
    }
    Ok(None)
}
