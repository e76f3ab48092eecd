//! The stickers, and the pins that keep their pictures.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use anyhow::{bail, ensure};
use liao_core::{
    Timestamp,
    erasure::{Erased, ErasureCause},
    host::{Media, MediaError},
    ids::{ChatId, UserId},
    plugin::Kv,
    store::StoreError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::settings::MemesSettings;

pub const MOST_STICKERS: usize = 10_000;
/// How much of a hash names a sticker to the model.
const SHORT_HASH: usize = 8;
const STICKERS: &str = "sticker:";
/// Written before a picture is pinned, so that no pin is forgotten whatever becomes of its sticker.
const PINS: &str = "pin:";

/// A sticker in the collection.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Sticker {
    /// Its picture in the media store.
    pub hash: String,
    /// What it shows.
    pub description: String,
    /// Words to find it by.
    pub tags: Vec<String>,
    /// The chat that it came from.
    pub chat: ChatId,
    /// Who posted it.
    pub sender: UserId,
    /// Whether other chats may use it.
    pub shared: bool,
    /// When it was archived.
    #[schemars(with = "String")]
    pub added: Timestamp,
}

impl Sticker {
    pub(super) fn key(&self) -> String {
        key_prefix((!self.shared).then_some(&self.chat)) + &self.hash
    }

    pub(super) fn short_hash(&self) -> &str {
        self.hash.get(..SHORT_HASH).unwrap_or(&self.hash)
    }

    /// What it is found by.
    pub(super) fn words(&self) -> String {
        format!("{} {}", self.tags.join(" "), self.description)
    }

    /// How the model sees it.
    pub(super) fn line(&self) -> String {
        format!("{} {} ({})", self.short_hash(), self.description, self.tags.join(","))
    }
}

/// The prefix of the keys of one chat's own stickers, or of the shared ones.
fn key_prefix(chat: Option<&ChatId>) -> String {
    let Some(chat) = chat else { return format!("{STICKERS}all:") };
    // An id with a realm has colons of its own, which would make one chat's prefix the start of another's.
    let [account, key] = [chat.account.to_string(), chat.key.to_string()].map(|id| id.replace(':', "%3A"));
    format!("{STICKERS}{account}:{key}:")
}

/// The one hash among those of `stickers` that starts with `start`.
pub fn identify(stickers: &[Sticker], start: &str) -> anyhow::Result<String> {
    let start = start.trim().to_lowercase();
    ensure!(start.len() >= SHORT_HASH, "a hash has at least {SHORT_HASH} characters");
    let hashes: HashSet<_> =
        stickers.iter().map(|sticker| &sticker.hash).filter(|hash| hash.starts_with(&start)).collect();
    match Vec::from_iter(hashes)[..] {
        [hash] => Ok(hash.clone()),
        [] => bail!("there is no sticker {start}"),
        ref several => bail!("{start} could be any of {several:?}"),
    }
}

pub struct Collection {
    kv: Kv,
    pub media: Arc<dyn Media>,
    pub settings: MemesSettings,
    /// Keeps a sweep from releasing a picture whose sticker is about to be written.
    changing: tokio::sync::Mutex<()>,
}

impl Collection {
    pub fn new(kv: Kv, media: Arc<dyn Media>, settings: MemesSettings) -> Self {
        Self { kv, media, settings, changing: Default::default() }
    }

    async fn list(&self, prefix: &str) -> Result<Vec<Sticker>, StoreError> {
        Ok(self.kv.list(prefix, MOST_STICKERS).await?.into_iter().map(|(_, sticker)| sticker).collect())
    }

    /// The stickers of every chat.
    pub async fn all(&self) -> Result<Vec<Sticker>, StoreError> {
        self.list(STICKERS).await
    }

    /// The stickers that `chat` may use, newest first.
    pub async fn usable(&self, chat: &ChatId) -> Result<Vec<Sticker>, StoreError> {
        let mut stickers = self.list(&key_prefix(Some(chat))).await?;
        let mut seen = HashSet::new();
        stickers.extend(self.list(&key_prefix(None)).await?);
        stickers.retain(|sticker| seen.insert(sticker.hash.clone()));
        stickers.sort_by_key(|sticker| Reverse(sticker.added));
        Ok(stickers)
    }

    /// Adds `sticker`, unless its chat can use that picture already, and says whether it did.
    pub async fn add(&self, sticker: &Sticker) -> anyhow::Result<bool> {
        let _alone = self.changing.lock().await;
        let all = self.all().await?;
        if all.iter().any(|other| other.hash == sticker.hash && (other.shared || other.chat == sticker.chat)) {
            return Ok(false);
        }
        let from_here = all.iter().filter(|other| other.chat == sticker.chat).count();
        ensure!(all.len() < self.settings.max_stickers, "the collection is full (`plugins.memes.max_stickers`)");
        ensure!(from_here < self.settings.max_per_chat, "this chat has added enough (`plugins.memes.max_per_chat`)");
        self.sweep(&all).await?;
        self.kv.put(&format!("{PINS}{}", sticker.hash), &true).await?;
        self.media.pin(&sticker.hash, true).await?;
        self.kv.put(&sticker.key(), sticker).await?;
        Ok(true)
    }

    /// Removes the stickers that are `unwanted`, and returns them.
    pub async fn remove(&self, unwanted: impl Fn(&Sticker) -> bool + Send) -> anyhow::Result<Vec<Sticker>> {
        let _alone = self.changing.lock().await;
        let (removed, kept): (Vec<_>, Vec<_>) = self.all().await?.into_iter().partition(unwanted);
        for sticker in &removed {
            self.kv.delete(&sticker.key()).await?;
        }
        self.sweep(&kept).await?;
        Ok(removed)
    }

    /// Removes what a person posted, or took back, with the pictures that the pins had kept from being erased.
    pub async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let goes = |sticker: &Sticker| match &erased.cause {
            ErasureCause::Person(person) => sticker.sender == *person,
            ErasureCause::TakenBack(_) => erased.media.contains(&sticker.hash),
            ErasureCause::Expired(_) => false,
        };
        for sticker in self.remove(|sticker| sticker.chat == erased.chat && goes(sticker)).await? {
            self.media.erase(&sticker.hash).await?;
        }
        Ok(())
    }

    /// Releases the pictures of stickers whose keys were deleted from outside.
    pub async fn release_unused(&self) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        self.sweep(&self.all().await?).await
    }

    /// Releases each pinned picture that none of `stickers` shows.
    async fn sweep(&self, stickers: &[Sticker]) -> anyhow::Result<()> {
        let needed: HashSet<_> = stickers.iter().map(|sticker| sticker.hash.as_str()).collect();
        for (key, _) in self.kv.list::<bool>(PINS, 2 * MOST_STICKERS).await? {
            let hash = &key[PINS.len()..];
            if !needed.contains(hash) {
                match self.media.pin(hash, false).await {
                    Ok(()) | Err(MediaError::Missing) => self.kv.delete(&key).await?,
                    Err(error) => return Err(error.into()),
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_chats_prefix_starts_anothers_and_onebots_stay_as_they_are() {
        let prefix = |chat: &str| key_prefix(Some(&chat.parse().unwrap()));
        assert_eq!(prefix("10001/group-30001"), "sticker:10001:group-30001:");
        let chats = ["m:1/group-m:a", "m:1/group-m:a:b", "m:1/group-m:a~7", "n:1/group-n:a", "all:1/group-all:a"];
        let mut prefixes = chats.map(prefix).to_vec();
        prefixes.push(key_prefix(None));
        for prefix in &prefixes {
            assert_eq!(prefixes.iter().filter(|other| other.starts_with(prefix)).count(), 1, "{prefix}");
        }
    }
}
