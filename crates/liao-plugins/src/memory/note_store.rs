//! Adding, rewording and erasing notes.

use std::sync::Arc;

use anyhow::ensure;
use liao_core::{
    bot::Clock,
    erasure::{Erased, ErasureCause},
    ids::{ChatId, Seq, UserId},
    plugin::Kv,
    store::StoreError,
};

use super::{
    note::{KeptNote, NOTE_CHARS, NOTES_PER_CHAT, concerns, tidy},
    note_table::NoteTable,
    opt_outs::OptOuts,
};
use crate::new_id::new_id;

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
    pub(super) table: NoteTable,
    pub(super) opt_outs: OptOuts,
    clock: Clock,
    notes_per_person: usize,
}

impl NoteStore {
    pub(super) fn new(kv: Kv, clock: Clock, notes_per_person: usize) -> Arc<Self> {
        Arc::new(Self { table: NoteTable::new(kv.clone()), opt_outs: OptOuts::new(kv), clock, notes_per_person })
    }

    /// A chat's notes, oldest first.
    pub(super) async fn list(&self, chat: &ChatId) -> Result<Vec<KeptNote>, StoreError> {
        Ok(self.table.notes(chat).await?.to_vec())
    }

    pub(super) async fn find(&self, chat: &ChatId, id: &str) -> Result<KeptNote, NoteError> {
        self.table.notes(chat).await?.iter().find(|note| note.id == id).cloned().ok_or(NoteError::Unknown)
    }

    /// Stores a note that the bot was told under a new id and returns that, or returns the id of one that says the same.
    pub(super) async fn add(&self, chat: &ChatId, mut note: KeptNote) -> anyhow::Result<String> {
        note.text = tidy(&note.text).ok_or(NoteError::Length(NOTE_CHARS))?;
        let mut change = self.table.change(chat).await?;
        if let Some(person) = note.about.as_ref().or(chat.key.person()) {
            let is_refused = self.opt_outs.covers(chat, person, note.source).await?;
            ensure!(!is_refused, "this person has asked that nothing be kept about them; they can send /memory on");
        }
        let known = &change.notes;
        if let Some(same) = known.iter().find(|other| other.about == note.about && other.text == note.text) {
            return Ok(same.id.clone());
        }
        // Counted by author, so that nobody can use up another's allowance. Nothing is dropped to make room.
        let told = || known.iter().filter(|other| other.learned.is_none());
        let own = told().filter(|other| other.author == note.author).count();
        ensure!(own < self.notes_per_person, "{own} notes are from this person, which is the limit; forget one first");
        ensure!(told().count() < NOTES_PER_CHAT, "this chat has {NOTES_PER_CHAT} notes, which is the limit");
        let id = new_id(|id| known.iter().any(|other| other.id == id));
        change.notes.push(KeptNote { id: id.clone(), ..note });
        change.commit().await?;
        Ok(id)
    }

    /// Replaces a note's text, and returns the note. The old text is not learned again.
    pub(super) async fn edit(&self, chat: &ChatId, id: &str, text: &str) -> Result<KeptNote, NoteError> {
        let text = tidy(text).ok_or(NoteError::Length(NOTE_CHARS))?;
        let mut change = self.table.change(chat).await?;
        let note = change.notes.iter_mut().find(|note| note.id == id).ok_or(NoteError::Unknown)?;
        change.ledger.bar(note);
        note.text = text;
        if let Some(learned) = &mut note.learned {
            learned.edited = true;
        }
        let note = note.clone();
        change.commit().await?;
        Ok(note)
    }

    pub(super) async fn delete(&self, chat: &ChatId, id: &str) -> Result<(), NoteError> {
        if self.remove(chat, |note| note.id == id).await? { Ok(()) } else { Err(NoteError::Unknown) }
    }

    /// Erases the notes that are `unwanted` so that they are not learned again, and says whether there were any.
    pub(super) async fn remove(&self, chat: &ChatId, unwanted: impl Fn(&KeptNote) -> bool) -> Result<bool, StoreError> {
        let mut change = self.table.change(chat).await?;
        let removed: Vec<_> = change.notes.extract_if(.., |note| unwanted(note)).collect();
        removed.iter().for_each(|note| change.ledger.bar(note));
        change.ledger.skip(removed.iter().map(|note| note.source), self.clock.now());
        change.commit().await?;
        Ok(!removed.is_empty())
    }

    /// Has nothing learned from these messages, even by a reading that is under way.
    pub(super) async fn skip(&self, chat: &ChatId, messages: Vec<Seq>) -> Result<(), StoreError> {
        let mut change = self.table.change(chat).await?;
        change.ledger.skip(messages, self.clock.now());
        change.commit().await
    }

    /// Erases the notes about `person`, and all that was learned from their messages.
    pub(super) async fn clear(&self, chat: &ChatId, person: &UserId) -> Result<(), StoreError> {
        let mut change = self.table.change(chat).await?;
        change.notes.retain(|note| !(concerns(chat, note, person) || note.learned.is_some() && note.author == *person));
        change.commit().await
    }

    /// Erases the notes that came from erased messages, and those about a person who is forgotten.
    pub(super) async fn erase(&self, erased: &Erased) -> Result<(), StoreError> {
        let chat = &erased.chat;
        let expires = matches!(erased.cause, ErasureCause::Expired(_));
        let goes = |note: &KeptNote| {
            let is_theirs =
                erased.person().is_some_and(|person| concerns(chat, note, person) || note.author == *person);
            // Nothing is learned from what a message quotes.
            let loses_quote = expires && note.learned.is_none() && erased.redacted.contains(&note.source);
            note.borrowed.are_taken_by(erased, note.source) || loses_quote || is_theirs && note.source <= erased.until
        };
        let mut change = self.table.change(chat).await?;
        change.notes.retain(|note| !goes(note));
        // The log loses the words only after this, and a reading may have them already.
        change.ledger.skip(erased.removed.iter().copied(), self.clock.now());
        match erased.person() {
            Some(person) => {
                change.ledger.forget_removals_about(person);
                change.commit_without(person).await
            }
            None => change.commit().await,
        }
    }
}
