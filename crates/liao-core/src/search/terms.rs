//! Text cut into terms.
//!
//! Chinese and Japanese have no spaces, so each character and each pair of neighbours is a term. Elsewhere a term is a
//! word's stem. Stored indexes hold these terms, so a change here needs a migration that builds them anew.

use std::{borrow::Cow, collections::HashMap};

use rust_stemmers::{Algorithm, Stemmer};

use super::common_words;

/// Longer words are cut to this many characters.
const WORD_CHARS: usize = 24;
/// How many words' stems a tokenizer remembers.
const REMEMBERED_STEMS: usize = 20_000;

/// What a text can be found by, as a hash whose bits are evenly spread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub u64);

impl Term {
    /// The term that is spelled exactly so. With a space in it, it is a label that no text yields.
    pub fn spelled(spelling: &str) -> Self {
        // FNV-1a, and then a round of SplitMix64.
        let hash = spelling
            .bytes()
            .fold(0xCBF2_9CE4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01B3));
        let hash = (hash ^ (hash >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        Self(hash ^ (hash >> 27))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Script {
    Unspaced,
    Letters,
    Digits,
    Emoji,
}

fn script(c: char) -> Option<Script> {
    match c as u32 {
        0x30FB => None,
        0x3041..=0x30FF | 0x3400..=0x9FFF | 0xAC00..=0xD7A3 | 0xF900..=0xFAFF | 0x20000..=0x3FFFF => {
            Some(Script::Unspaced)
        }
        0x2600..=0x27BF | 0x1F300..=0x1FAFF => Some(Script::Emoji),
        _ if c.is_ascii_digit() => Some(Script::Digits),
        _ => c.is_alphanumeric().then_some(Script::Letters),
    }
}

/// Text without the differences that a search ignores: case, and the full-width forms of ASCII. It has one character
/// for each of the original.
pub fn fold(text: &str) -> String {
    let fold = |c| match c {
        '！'..='～' => char::from((c as u32 - 0xFEE0) as u8).to_ascii_lowercase(),
        '\0'..='\x7F' | '\u{3000}'..='\u{9FFF}' => c.to_ascii_lowercase(),
        _ => c.to_lowercase().next().unwrap_or(c),
    };
    let mut folded = String::with_capacity(text.len());
    folded.extend(text.chars().map(fold));
    folded
}

/// The longest stretches of one script, each with its offset. An emoji is a stretch by itself.
pub(super) fn stretches(folded: &str) -> impl Iterator<Item = (usize, Script, &str)> {
    let mut offset = 0;
    std::iter::from_fn(move || {
        let (start, kind) = folded[offset..].char_indices().find_map(|(at, c)| Some((offset + at, script(c)?)))?;
        let mut following = folded[start..].char_indices().skip(1);
        let next = following.find(|&(_, c)| kind == Script::Emoji || script(c) != Some(kind));
        offset = next.map_or(folded.len(), |(at, _)| start + at);
        Some((start, kind, &folded[start..offset]))
    })
}

/// The term of a folded word, number or emoji.
pub(super) fn word_term(word: &str) -> Term {
    let word = word.char_indices().nth(WORD_CHARS).map_or(word, |(end, _)| &word[..end]);
    let stem = match word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        true => Stemmer::create(Algorithm::English).stem(common_words::base_form(word)),
        false => Cow::Borrowed(word),
    };
    Term::spelled(&stem)
}

/// Cuts texts into terms. One that is used for many texts stems each word once.
#[derive(Default)]
pub struct Tokenizer {
    stems: HashMap<Term, Term>,
}

impl Tokenizer {
    /// Visits the terms of `text`, repeats included. Returns its length: its words and unspaced characters.
    pub fn cut(&mut self, text: &str, mut visit: impl FnMut(Term)) -> u32 {
        self.cut_folded(&fold(text), |_, term| visit(term))
    }

    /// Likewise, with the offset of each term.
    pub(super) fn cut_folded(&mut self, folded: &str, mut visit: impl FnMut(usize, Term)) -> u32 {
        let mut length = 0;
        for (offset, script, stretch) in stretches(folded) {
            if script != Script::Unspaced {
                length += 1;
                visit(offset, self.stem(stretch));
                continue;
            }
            let mut previous = None;
            for (start, c) in stretch.char_indices() {
                let end = start + c.len_utf8();
                length += 1;
                if let Some(previous) = previous.replace(start) {
                    visit(offset + previous, Term::spelled(&stretch[previous..end]));
                }
                visit(offset + start, Term::spelled(&stretch[start..end]));
            }
        }
        length
    }

    fn stem(&mut self, word: &str) -> Term {
        if self.stems.len() >= REMEMBERED_STEMS {
            self.stems.clear();
        }
        *self.stems.entry(Term::spelled(word)).or_insert_with(|| word_term(word))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        Tokenizer::default().cut(text, |term| terms.push(term));
        terms
    }

    /// Stored indexes depend on these spellings and on the hash.
    #[test]
    fn terms_stay_as_they_were_stored() {
        let spellings = ["年", "年糕", "糕", "buy", "iphon", "15", "café", "😂", "😂"];
        assert_eq!(terms("年糕 bought ｉＰｈｏｎｅｓ15, Café😂😂"), spellings.map(Term::spelled));
        assert_eq!(Term::spelled("年糕"), Term(0x54D5_97BE_043D_8E0C));
    }
}
