//! Takes in what another bot has learned.

use std::sync::Arc;

use jiff::ZonedDateTime;
use liao_core::{
    ids::{ChatId, Seq, UserId},
    message::clip,
    plugin::Kv,
    store::StoreError,
};

use super::keeping;
use crate::memory::{
    note::{KeptNote, Learned, Lesson, NOTE_CHARS, Weight},
    note_table::NoteTable,
    opt_outs::OptOuts,
    phrasing,
    settings::MemorySettings,
};

/// A fact or a term from elsewhere.
pub struct GivenNote {
    /// The person whom a fact is about.
    pub about: Option<UserId>,
    /// What kind of thing it is.
    pub lesson: Lesson,
    /// The fact, or the term's meaning.
    pub text: String,
    /// When it was learned, in the bot's time zone.
    pub at: ZonedDateTime,
}

/// Adds notes to a chat's, as if they had been learned there, and returns how many were left out. They displace none,
/// so the first are kept, after those about allergies. `kv` is that of the `memory` plugin.
pub async fn adopt_notes(
    kv: &Kv,
    chat: &ChatId,
    given: &[Arc<GivenNote>],
    settings: &MemorySettings,
) -> Result<usize, StoreError> {
    let table = NoteTable::new(kv.clone());
    let opt_outs = OptOuts::new(kv.clone());
    let mut change = table.change(chat).await?;
    let mut notes: Vec<_> =
        given.iter().map(|given| note_of(given, chat)).filter(|note| !note.text.is_empty()).collect();
    notes.sort_by_cached_key(|note| note.weight() != Weight::Allergy);
    let mut left_out = 0;
    for note in notes {
        let is_unwanted = match &note.about {
            Some(person) => opt_outs.covers(chat, person, note.source).await?,
            None => false,
        };
        if is_unwanted
            || change.ledger.bars(&note)
            || !keeping::has_room(&change.notes, &note, settings.facts_per_person)
        {
            left_out += 1;
        } else if !change.notes.iter().any(|other| keeping::is_same_term(other, &note)) {
            keeping::keep(&mut change.notes, note, &[], settings.facts_per_person);
        }
    }
    change.commit().await?;
    Ok(left_out)
}

fn note_of(given: &GivenNote, chat: &ChatId) -> KeptNote {
    let at = given.at.timestamp();
    KeptNote {
        id: String::new(),
        about: given.about.clone(),
        text: clip(&phrasing::one_line(&given.text), NOTE_CHARS - 1).into_owned(),
        author: given.about.clone().unwrap_or_else(|| chat.account.as_user()),
        source: Seq::at(at),
        borrowed: Default::default(),
        at,
        learned: Some(Learned { lesson: given.lesson.clone(), day: given.at.date(), edited: false }),
    }
}
