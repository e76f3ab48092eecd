//! From when on an account's log may lack messages.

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

/// How many moments wait for the store. The oldest are kept, since they reach furthest back.
const MAX_UNSTORED: usize = 8;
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

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Record {
    serving_since: Timestamp,
    /// When the oldest open gap was noticed. It is stored, since what is logged after it would hide it from a later
    /// start.
    gap: Option<Timestamp>,
}

pub(crate) struct Gaps {
    kv: Kv,
    unstored: Mutex<HashMap<AccountId, BTreeSet<Timestamp>>>,
}

fn key(account: &AccountId) -> String {
    format!("catch_up:{account}")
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

    /// Stores what was noted, and returns the oldest open gap. An account's very first connection ends no gap.
    pub(crate) async fn open(&self, account: &AccountId, bot: &Bot) -> Result<Option<Gap>, StoreError> {
        let noted = self.unstored.lock().get(account).cloned().unwrap_or_default();
        let stored: Option<Record> = self.kv.get(&key(account)).await?;
        let mut record = match (stored, noted.first()) {
            (Some(record), _) => record,
            (None, Some(&first)) => {
                Record { serving_since: last_logged(bot, account, first).await?.unwrap_or(first), gap: None }
            }
            (None, None) => return Ok(None),
        };
        let ending_a_gap = noted.iter().copied().filter(|&moment| moment != record.serving_since);
        record.gap = ending_a_gap.chain(record.gap).min();
        // Our clock may have been set back.
        record.serving_since = record.gap.map_or(record.serving_since, |gap| gap.min(record.serving_since));
        if stored != Some(record) {
            self.kv.put(&key(account), &record).await?;
        }
        self.unstored.lock().entry(account.clone()).or_default().retain(|moment| !noted.contains(moment));
        Ok(record.gap.map(|noticed| Gap { noticed, serving_since: record.serving_since }))
    }

    pub(crate) async fn close(&self, account: &AccountId, gap: Gap) -> Result<(), StoreError> {
        self.kv.put(&key(account), &Record { serving_since: gap.serving_since, gap: None }).await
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
