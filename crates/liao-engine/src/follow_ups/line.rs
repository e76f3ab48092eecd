//! The little that is kept of a line: who wrote it to whom, when, and its shape. It holds no text.

use jiff::Timestamp;
use liao_core::{
    ids::{MessageId, UserId},
    message::has_question_sign,
};

use super::cues::NameEnds;

/// Only the start of a long text is read.
const READ_CHARS: usize = 200;
const KEPT_WORDS: usize = 8;
/// Shorter words say nothing of the topic.
const SHORTEST_WORD: usize = 4;

/// A member of a chat. The few who talk at one time are told apart well enough by 32 bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Person(pub u32);

impl Person {
    /// The writer of a quoted message that is not known.
    pub(super) const UNKNOWN: Self = Self(u32::MAX);
}

impl From<&UserId> for Person {
    fn from(id: &UserId) -> Self {
        Self(id.short().0 as u32)
    }
}

/// One line of a group's talk.
#[derive(Debug, Clone)]
pub struct Line {
    pub(super) speaker: Person,
    /// What its speaker is called.
    pub(super) name: NameEnds,
    /// Whom it names or quotes.
    pub(super) to: Option<Person>,
    /// When it was written, in seconds of Unix time.
    pub(super) second: u32,
    /// Its length. A Chinese character takes three bytes, and says about as much as three letters.
    pub(super) bytes: u16,
    pub(super) is_question: bool,
    /// Whether it starts as commands to bots do.
    pub(super) starts_with_symbol: bool,
    pub(super) words: Words,
    /// What a quote finds it by.
    pub(super) id: u32,
    /// Whether the bot took it as addressed.
    pub(super) is_addressed: bool,
}

impl Line {
    /// A line that `speaker` wrote, and in which they name or quote `to`.
    pub fn new(speaker: Person, to: Option<Person>, at: Timestamp, text: &str) -> Self {
        let text = text.trim();
        let start = text.char_indices().nth(READ_CHARS).map_or(text, |(end, _)| &text[..end]);
        Self {
            speaker,
            name: NameEnds::default(),
            to: to.filter(|&to| to != speaker),
            second: at.as_second() as u32,
            bytes: text.len().try_into().unwrap_or(u16::MAX),
            is_question: has_question_sign(start),
            starts_with_symbol: text.starts_with(['!', '/', '#']),
            words: Words::of(start),
            id: 0,
            is_addressed: false,
        }
    }
}

pub(super) fn short_id(id: &MessageId) -> u32 {
    id.short().0 as u32
}

/// The smallest hashes of a line's words. Two lines that share words tend to keep the same ones.
#[derive(Debug, Clone, Copy)]
pub(super) struct Words([u16; KEPT_WORDS]);

impl Words {
    const NONE: u16 = u16::MAX;

    fn of(text: &str) -> Self {
        let mut words = Self([Self::NONE; KEPT_WORDS]);
        for word in text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() >= SHORTEST_WORD) {
            words.add(word.chars().map(|c| c.to_ascii_lowercase()));
        }
        // Other scripts may have no spaces, so there each pair of characters stands for a word.
        let mut previous = None;
        for c in text.chars() {
            let letter = is_other_script(c).then_some(c);
            if let Some(pair) = previous.zip(letter) {
                words.add(<[char; 2]>::from(pair).into_iter());
            }
            previous = letter;
        }
        words
    }

    fn add(&mut self, word: impl Iterator<Item = char>) {
        let hash = word.fold(0u32, |hash, c| (hash ^ u32::from(c)).wrapping_mul(0x9E37_79B1).rotate_left(13)) as u16;
        if !self.0.contains(&hash)
            && let Some(largest) = self.0.iter_mut().max()
        {
            *largest = hash.min(*largest);
        }
    }

    /// Grows with the number of words that the two have in common.
    pub(super) fn shared_with(self, other: Self) -> f32 {
        let shared = self.0.iter().filter(|&&word| word != Self::NONE && other.0.contains(&word));
        (shared.count() as f32).ln_1p()
    }
}

fn is_other_script(c: char) -> bool {
    // The common Chinese characters need no look-up in Unicode's tables, which is slow.
    matches!(c, '\u{4E00}'..='\u{9FFF}') || (!c.is_ascii() && c.is_alphabetic())
}
