//! Where notes are stored.
//!
//! A note's key is `note/<chat>/<subject>/<id>`, and every read names the chat, so no read can return another chat's.
//! `person/<id>/<chat>` marks the chats with notes about or by a person.

use anyhow::ensure;
use liao_core::{
    Timestamp,
    erasure::{Erased, ErasureCause, Sources, expiry},
    ids::{ChatId, Seq, UserId},
    plugin::Kv,
    settings::Settings,
    store::StoreError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::{borrowed_words::BorrowedWords, new_id::new_id};

const NOTE_CHARS: usize = 200;
pub(super) const NOTES_PER_CHAT: usize = 2000;
/// Up to this many notes, reading a chat's all at once is cheaper than asking for each subject's.
const FEW: usize = 32;

/// Something that the bot keeps in mind in one chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeptNote {
    /// Its name within the chat: a few letters and digits.
    pub id: String,
    /// The person that it is about, or none for the chat itself.
    pub about: Option<UserId>,
    /// What it says.
    pub text: String,
    /// Who wrote the message that it came from.
    pub author: UserId,
    /// That message's position in the log.
    pub source: Seq,
    /// Other messages that it may have been made from.
    #[serde(flatten)]
    pub borrowed: BorrowedWords,
    /// When it was made.
    #[schemars(with = "String")]
    pub at: Timestamp,
}

/// Why a note was not changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(super) enum NoteError {
    /// The chat has no note of that id.
    #[error("there is no such note")]
    Unknown,
    /// The text is empty or too long.
    #[error("a note has 1 to {0} characters")]
    Length(usize),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub(super) struct NoteStore {
    kv: Kv,
    notes_per_person: usize,
    /// Keeps changes that run side by side from passing the caps together, or from bringing an erased note back.
    changing: Mutex<()>,
}

fn chat_prefix(chat: &ChatId) -> String {
    format!("note/{chat}/")
}

fn subject_prefix(chat: &ChatId, about: Option<&UserId>) -> String {
    chat_prefix(chat) + &about.map_or_else(|| "chat/".into(), |person| format!("{person}/"))
}

fn key(chat: &ChatId, note: &KeptNote) -> String {
    subject_prefix(chat, note.about.as_ref()) + &note.id
}

fn person_prefix(person: &UserId) -> String {
    format!("person/{person}/")
}

/// `text` on one line, if its length is that of a note.
fn tidy(text: &str) -> Result<String, NoteError> {
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    (1..=NOTE_CHARS).contains(&text.chars().count()).then_some(text).ok_or(NoteError::Length(NOTE_CHARS))
}

impl NoteStore {
    pub(super) fn new(kv: Kv, notes_per_person: usize) -> Self {
        Self { kv, notes_per_person, changing: Mutex::new(()) }
    }

    async fn read(&self, prefix: &str, limit: usize) -> Result<Vec<KeptNote>, StoreError> {
        Ok(self.kv.list(prefix, limit).await?.into_iter().map(|(_, note)| note).collect())
    }

    /// A chat's notes about `subjects`. With few notes or none, it takes one read.
    pub(super) async fn about(&self, chat: &ChatId, subjects: &[Option<&UserId>]) -> Result<Vec<KeptNote>, StoreError> {
        let mut notes = self.read(&chat_prefix(chat), FEW + 1).await?;
        if notes.len() > FEW {
            notes.clear();
            for &subject in subjects {
                notes.extend(self.read(&subject_prefix(chat, subject), NOTES_PER_CHAT).await?);
            }
        }
        notes.retain(|note| subjects.contains(&note.about.as_ref()));
        Ok(notes)
    }

    pub(super) async fn find(&self, chat: &ChatId, id: &str) -> Result<KeptNote, NoteError> {
        self.list(chat).await?.into_iter().find(|note| note.id == id).ok_or(NoteError::Unknown)
    }

    /// Stores `note` under a new id and returns that, or returns the id of a note that says the same.
    pub(super) async fn add(&self, chat: &ChatId, mut note: KeptNote) -> anyhow::Result<String> {
        note.text = tidy(&note.text)?;
        let _alone = self.changing.lock().await;
        let known = self.list(chat).await?;
        if let Some(same) = known.iter().find(|other| other.about == note.about && other.text == note.text) {
            return Ok(same.id.clone());
        }
        // Counted by author, so that nobody can use up another's allowance. Nothing is dropped to make room.
        let own = known.iter().filter(|other| other.author == note.author).count();
        ensure!(own < self.notes_per_person, "{own} notes are from this person, which is the limit; forget one first");
        ensure!(known.len() < NOTES_PER_CHAT, "this chat has {NOTES_PER_CHAT} notes, which is the limit");
        note.id = new_id(|id| known.iter().any(|other| other.id == id));
        // The marks come first, so that a crash leaves no note that its person cannot find.
        for person in note.about.iter().filter(|&about| *about != note.author).chain([&note.author]) {
            self.kv.put(&format!("{}{chat}", person_prefix(person)), chat).await?;
        }
        self.kv.put(&key(chat, &note), &note).await?;
        Ok(note.id)
    }

    pub(super) async fn remove(&self, chat: &ChatId, note: &KeptNote) -> Result<(), StoreError> {
        let _alone = self.changing.lock().await;
        self.kv.delete(&key(chat, note)).await
    }

    /// A chat's notes, oldest first.
    pub(super) async fn list(&self, chat: &ChatId) -> Result<Vec<KeptNote>, StoreError> {
        let mut notes = self.read(&chat_prefix(chat), NOTES_PER_CHAT).await?;
        notes.sort_by_key(|note| note.at);
        Ok(notes)
    }

    /// Replaces a note's text, and returns the note.
    pub(super) async fn edit(&self, chat: &ChatId, id: &str, text: &str) -> Result<KeptNote, NoteError> {
        let _alone = self.changing.lock().await;
        let note = KeptNote { text: tidy(text)?, ..self.find(chat, id).await? };
        self.kv.put(&key(chat, &note), &note).await?;
        Ok(note)
    }

    pub(super) async fn delete(&self, chat: &ChatId, id: &str) -> Result<(), NoteError> {
        Ok(self.remove(chat, &self.find(chat, id).await?).await?)
    }

    /// The chats that may have notes about or by `person`.
    pub(super) async fn chats_of(&self, person: &UserId) -> Result<Vec<ChatId>, StoreError> {
        Ok(self.kv.list(&person_prefix(person), 10_000).await?.into_iter().map(|(_, chat)| chat).collect())
    }

    /// Erases the notes that came from erased messages, and those about a person who is forgotten.
    pub(super) async fn erase(&self, erased: &Erased) -> Result<(), StoreError> {
        let _alone = self.changing.lock().await;
        let chat = &erased.chat;
        let expires = matches!(erased.cause, ErasureCause::Expired(_));
        let mut keeps_theirs = false;
        for note in self.list(chat).await? {
            let is_theirs =
                erased.person().is_some_and(|person| concerns(chat, &note, person) || note.author == *person);
            let came_from_it =
                note.borrowed.are_taken_by(erased, note.source) || expires && erased.redacted.contains(&note.source);
            if came_from_it || is_theirs && note.source <= erased.until {
                self.kv.delete(&key(chat, &note)).await?;
            } else {
                keeps_theirs |= is_theirs;
            }
        }
        match erased.person() {
            Some(person) if !keeps_theirs => self.kv.delete(&format!("{}{chat}", person_prefix(person))).await,
            _ => Ok(()),
        }
    }
}

/// Whether a model may still be shown a note. One that has expired may have yet to be erased.
pub(super) fn is_current(note: &KeptNote, settings: &Settings, now: Timestamp) -> bool {
    expiry(settings.limits.retention_days, now).is_none_or(|moment| note.source >= Seq::at(moment))
}

/// The messages that `notes` came from, and the people that they are about.
pub(super) fn sources_of(notes: &[KeptNote]) -> Sources {
    let own = Sources::messages(notes.iter().map(|note| note.source))
        .and(&Sources::people(notes.iter().filter_map(|note| note.about.clone())));
    notes.iter().fold(own, |all, note| all.and(&note.borrowed.sources()))
}

/// Whether a note is about `person`, as every note of their private chat is.
pub(super) fn concerns(chat: &ChatId, note: &KeptNote, person: &UserId) -> bool {
    note.about.as_ref() == Some(person) || chat.key.person() == Some(person)
}
