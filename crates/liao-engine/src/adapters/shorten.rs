//! Cuts an operator's text where a reader would stop.

use std::borrow::Cow;

use liao_core::message::clip;

const SENTENCE_ENDS: &[&str] = &[". ", "! ", "? ", "; ", "。", "！", "？", "；", "\n"];
const WORD_ENDS: &[&str] = &[" ", "，", "、", "："];

/// At most `chars` characters of `text`, up to the end of a sentence, or else of a word. An end that would lose more
/// than half of them is passed over.
pub fn shorten(text: &str, chars: usize) -> Cow<'_, str> {
    let Some((limit, _)) = text.char_indices().nth(chars) else { return text.into() };
    let head = &text[..limit];
    let up_to = |ends: &[&str]| {
        let last = ends.iter().filter_map(|end| Some(head.rfind(end)? + end.len())).max()?;
        (last > limit / 2).then(|| head[..last].trim_end())
    };
    match (up_to(SENTENCE_ENDS), up_to(WORD_ENDS)) {
        (Some(sentences), _) => sentences.into(),
        (None, Some(words)) => format!("{words}…").into(),
        (None, None) => clip(text, chars),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_after_a_sentence_or_else_a_word() {
        for (text, chars, short) in [
            ("A cat.", 6, "A cat."),
            ("A grumpy old cat. It sleeps all day.", 25, "A grumpy old cat."),
            ("Hi. A cat of 3.5 kilograms", 20, "Hi. A cat of 3.5…"),
            ("一只爱睡觉的猫。它讨厌洗澡。", 11, "一只爱睡觉的猫。"),
            ("一只爱睡觉的猫，它讨厌洗澡", 11, "一只爱睡觉的猫，…"),
            ("# 猫\n喵喵喵喵喵喵喵喵喵", 9, "# 猫\n喵喵喵喵喵…"),
        ] {
            assert_eq!(shorten(text, chars), short);
        }
    }
}
