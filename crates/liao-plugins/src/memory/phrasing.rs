//! What can be told of a sentence without a model, in Chinese and English.

use std::collections::BTreeSet;

const ALLERGY: &[&str] = &["过敏", "過敏", "不耐受", "不能吃", "allerg", "intoleran", "anaphyla", "celiac", "coeliac"];
/// English words are compared by this many letters, which makes "allergic" and "allergy" one.
const STEM_LETTERS: usize = 5;

/// `text` with each run of spaces and control characters as one space.
pub(super) fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Whether lower-case `text` has `word`, other than inside a longer English word or number.
pub(super) fn has_word(text: &str, word: &str) -> bool {
    has_apart(text, word, |c| c.is_ascii_alphanumeric())
}

pub(super) fn has_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| has_word(text, word))
}

/// Whether `text` uses `term`, both in lower case. One character is part of too many words, so it has to stand alone.
pub(super) fn uses_term(text: &str, term: &str) -> bool {
    if term.chars().count() == 1 { has_apart(text, term, char::is_alphanumeric) } else { has_word(text, term) }
}

fn has_apart(text: &str, word: &str, joins: fn(char) -> bool) -> bool {
    // `contains` is much the quicker, and most words are absent.
    text.contains(word)
        && text.match_indices(word).any(|(start, _)| {
            let joined_before = word.starts_with(joins) && text[..start].ends_with(joins);
            let joined_after = word.ends_with(joins) && text[start + word.len()..].starts_with(joins);
            !joined_before && !joined_after
        })
}

pub(super) fn names_an_allergy(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    ALLERGY.iter().any(|word| text.contains(word))
}

/// The units of a text without those that only say that there is an allergy.
pub(super) fn allergen_units(text: &str) -> Units {
    &units(text) - &units(&format!("{} 我对對有严重很", ALLERGY.join(" ")))
}

/// The smallest parts of a text that mean something: Chinese characters, numbers and the stems of English words.
pub(super) type Units = BTreeSet<String>;

pub(super) fn units(text: &str) -> Units {
    let characters = text.chars().filter(|c| is_ideographic(*c)).map(String::from);
    characters.chain(stems(text)).collect()
}

/// Like [`units`], with pairs of neighbouring characters, so that their order counts.
pub(super) fn phrases(text: &str) -> Units {
    let mut phrases: Units = stems(text).collect();
    for run in text.split(|c| !is_ideographic(c)).filter(|run| !run.is_empty()) {
        let characters: Vec<_> = run.chars().collect();
        phrases.extend(characters.windows(characters.len().min(2)).map(String::from_iter));
    }
    phrases
}

pub(super) fn is_ideographic(c: char) -> bool {
    c >= '\u{3040}' && c.is_alphabetic()
}

fn stems(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !c.is_alphanumeric() || is_ideographic(c));
    let telling = words.filter(|word| word.len() > 2 || word.starts_with(|c: char| c.is_ascii_digit()));
    telling.map(|word| word.to_lowercase().trim_end_matches('s').chars().take(STEM_LETTERS).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_used_where_it_stands_as_a_word() {
        let cases = [
            ("这把yyds啊", "yyds", true),
            ("eggs again", "gg", false),
            ("gg, well played", "gg", true),
            ("去找林总问问", "林总", true),
            ("典，太好笑了", "典", true),
            ("查一下字典", "典", false),
        ];
        for (text, term, is_used) in cases {
            assert_eq!(uses_term(text, term), is_used, "{text}");
        }
    }
}
