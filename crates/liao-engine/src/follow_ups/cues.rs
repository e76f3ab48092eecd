//! Words that show whom a line is for. The network knows no language, so these only send a line to the judge.

/// A line that opens so is for the group or for someone in it.
const TO_OTHERS: &[&str] = &["@", "＠", "你们", "大家", "各位", "有人", "有没有人", "anyone", "everyone", "guys"];

/// Hashes of the first two and the last two characters of a name, by which people call `客服小王` or `阿敏不熬夜`.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct NameEnds([u16; 2]);

impl NameEnds {
    pub(super) fn of(name: &str) -> Self {
        let mut letters = name.chars().filter(|c| c.is_alphabetic());
        let first = letters.next().zip(letters.next());
        let mut backwards = name.chars().rev().filter(|c| c.is_alphabetic());
        let last = backwards.next().zip(backwards.next()).map(|(last, before)| (before, last));
        Self([hash(first), hash(last)])
    }

    pub(super) fn opens(self, text: &str) -> bool {
        let mut chars = text.chars();
        let opening = hash(chars.next().zip(chars.next()));
        opening != 0 && self.0.contains(&opening)
    }
}

/// Two Latin letters begin too many words to stand for a name, and give 0.
fn hash(pair: Option<(char, char)>) -> u16 {
    let pair = pair.filter(|(first, _)| !first.is_ascii());
    pair.map_or(0, |(first, second)| (first as u16).wrapping_mul(40_503) ^ second as u16)
}

pub(super) fn is_to_others(text: &str) -> bool {
    TO_OTHERS.iter().any(|word| text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word)))
}

/// Whether a text speaks to one person as "you".
pub(super) fn says_you(text: &str) -> bool {
    let is_you = |word: &str| word.eq_ignore_ascii_case("you");
    !text.contains("你们")
        && (text.contains(['你', '您']) || text.split(|c: char| !c.is_ascii_alphabetic()).any(is_you))
}
