//! The stickers, the pins that keep their pictures, and the pictures that the operator has removed.

use std::{cmp::Reverse, collections::HashSet, sync::Arc};

use anyhow::{Context, ensure};
use liao_core::{
    Timestamp,
    erasure::{Erased, ErasureCause},
    host::{Media, MediaError},
    ids::ChatId,
    plugin::Kv,
    store::StoreError,
};
use serde_json::{Value, json};

use super::{
    postings::Posting,
    settings::MemesSettings,
    sticker::{STICKERS, Sticker, key_prefix},
    tally::RECENT,
};

pub const MOST_STICKERS: usize = 10_000;
/// Written before a picture is pinned, so that no pin is forgotten whatever becomes of its sticker. It is true while a
/// sticker shows the picture, so one that is true and has none tells that the operator deleted the sticker's key.
const PINS: &str = "pin:";
const REMOVED: &str = "removed:";

type Change = (String, Option<Value>);

pub struct Collection {
    kv: Kv,
    pub media: Arc<dyn Media>,
    pub settings: MemesSettings,
    /// Keeps a sweep from releasing a picture whose sticker is about to be written.
    changing: tokio::sync::Mutex<()>,
}

/// What became of the operator's change to a sticker.
pub enum Edit {
    Done(Box<Sticker>),
    NoSuchSticker,
    /// Another sticker of the same picture is where this one would go.
    Duplicate,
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

    /// The sticker of this picture that `chat` may use.
    pub async fn find(&self, chat: &ChatId, hash: &str) -> Result<Option<Sticker>, StoreError> {
        match self.kv.get(&(key_prefix(Some(chat)) + hash)).await? {
            None => self.kv.get(&(key_prefix(None) + hash)).await,
            own => Ok(own),
        }
    }

    /// Whether the operator has removed this picture.
    pub async fn is_barred(&self, hash: &str) -> Result<bool, StoreError> {
        Ok(self.kv.get::<Value>(&format!("{REMOVED}{hash}")).await?.is_some())
    }

    /// Whether a picture could be collected now. Ask before paying for its description.
    pub async fn would_collect(&self, chat: &ChatId, hash: &str, now: Timestamp) -> anyhow::Result<bool> {
        let _alone = self.changing.lock().await;
        self.sweep().await?;
        Ok(!self.is_barred(hash).await? && self.make_room(&self.all().await?, chat, now - RECENT).is_ok())
    }

    /// Adds `sticker`, unless its chat can use that picture already, and says whether it did.
    pub async fn add(&self, sticker: &Sticker) -> anyhow::Result<bool> {
        let _alone = self.changing.lock().await;
        if self.find(&sticker.chat, &sticker.hash).await?.is_some() {
            return Ok(false);
        }
        self.sweep().await?;
        ensure!(!self.is_barred(&sticker.hash).await?, "the operator has removed that sticker for good");
        let all = self.all().await?;
        // What someone asks for comes before what collected itself.
        let idle_since = if sticker.collected { sticker.added - RECENT } else { Timestamp::MAX };
        if let Some(displaced) = self.make_room(&all, &sticker.chat, idle_since)? {
            self.delete(std::slice::from_ref(displaced), Vec::new()).await?;
        }
        let pin = format!("{PINS}{}", sticker.hash);
        if self.kv.get::<bool>(&pin).await?.is_none() {
            self.kv.put(&pin, &false).await?;
        }
        self.media.pin(&sticker.hash, true).await?;
        self.kv.commit(vec![put(sticker), (pin, Some(json!(true)))]).await?;
        Ok(true)
    }

    /// If the collection is full, the collected sticker of `chat` that must give way: the one unused for longest.
    fn make_room<'a>(
        &self,
        all: &'a [Sticker],
        chat: &ChatId,
        idle_since: Timestamp,
    ) -> anyhow::Result<Option<&'a Sticker>> {
        let own = || all.iter().filter(|sticker| sticker.chat == *chat);
        let full = if all.len() >= self.settings.max_stickers {
            "the collection is full (`plugins.memes.max_stickers`)"
        } else if own().count() >= self.settings.max_per_chat {
            "this chat has added enough (`plugins.memes.max_per_chat`)"
        } else {
            return Ok(None);
        };
        let idle = own().filter(|sticker| sticker.is_as_collected() && sticker.last_used() < idle_since);
        idle.min_by_key(|sticker| sticker.last_used()).context(full).map(Some)
    }

    /// Adds a use to the sources of a chat's collected sticker, so that it outlives its first ones.
    pub async fn note_use(&self, chat: &ChatId, hash: &str, posting: Posting) -> Result<(), StoreError> {
        let _alone = self.changing.lock().await;
        let own = self.find(chat, hash).await?.filter(|sticker| sticker.collected && sticker.chat == *chat);
        let Some(mut sticker) = own else { return Ok(()) };
        sticker.sources.add(posting);
        self.kv.commit(vec![put(&sticker)]).await
    }

    /// Makes the operator's change to the sticker under `key`.
    pub async fn edit(&self, key: &str, change: impl FnOnce(&mut Sticker) + Send) -> Result<Edit, StoreError> {
        let _alone = self.changing.lock().await;
        let all = self.all().await?;
        let Some(mut sticker) = all.iter().find(|sticker| sticker.key() == key).cloned() else {
            return Ok(Edit::NoSuchSticker);
        };
        change(&mut sticker);
        sticker.edited = true;
        if sticker.key() != key && all.iter().any(|other| other.key() == sticker.key()) {
            return Ok(Edit::Duplicate);
        }
        self.kv.commit(vec![(key.into(), None), put(&sticker)]).await?;
        Ok(Edit::Done(Box::new(sticker)))
    }

    /// Removes a picture from every chat, and keeps it from ever being added again.
    pub async fn bar(&self, hash: &str) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        let mut copies = self.all().await?;
        copies.retain(|sticker| sticker.hash == hash);
        self.delete(&copies, vec![barring(hash)]).await
    }

    /// Removes what one chat has added of a picture. It can be added again.
    pub async fn remove(&self, chat: &ChatId, hash: &str) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        let mut own = self.all().await?;
        own.retain(|sticker| sticker.hash == hash && sticker.chat == *chat);
        self.delete(&own, Vec::new()).await
    }

    /// Takes erased messages out of the stickers' sources, and removes the stickers that came from them.
    pub async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        let mut gone = Vec::new();
        let mut changes = Vec::new();
        for mut sticker in self.all().await?.into_iter().filter(|sticker| sticker.chat == erased.chat) {
            let lost_a_source = sticker.sources.erase(erased);
            let goes = match &erased.cause {
                _ if sticker.collected => lost_a_source && !sticker.sources.are_enough(self.settings.collect_after),
                ErasureCause::Person(person) => sticker.sender == *person,
                ErasureCause::TakenBack(_) => erased.media.contains(&sticker.hash),
                ErasureCause::Expired(_) => false,
            };
            let was_their_find = erased.person() == Some(&sticker.sender);
            if goes {
                gone.push(sticker);
            } else if lost_a_source || was_their_find {
                sticker.sender = sticker.sources.0.first().map_or(sticker.sender, |first| first.sender.clone());
                changes.push(put(&sticker));
            }
        }
        if !gone.is_empty() || !changes.is_empty() {
            self.delete(&gone, changes).await?;
        }
        // The pins had kept these from being erased with their messages. Others' messages still need theirs.
        for sticker in gone.iter().filter(|sticker| !sticker.collected || sticker.sources.0.is_empty()) {
            self.media.erase(&sticker.hash).await?;
        }
        Ok(())
    }

    /// Releases the pictures of stickers whose keys were deleted from outside.
    pub async fn release_unused(&self) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        self.sweep().await
    }

    /// Deletes stickers in one commit with other `changes`, and releases their pictures.
    async fn delete(&self, stickers: &[Sticker], mut changes: Vec<Change>) -> anyhow::Result<()> {
        let keys: HashSet<_> = stickers.iter().map(Sticker::key).collect();
        let mut kept = self.all().await?;
        kept.retain(|sticker| !keys.contains(&sticker.key()));
        let needed: HashSet<_> = kept.iter().map(|sticker| &sticker.hash).collect();
        for sticker in stickers {
            changes.push((sticker.key(), None));
            changes.push((format!("{PINS}{}", sticker.hash), Some(json!(needed.contains(&sticker.hash)))));
        }
        self.kv.commit(changes).await?;
        self.sweep().await
    }

    /// Releases each pinned picture that no sticker shows.
    async fn sweep(&self) -> anyhow::Result<()> {
        let pins = self.kv.list::<bool>(PINS, 2 * MOST_STICKERS).await?;
        let stickers = self.all().await?;
        let needed: HashSet<_> = stickers.iter().map(|sticker| sticker.hash.as_str()).collect();
        for (key, was_shown) in pins {
            let hash = &key[PINS.len()..];
            if needed.contains(hash) {
                continue;
            }
            // It is read anew, since another node may have removed the sticker meanwhile.
            if was_shown && self.kv.get(&key).await? == Some(true) {
                self.kv.commit(vec![barring(hash)]).await?;
            }
            match self.media.pin(hash, false).await {
                Ok(()) | Err(MediaError::Missing) => self.kv.delete(&key).await?,
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

fn put(sticker: &Sticker) -> Change {
    (sticker.key(), Some(json!(sticker)))
}

fn barring(hash: &str) -> Change {
    (format!("{REMOVED}{hash}"), Some(json!(true)))
}
