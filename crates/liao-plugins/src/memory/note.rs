//! A note: something that the bot was told to keep in mind, or learned by itself.

use jiff::civil::Date;
use liao_core::{
    Timestamp,
    erasure::{Sources, expiry},
    ids::{ChatId, Seq, UserId},
    settings::Settings,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::phrasing;
use crate::borrowed_words::BorrowedWords;

pub(super) const NOTE_CHARS: usize = 200;
/// The most notes that a chat's people can have the bot keep.
pub(super) const NOTES_PER_CHAT: usize = 2000;
/// The most that it learns beside those.
pub(super) const LEARNED_PER_CHAT: usize = 3000;

/// Something that the bot keeps in mind in one chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct KeptNote {
    /// Its name within the chat: a few letters and digits.
    pub id: String,
    /// The person that it is about, or none for the chat itself.
    pub about: Option<UserId>,
    /// What it says. For a term, that is its meaning.
    pub text: String,
    /// Who wrote the message that it came from.
    pub author: UserId,
    /// That message's position in the log.
    pub source: Seq,
    /// Other messages that it may have been made from.
    #[serde(flatten)]
    pub borrowed: BorrowedWords,
    /// When it was made. For what was learned, when it was said.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Present if the bot learned it by itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub learned: Option<Learned>,
}

/// What sets a learned note apart.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Learned {
    /// What kind of thing it is.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// The day on which it was said, in the bot's time zone. "Next week" counts from it.
    #[schemars(with = "String")]
    pub day: Date,
    /// Whether the operator has reworded it. Learning then neither replaces nor drops it.
    pub edited: bool,
}

/// The kinds of things that are learned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Lesson {
    /// What a person said of themselves.
    Fact {
        /// Whether it bears on their health.
        vital: bool,
    },
    /// Slang, a nickname or a running joke.
    Term {
        /// The word as people write it.
        term: String,
    },
    /// A habit in how the group writes.
    Style,
}

/// How much harm it does to lose sight of a note.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Ordinary,
    Health,
    Allergy,
}

impl KeptNote {
    pub(super) fn lesson(&self) -> Option<&Lesson> {
        self.learned.as_ref().map(|learned| &learned.lesson)
    }

    pub(super) fn term(&self) -> Option<&str> {
        if let Some(Lesson::Term { term }) = self.lesson() { Some(term) } else { None }
    }

    /// Its text, and for a term the word too.
    pub(super) fn worded(&self) -> String {
        self.term().map_or_else(|| self.text.clone(), |term| format!("{term} = {}", self.text))
    }

    pub(super) fn is_style(&self) -> bool {
        self.lesson() == Some(&Lesson::Style)
    }

    /// Whether it is one of the group's ways: a term or a habit.
    pub(super) fn is_way(&self) -> bool {
        self.term().is_some() || self.is_style()
    }

    pub(super) fn is_edited(&self) -> bool {
        self.learned.as_ref().is_some_and(|learned| learned.edited)
    }

    /// Whether it is what its subject said of themselves.
    pub(super) fn is_own_word(&self) -> bool {
        self.about.as_ref() == Some(&self.author) && !self.is_way()
    }

    pub(super) fn weight(&self) -> Weight {
        match self.lesson() {
            _ if self.about.is_none() || self.is_way() => Weight::Ordinary,
            _ if phrasing::names_an_allergy(&self.text) => Weight::Allergy,
            Some(Lesson::Fact { vital: true }) => Weight::Health,
            _ => Weight::Ordinary,
        }
    }
}

/// `text` on one line, if its length is that of a note.
pub(super) fn tidy(text: &str) -> Option<String> {
    let text = phrasing::one_line(text);
    (1..=NOTE_CHARS).contains(&text.chars().count()).then_some(text)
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
