//! Tells a question by its wording.

/// Chinese questions often go without a question mark.
const SURE_SIGNS: &[&str] =
    &["?", "？", "吗", "如何", "多少", "多久", "几点", "有没有", "是不是", "能不能", "请问", "求助"];
/// These stand in statements too, as in 没什么, 不怎么样 and 哪怕.
const WEAK_SIGNS: &[&str] = &["谁", "哪", "啥", "咋", "什么", "怎么"];
/// At the end of a line these stand for 吗, as in 包邮不 and 发货了没.
const ENDINGS: [char; 2] = ['不', '没'];
const OPENINGS: &[&str] = &["anyone ", "does ", "how ", "what ", "when ", "where ", "which ", "who ", "why "];

/// Whether a text has a question mark, or a Chinese word that stands for one.
pub fn has_question_sign(text: &str) -> bool {
    SURE_SIGNS.iter().chain(WEAK_SIGNS).any(|sign| text.contains(sign))
}

/// Whether a text has such a sign, ends as a spoken Chinese question does, or opens as English ones do.
pub fn is_question(text: &str) -> bool {
    is_surely_question(text) || WEAK_SIGNS.iter().any(|sign| text.contains(sign)) || text.trim_end().ends_with(ENDINGS)
}

/// Whether a text is a question by more than a word that statements have too.
pub fn is_surely_question(text: &str) -> bool {
    let opens_with =
        |opening: &&str| text.get(..opening.len()).is_some_and(|start| start.eq_ignore_ascii_case(opening));
    SURE_SIGNS.iter().any(|sign| text.contains(sign)) || OPENINGS.iter().any(opens_with)
}
