//! The digests that have been paid for.

use liao_core::{
    Timestamp, async_trait,
    erasure::{Erased, Eraser, Sources},
    ids::{ChatId, Seq},
    plugin::Kv,
    store::StoreError,
};
use serde::{Deserialize, Serialize};

use super::passage::{Passage, fingerprint, sources_of};

/// How many digests a chat keeps. That is several times what one call can use.
const PER_CHAT: usize = 1000;

#[derive(Serialize, Deserialize)]
pub(super) struct StoredDigest {
    /// Where the first of its passages starts, and how many there are.
    pub(super) start: Seq,
    pub(super) parts: usize,
    /// It is used only for the very passages that it was made from, so it never holds words that the log has lost.
    pub(super) fingerprint: u64,
    pub(super) text: String,
    sources: Sources,
    made: Timestamp,
}

#[derive(Clone)]
pub(super) struct DigestStore {
    kv: Kv,
}

fn prefix(chat: &ChatId) -> String {
    format!("digest/{chat}/")
}

impl DigestStore {
    pub(super) fn new(kv: Kv) -> Self {
        Self { kv }
    }

    /// A chat's digests. Beyond its limit, those that were made first are deleted.
    pub(super) async fn list(&self, chat: &ChatId) -> Result<Vec<StoredDigest>, StoreError> {
        let mut entries = self.entries(chat).await?;
        entries.sort_by_key(|(_, digest)| std::cmp::Reverse(digest.made));
        for (key, _) in entries.split_off(PER_CHAT.min(entries.len())) {
            self.kv.delete(&key).await?;
        }
        Ok(entries.into_iter().map(|(_, digest)| digest).collect())
    }

    pub(super) async fn add(
        &self,
        chat: &ChatId,
        parts: &[Passage],
        text: &str,
        made: Timestamp,
    ) -> Result<(), StoreError> {
        let digest = StoredDigest {
            start: parts[0].span.0,
            parts: parts.len(),
            fingerprint: fingerprint(parts),
            text: text.into(),
            sources: sources_of(parts),
            made,
        };
        self.kv.put(&format!("{}{}-{:x}", prefix(chat), digest.start, digest.fingerprint), &digest).await
    }

    /// One call can add only so many beyond the limit before the next trims them.
    async fn entries(&self, chat: &ChatId) -> Result<Vec<(String, StoredDigest)>, StoreError> {
        self.kv.list(&prefix(chat), 10 * PER_CHAT).await
    }
}

#[async_trait]
impl Eraser for DigestStore {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        for (key, digest) in self.entries(&erased.chat).await? {
            if erased.takes_whole_chat() || erased.reaches(&digest.sources) {
                self.kv.delete(&key).await?;
            }
        }
        Ok(())
    }
}
