//! Counts the stickers that a chat has used and that are not in its collection.
//!
//! Most are never seen again, so a chat's counts lie in 256 buckets by the start of their hash, and each bucket keeps its
//! latest few. That bounds them, and counting one use takes one small read and one small write.

use jiff::SignedDuration;
use liao_core::{erasure::Erased, ids::ChatId, plugin::Kv, store::StoreError};
use serde::{Deserialize, Serialize};

use super::{
    postings::{Posting, Postings},
    sticker::in_key,
};

const BUCKET_DIGITS: usize = 2;
const BUCKETS: usize = 256;
const PER_BUCKET: usize = 8;
/// Uses that lie further back say nothing about a group's habits.
pub const RECENT: SignedDuration = SignedDuration::from_hours(30 * 24);

/// A sticker that may yet be collected.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Candidate {
    hash: String,
    pub postings: Postings,
    /// Whether it was found unfit, so that it is not paid for again.
    pub is_unfit: bool,
}

pub struct Tally {
    kv: Kv,
    changing: tokio::sync::Mutex<()>,
}

fn prefix(chat: &ChatId) -> String {
    format!("tally:{}", in_key(chat))
}

impl Tally {
    pub fn new(kv: Kv) -> Self {
        Self { kv, changing: Default::default() }
    }

    /// Counts a use, and returns the sticker's count.
    pub async fn count(&self, chat: &ChatId, hash: &str, posting: Posting) -> Result<Candidate, StoreError> {
        self.change(chat, hash, |candidate| {
            candidate.postings.0.retain(|earlier| posting.at.duration_since(earlier.at) < RECENT);
            candidate.postings.add(posting);
            candidate.clone()
        })
        .await
    }

    /// Starts a sticker's count anew, and returns what it was.
    pub async fn take(&self, chat: &ChatId, hash: &str) -> Result<Postings, StoreError> {
        self.change(chat, hash, |candidate| std::mem::take(&mut candidate.postings)).await
    }

    pub async fn mark_unfit(&self, chat: &ChatId, hash: &str) -> Result<(), StoreError> {
        self.change(chat, hash, |candidate| candidate.is_unfit = true).await
    }

    pub async fn erase(&self, erased: &Erased) -> Result<(), StoreError> {
        let _alone = self.changing.lock().await;
        let mut changes = Vec::new();
        for (key, mut bucket) in self.kv.list::<Vec<Candidate>>(&prefix(&erased.chat), BUCKETS).await? {
            let mut is_changed = false;
            for candidate in &mut bucket {
                is_changed |= candidate.postings.erase(erased);
            }
            if is_changed {
                changes.push((key, stored(bucket)?));
            }
        }
        if changes.is_empty() { Ok(()) } else { self.kv.commit(changes).await }
    }

    async fn change<T>(
        &self,
        chat: &ChatId,
        hash: &str,
        change: impl FnOnce(&mut Candidate) -> T + Send,
    ) -> Result<T, StoreError> {
        let _alone = self.changing.lock().await;
        let key = prefix(chat) + hash.get(..BUCKET_DIGITS).unwrap_or(hash);
        let mut bucket: Vec<Candidate> = self.kv.get(&key).await?.unwrap_or_default();
        let known = bucket.iter().position(|candidate| candidate.hash == hash).map(|place| bucket.remove(place));
        let mut candidate = known.unwrap_or_else(|| Candidate { hash: hash.into(), ..Candidate::default() });
        let result = change(&mut candidate);
        bucket.insert(0, candidate);
        self.kv.commit(vec![(key, stored(bucket)?)]).await?;
        Ok(result)
    }
}

/// What is kept of a bucket, which has its latest first.
fn stored(mut bucket: Vec<Candidate>) -> serde_json::Result<Option<serde_json::Value>> {
    bucket.retain(|candidate| !candidate.postings.0.is_empty());
    bucket.truncate(PER_BUCKET);
    (!bucket.is_empty()).then(|| serde_json::to_value(bucket)).transpose()
}
