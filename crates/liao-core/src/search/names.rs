//! Whom a text speaks of.

use super::{
    common_words,
    terms::{Script, fold, stretches},
};

/// A longer stretch of Chinese is a motto, which nobody calls a person by.
const LONGEST_UNSPACED: usize = 4;
const MOST_PARTS: usize = 3;
/// After these, `我` is only who is asking.
const ASKING: [char; 7] = ['帮', '给', '诉', '陪', '请', '替', '教'];

/// What people may call someone with this name, [`fold`]ed: `张三` of `23级-张三`, or `ann` and `lee` of `Ann Lee`.
pub fn name_parts(name: &str) -> Vec<String> {
    let folded = fold(name);
    let parts = stretches(&folded).filter(|(_, script, part)| match (script, part.chars().count()) {
        (Script::Letters, 2..) | (Script::Unspaced, 2..=LONGEST_UNSPACED) => common_words::look_up(part).is_none(),
        _ => false,
    });
    parts.map(|(.., part)| part.to_owned()).take(MOST_PARTS).collect()
}

/// Whether [`fold`]ed text has one of the [`name_parts`], other than inside a word.
pub fn is_named(part: &str, folded: &str) -> bool {
    stretches(folded)
        .any(|(_, script, stretch)| stretch == part || script == Script::Unspaced && stretch.contains(part))
}

/// Whether [`fold`]ed text says "I", "my" or `我`.
pub fn speaks_of_self(folded: &str) -> bool {
    let is_self =
        |(at, word): (usize, &str)| !folded[..at].ends_with(ASKING) && !folded[at + word.len()..].starts_with('们');
    folded.match_indices(['我', '俺']).any(is_self)
        || stretches(folded).any(|(.., word)| ["i", "my", "mine", "myself"].contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_by_its_parts_but_not_inside_a_word() {
        assert_eq!(name_parts("23级-张三（爱吃火锅的猫）"), ["张三"]);
        assert_eq!(name_parts("The Ann Lee"), ["ann", "lee"]);
        assert!(is_named("ann", "what is ann's dog called?") && is_named("张三", "问问张三吧"));
        assert!(!is_named("ann", "the annual plan"));
    }

    #[test]
    fn asking_for_something_is_not_speaking_of_oneself() {
        assert!(["我的生日", "帮我想想我去过哪", "where did i go?", "my dog"].into_iter().all(speaks_of_self));
        assert!(!["告诉我密码", "我们去哪", "tell me the time"].into_iter().any(speaks_of_self));
    }
}
