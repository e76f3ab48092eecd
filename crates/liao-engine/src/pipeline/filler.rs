//! Tells laughter and applause from a line that says something.

use liao_core::message::{Message, Segment};

/// A line of only these says nothing: laughter, applause and "me too".
const FILLER: &str = "哈呵嘿嘻啊呀哦噢额呃草艹笑死噗哇同问";
const FILLER_WORDS: &[&str] = &["lol", "lmao", "xswl", "awsl", "wow"];

/// Whether a line is more than stickers, laughter and "me too".
pub fn has_substance(line: &Message) -> bool {
    line.segments.iter().any(|segment| match segment {
        Segment::Text { text } => !is_filler(text),
        Segment::Media(attachment) => !attachment.sticker,
        Segment::File { .. } | Segment::Card { .. } | Segment::Forward { .. } | Segment::Described { .. } => true,
        _ => false,
    })
}

fn is_filler(text: &str) -> bool {
    let letters: String = text.to_lowercase().chars().filter(|letter| letter.is_alphanumeric()).collect();
    let is_run_of = |set: &str| letters.len() >= 3 && letters.chars().all(|letter| set.contains(letter));
    letters.chars().all(|letter| FILLER.contains(letter))
        || FILLER_WORDS.contains(&letters.as_str())
        || text.trim() == "+1"
        || is_run_of("ha")
        || is_run_of("6")
        || (letters.starts_with("233") && is_run_of("23"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn laughter_says_nothing_but_a_short_answer_does() {
        for filler in ["哈哈哈哈", "笑死", "hhhh", "Hahaha!", "2333", "666", "+1", "同问", "😂", "？", "lol"]
        {
            assert!(is_filler(filler), "{filler}");
        }
        for answer in ["能", "嗯", "6", "23", "A", "三楼", "no", "算了", "哈尔滨"] {
            assert!(!is_filler(answer), "{answer}");
        }
    }
}
