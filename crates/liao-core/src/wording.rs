//! How much of a text's wording another text has.

use std::collections::HashSet;

/// Texts are compared in runs of this many bytes: two Chinese characters, or about an English word.
const PHRASE_BYTES: usize = 6;
/// So many shared phrases, which is about six Chinese characters or three English words, are no accident.
const ENOUGH_PHRASES: usize = 12;
/// Nor are three Chinese characters, if they are this part of a text.
const LEAST_PHRASES: usize = 4;
const ENOUGH_SHARE: f64 = 0.2;
/// Nor is a number of this many digits, such as a door code.
const LEAST_DIGITS: usize = 4;

/// The phrases and long numbers of a text, whatever their case.
#[derive(Debug, Clone)]
pub struct Wording {
    phrases: HashSet<[u8; PHRASE_BYTES]>,
    numbers: HashSet<String>,
    /// How many phrases the whole text has.
    size: usize,
}

impl Wording {
    /// The wording of `text`.
    pub fn of(text: &str) -> Self {
        let phrases: HashSet<_> = text.to_lowercase().as_bytes().array_windows().copied().collect();
        let is_year = |digits: &str| digits.len() == 4 && digits.starts_with("20");
        let numbers = text.split(|letter: char| !letter.is_ascii_digit());
        let numbers = numbers.filter(|digits| digits.len() >= LEAST_DIGITS && !is_year(digits));
        Self { size: phrases.len(), phrases, numbers: numbers.map(str::to_owned).collect() }
    }

    /// Whether the text is no more than a few words.
    pub fn is_short(&self) -> bool {
        self.size < ENOUGH_PHRASES
    }

    /// What is left to explain of the text, once what `other` has is accounted for.
    pub fn without(&self, other: &Self) -> Self {
        Self { phrases: &self.phrases - &other.phrases, numbers: &self.numbers - &other.numbers, size: self.size }
    }

    /// How many phrases both have.
    pub fn shared_with(&self, other: &Self) -> usize {
        self.phrases.intersection(&other.phrases).count()
    }

    /// Whether `other` has more of this text than chance would give it. A paraphrase or a translation has not.
    pub fn is_found_in(&self, other: &Self) -> bool {
        let shared = self.shared_with(other);
        let is_good_part = shared >= LEAST_PHRASES.min(self.size) && shared as f64 > self.size as f64 * ENOUGH_SHARE;
        shared >= ENOUGH_PHRASES || is_good_part || !self.numbers.is_disjoint(&other.numbers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_found_by_its_phrases_and_numbers_but_not_by_chance() {
        let cases = [
            ("去幸福路88号", "我住在幸福路88号", true),
            ("花生", "他对花生过敏", true),
            ("I live on Elm Street", "It is ELM STREET", true),
            ("门禁 4821", "密码是4821", true),
            ("记得喝水", "记得带伞", false),
            ("2027-03-01 开会", "2027年好运", false),
            ("sorry, that was a typo in the name", "Rivers in the north freeze early", false),
            ("", "早", false),
        ];
        for (text, other, is_found) in cases {
            assert_eq!(Wording::of(text).is_found_in(&Wording::of(other)), is_found, "{text}");
        }
    }
}
