//! Text as people would type it into a search.

use unicode_normalization::UnicodeNormalization;

/// Radicals that fonts draw with the glyph of a common character, which then comes out of a PDF as the radical. NFKC
/// leaves these alone, or gives a traditional form.
const RADICALS: &str = "⺎⺒⺟⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻗⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻬⻮⻰⻳⼾⾭";
const CHARACTERS: &str = "兀巳母民虎西见角贝车長长门雨青韦页风飞食马骨鬼鱼鸟卤麦黄齐齿龙龟户青";

/// `text` without compatibility characters. NFKC is kept from all others, since it would turn 10⁵ into 105.
pub fn fold(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{2e80}'..='\u{2fdf}' => match RADICALS.chars().zip(CHARACTERS.chars()).find(|pair| pair.0 == c) {
                Some((_, character)) => out.push(character),
                None => out.extend(c.nfkc()),
            },
            // Compatibility ideographs, ligatures, wide digits and letters, and the letters of formulas.
            '\u{f900}'..='\u{fb06}' | '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '\u{1d400}'..='\u{1d7ff}' => {
                out.extend(c.nfkc());
            }
            '\u{a0}' => out.push(' '),
            '\0' | '\u{ad}' | '\u{200b}' | '\u{feff}' => {}
            _ => out.push(c),
        }
    }
    out
}

/// `text` without the spaces that stand where a PDF's line of Chinese ended, often within a word. Spaces that follow
/// each other closely are the writer's own, as in a list of names.
pub fn join_words(text: &str) -> String {
    const SHORTEST_LINE: usize = 12;
    let is_chinese = |c: char| matches!(c, '\u{3001}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ff01}'..='\u{ff1f}');
    let mut out = String::with_capacity(text.len());
    let mut since_gap = 0;
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_gap = c == ' ' && out.ends_with(is_chinese) && chars.peek().copied().is_some_and(is_chinese);
        if !is_gap || since_gap < SHORTEST_LINE {
            out.push(c);
        }
        since_gap = if is_gap || c == '\n' { 0 } else { since_gap + 1 };
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lookalikes_are_folded_and_meaning_is_kept() {
        assert_eq!(RADICALS.chars().count(), CHARACTERS.chars().count());
        assert_eq!(fold("⽤⼾的⻓⽂，oﬃce ２０２６"), "用户的长文，office 2026");
        assert_eq!(fold("①：10⁵ m²，½"), "①：10⁵ m²，½");
        assert_eq!(
            join_words("其中 mail 是邮件系统的守护程 序\n张三 李四"),
            "其中 mail 是邮件系统的守护程序\n张三 李四"
        );
    }
}
