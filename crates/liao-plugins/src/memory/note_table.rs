//! Where notes are stored, and the copies of them that spare a turn from reading them all.
//!
//! A note's key is `note/<chat>/<subject>/<id>`, and every read names the chat, so no read can return another chat's.
//! `note/<chat>/!` is a version that changes with them. `person/<id>/<chat>` marks the chats with notes about or by a
//! person, and `ledger/<chat>` holds a chat's [`Ledger`].

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use liao_core::{
    ids::{ChatId, UserId},
    plugin::Kv,
    store::StoreError,
};
use serde::Deserialize;
use serde_json::{Value, json, to_value};
use tokio::{sync::MutexGuard, time::Instant};

use super::{
    ledger::Ledger,
    note::{KeptNote, LEARNED_PER_CHAT, NOTES_PER_CHAT},
};

/// The most notes in memory, which is a few megabytes. The chats that were read longest ago give way.
const MOST_CACHED: usize = 20_000;

/// A chat's notes at one version, oldest first.
#[derive(Clone)]
struct Snapshot {
    /// A chat has none while it has no notes, or until they are first changed by a release that has versions.
    version: Option<u64>,
    notes: Arc<[KeptNote]>,
}

pub(super) struct NoteTable {
    kv: Kv,
    cached: parking_lot::Mutex<HashMap<ChatId, (Snapshot, Instant)>>,
    /// Keeps changes that run side by side from passing the caps together, or from bringing an erased note back.
    changing: tokio::sync::Mutex<()>,
}

fn chat_prefix(chat: &ChatId) -> String {
    format!("note/{chat}/")
}

fn version_key(chat: &ChatId) -> String {
    chat_prefix(chat) + "!"
}

fn key(chat: &ChatId, note: &KeptNote) -> String {
    let subject = note.about.as_ref().map_or_else(|| "chat".into(), UserId::to_string);
    format!("{}{subject}/{}", chat_prefix(chat), note.id)
}

fn ledger_key(chat: &ChatId) -> String {
    format!("ledger/{chat}")
}

fn person_prefix(person: &UserId) -> String {
    format!("person/{person}/")
}

impl NoteTable {
    pub(super) fn new(kv: Kv) -> Self {
        Self { kv, cached: parking_lot::Mutex::default(), changing: tokio::sync::Mutex::default() }
    }

    /// A chat's notes, oldest first. It takes one read, or two if another node has changed them.
    pub(super) async fn notes(&self, chat: &ChatId) -> Result<Arc<[KeptNote]>, StoreError> {
        Ok(self.snapshot(chat).await?.notes)
    }

    pub(super) async fn ledger(&self, chat: &ChatId) -> Result<Ledger, StoreError> {
        Ok(self.kv.get(&ledger_key(chat)).await?.unwrap_or_default())
    }

    /// The chats that may have notes about or by `person`.
    pub(super) async fn chats_of(&self, person: &UserId) -> Result<Vec<ChatId>, StoreError> {
        Ok(self.kv.list(&person_prefix(person), 10_000).await?.into_iter().map(|(_, chat)| chat).collect())
    }

    /// A chat's notes and ledger, to be changed and committed. Other changes wait meanwhile.
    pub(super) async fn change<'a>(&'a self, chat: &'a ChatId) -> Result<Change<'a>, StoreError> {
        let alone = self.changing.lock().await;
        let stored = self.snapshot(chat).await?;
        let stored_ledger = self.ledger(chat).await?;
        Ok(Change {
            notes: stored.notes.to_vec(),
            ledger: stored_ledger.clone(),
            table: self,
            chat,
            stored,
            stored_ledger,
            _alone: alone,
        })
    }

    async fn snapshot(&self, chat: &ChatId) -> Result<Snapshot, StoreError> {
        let cached = self.cached.lock().get_mut(chat).map(|(snapshot, used)| {
            *used = Instant::now();
            snapshot.clone()
        });
        if let Some(cached) = cached {
            if self.kv.get(&version_key(chat)).await? == cached.version {
                return Ok(cached);
            }
            self.cached.lock().remove(chat);
        }
        let mut version = None;
        let mut notes = Vec::new();
        for (_, value) in self.kv.list::<Value>(&chat_prefix(chat), NOTES_PER_CHAT + LEARNED_PER_CHAT + 1).await? {
            match value.as_u64() {
                Some(number) => version = Some(number),
                None => notes.push(KeptNote::deserialize(value)?),
            }
        }
        notes.sort_by_key(|note| (note.at, note.source));
        let snapshot = Snapshot { version, notes: notes.into() };
        if version.is_some() {
            self.cache(chat, snapshot.clone());
        }
        Ok(snapshot)
    }

    fn cache(&self, chat: &ChatId, snapshot: Snapshot) {
        let mut cached = self.cached.lock();
        let mut count = snapshot.notes.len() + cached.values().map(|(other, _)| other.notes.len()).sum::<usize>();
        while count > MOST_CACHED
            && let Some(stalest) = cached.iter().min_by_key(|(_, (_, used))| *used).map(|(chat, _)| chat.clone())
        {
            count -= cached.remove(&stalest).map_or(0, |(gone, _)| gone.notes.len());
        }
        cached.insert(chat.clone(), (snapshot, Instant::now()));
    }
}

/// A change to one chat. Dropping it changes nothing.
pub(super) struct Change<'a> {
    pub(super) notes: Vec<KeptNote>,
    pub(super) ledger: Ledger,
    table: &'a NoteTable,
    chat: &'a ChatId,
    stored: Snapshot,
    stored_ledger: Ledger,
    _alone: MutexGuard<'a, ()>,
}

impl Change<'_> {
    /// Stores what differs, all or nothing.
    pub(super) async fn commit(self) -> Result<(), StoreError> {
        let chat = self.chat;
        let mut gone: HashMap<_, _> = self.stored.notes.iter().map(|note| (key(chat, note), note)).collect();
        let mut writes = Vec::new();
        for note in &self.notes {
            let key = key(chat, note);
            if gone.remove(&key) != Some(note) {
                writes.push((key, Some(to_value(note)?)));
            }
        }
        writes.extend(gone.into_keys().map(|key| (key, None)));
        if !writes.is_empty() || self.stored.version.is_none() && !self.notes.is_empty() {
            let version = (!self.notes.is_empty()).then(|| json!(fastrand::u64(..1 << 53)));
            writes.push((version_key(chat), version));
            let marked = people_of(&self.stored.notes);
            let named = people_of(&self.notes);
            for person in marked.symmetric_difference(&named) {
                writes.push((format!("{}{chat}", person_prefix(person)), named.contains(person).then(|| json!(chat))));
            }
            self.table.cached.lock().remove(chat);
        }
        if self.ledger != self.stored_ledger {
            writes.push((ledger_key(chat), Some(to_value(&self.ledger)?)));
        }
        if writes.is_empty() { Ok(()) } else { self.table.kv.commit(writes).await }
    }

    /// Like [`commit`](Self::commit), and drops a mark of `person` that has outlived their notes.
    pub(super) async fn commit_without(self, person: &UserId) -> Result<(), StoreError> {
        if !people_of(&self.notes).contains(person) && !people_of(&self.stored.notes).contains(person) {
            self.table.kv.delete(&format!("{}{}", person_prefix(person), self.chat)).await?;
        }
        self.commit().await
    }
}

fn people_of(notes: &[KeptNote]) -> BTreeSet<&UserId> {
    notes.iter().flat_map(|note| note.about.iter().chain([&note.author])).collect()
}
