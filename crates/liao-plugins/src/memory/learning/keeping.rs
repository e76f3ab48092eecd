//! Adds a learned note to a chat's: what it replaces, and what gives way when there are too many.

use crate::{
    memory::{
        note::{KeptNote, LEARNED_PER_CHAT, Weight},
        phrasing,
    },
    new_id::new_id,
};

const TERMS_PER_CHAT: usize = 200;
/// Every run in the chat is shown these.
const STYLES_PER_CHAT: usize = 3;

/// Adds `note` unless it is known. `contradicted` are the ids of the notes that the model would have it replace.
pub(super) fn keep(notes: &mut Vec<KeptNote>, mut note: KeptNote, contradicted: &[&str], facts_per_person: usize) {
    let is_known = |old: &KeptNote| match is_same_term(old, &note) {
        true => old.is_edited() || old.text == note.text,
        false => {
            is_same_kind(old, &note) && note.term().is_none() && old.text.to_lowercase() == note.text.to_lowercase()
        }
    };
    let is_contradicted = |old: &KeptNote| contradicted.contains(&old.id.as_str()) && may_replace(&note, old);
    let was_known = notes.iter().any(is_known);
    notes.retain(|old| is_known(old) || !(is_same_term(old, &note) || is_contradicted(old)));
    if was_known {
        return;
    }
    note.id = new_id(|id| notes.iter().any(|other| other.id == id));
    notes.push(note.clone());
    trim(notes, most_like(&note, facts_per_person), |other| is_same_kind(other, &note));
    trim(notes, LEARNED_PER_CHAT, |_| true);
}

/// Whether `note` can be kept without another giving way.
pub(super) fn has_room(notes: &[KeptNote], note: &KeptNote, facts_per_person: usize) -> bool {
    let learned = || notes.iter().filter(|other| other.learned.is_some());
    learned().count() < LEARNED_PER_CHAT
        && learned().filter(|other| is_same_kind(other, note)).count() < most_like(note, facts_per_person)
}

fn most_like(note: &KeptNote, facts_per_person: usize) -> usize {
    match note.term() {
        Some(_) => TERMS_PER_CHAT,
        None if note.is_style() => STYLES_PER_CHAT,
        None => facts_per_person,
    }
}

pub(super) fn is_same_term(old: &KeptNote, new: &KeptNote) -> bool {
    old.term().zip(new.term()).is_some_and(|(old, new)| old.to_lowercase() == new.to_lowercase())
}

/// Whether both are terms, both are habits, or both are what one person said of themselves.
fn is_same_kind(old: &KeptNote, new: &KeptNote) -> bool {
    match new.term() {
        Some(_) => old.term().is_some(),
        None if new.is_style() => old.is_style(),
        None => old.is_own_word() && old.about == new.about,
    }
}

/// A second allergy does not contradict the first, whatever the model thinks: only a word on the same allergen does.
fn may_replace(new: &KeptNote, old: &KeptNote) -> bool {
    let is_same_allergen = || !phrasing::allergen_units(&old.text).is_disjoint(&phrasing::allergen_units(&new.text));
    let is_superseded = old.weight() != Weight::Allergy || is_same_allergen();
    is_same_kind(old, new) && new.term().is_none() && !old.is_edited() && old.source <= new.source && is_superseded
}

/// Drops the oldest of the least weighty, until at most `most` of the learned notes that `count` are left.
fn trim(notes: &mut Vec<KeptNote>, most: usize, counts: impl Fn(&KeptNote) -> bool) {
    let counts = |note: &KeptNote| note.learned.is_some() && counts(note);
    while notes.iter().filter(|note| counts(note)).count() > most {
        let spare = notes.iter().enumerate().filter(|(_, note)| counts(note) && !note.is_edited());
        let Some((place, _)) = spare.min_by_key(|(_, note)| (note.weight(), note.source)) else { return };
        notes.remove(place);
    }
}
