//! Finding a lorebook entry's keys in the talk.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};

/// What one compiled regular expression may take.
const PATTERN_BYTES: usize = 256 << 10;

/// A text to find keys in.
pub struct Haystack {
    text: String,
    lowercase: String,
}

impl Haystack {
    pub fn new(text: String) -> Self {
        Self { lowercase: text.to_lowercase(), text }
    }
}

/// How an entry's keys are meant.
#[derive(Clone, Copy)]
pub struct KeyStyle {
    pub case_sensitive: bool,
    pub whole_words: bool,
    /// Whether a key is a regular expression even without slashes around it.
    pub bare_patterns: bool,
}

#[derive(Debug)]
pub enum Key {
    Words {
        words: String,
        case_sensitive: bool,
        whole: bool,
    },
    /// It is compiled when it is first needed, and one that does not compile matches nothing.
    Pattern {
        source: String,
        compiled: OnceLock<Option<Regex>>,
    },
}

impl Key {
    pub fn new(written: &str, style: KeyStyle) -> Self {
        let KeyStyle { case_sensitive, whole_words, bare_patterns } = style;
        let pattern = |source: &str, flags: &str| {
            let flags: String =
                flags.chars().filter(|&flag| "ims".contains(flag)).map(|flag| format!("(?{flag})")).collect();
            Self::Pattern { source: flags + source, compiled: OnceLock::new() }
        };
        match written.strip_prefix('/').and_then(|rest| rest.rsplit_once('/')) {
            Some((source, flags)) if !source.is_empty() && flags.chars().all(|flag| "gimsuy".contains(flag)) => {
                pattern(source, flags)
            }
            _ if bare_patterns && regex::escape(written) != written => {
                pattern(written, if case_sensitive { "" } else { "i" })
            }
            _ => {
                let words = if case_sensitive { written.to_owned() } else { written.to_lowercase() };
                Self::Words { words, case_sensitive, whole: whole_words }
            }
        }
    }

    pub fn is_pattern(&self) -> bool {
        matches!(self, Self::Pattern { .. })
    }

    pub fn is_in(&self, haystack: &Haystack) -> bool {
        match self {
            Self::Words { words, case_sensitive, whole } => {
                let text = if *case_sensitive { &haystack.text } else { &haystack.lowercase };
                text.match_indices(words).any(|(at, _)| !whole || stands_alone(text, at, at + words.len()))
            }
            Self::Pattern { source, compiled } => {
                let compile =
                    || RegexBuilder::new(source).size_limit(PATTERN_BYTES).dfa_size_limit(PATTERN_BYTES).build().ok();
                compiled.get_or_init(compile).as_ref().is_some_and(|regex| regex.is_match(&haystack.text))
            }
        }
    }
}

/// Only Latin letters and digits run together into a word. Chinese has no spaces to go by.
fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    let is_letter = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_alphanumeric);
    let splits_word = |at: usize| at > 0 && is_letter(at - 1) && is_letter(at);
    !splits_word(start) && !splits_word(end)
}
