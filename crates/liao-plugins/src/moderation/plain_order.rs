//! Reads a message that is an order and nothing else, such as `把他禁言十分钟`.
//!
//! Every word must be known. So `上次被禁言是误会` and `不要禁言` are no orders, with no list of all that could go wrong.

use super::order::Deed;

/// The longest mute that an order with no length can mean.
const USUAL_MINUTES: u32 = 10;
/// A longer mute is shown to the asker first, in case of a slip.
const LONGEST_MINUTES: u32 = 24 * 60;

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Mute,
    Unmute,
    TakeBack,
    /// So many minutes.
    Unit(f64),
    Number(f64),
    Filler,
}

#[rustfmt::skip]
const WORDS: &[(Word, &str)] = &[
    (Word::Mute, "禁言 禁了 禁掉 禁 闭嘴 閉嘴 口球 小黑屋 mute silence timeout"),
    (Word::Unmute, "解禁 解除禁言 解除 解开 解封 取消禁言 放出来 unmute"),
    (Word::TakeBack, "撤回 撤了 撤掉 删除 删了 删掉 刪除 刪了 刪掉 recall unsend delete back"),
    (Word::Unit(1.0), "分钟 分鐘 分 minutes minute mins min m"),
    (Word::Unit(60.0), "小时 小時 钟头 hours hour h"),
    (Word::Unit(1440.0), "天 days day d"),
    (Word::Number(0.5), "半 half"),
    (Word::Number(1.0), "一 one"),
    (Word::Number(2.0), "二 两 兩 two"),
    (Word::Number(3.0), "三 three"),
    (Word::Number(4.0), "四 four"),
    (Word::Number(5.0), "五 five"),
    (Word::Number(6.0), "六 six"),
    (Word::Number(7.0), "七 seven"),
    (Word::Number(8.0), "八 eight"),
    (Word::Number(9.0), "九 nine"),
    (Word::Number(10.0), "十 ten"),
    (Word::Filler, "把 将 给 让 请 麻烦 帮我 帮忙 先 快 再 并 并且 然后 和 关 一下 吧 啊 呀 谢谢 个 的 他 她 它 这 那 这个 那个 这人 条 消息 广告"),
    (Word::Filler, "please pls thanks take for a an and the this that it him her them message"),
];

/// The words of an order, less those that say nothing.
pub(super) struct PlainOrder(Vec<Word>);

impl PlainOrder {
    /// Nothing if `text` has anything but an order and these names.
    pub fn read<'a>(text: &str, names: impl Iterator<Item = &'a str>) -> Option<Self> {
        let names: Vec<_> = names.map(|name| name.trim().to_lowercase()).filter(|name| !name.is_empty()).collect();
        let text = text.to_lowercase();
        let mut rest = text.as_str();
        let mut words = Vec::new();
        while !rest.is_empty() {
            let (word, length) = first_word(rest, &names)?;
            words.extend(Some(word).filter(|word| *word != Word::Filler));
            rest = &rest[length..];
        }
        Some(Self(words))
    }

    /// A removal is never taken for granted.
    pub fn asks_for(&self, deed: &Deed) -> bool {
        let says = |word| self.0.contains(&word);
        match *deed {
            Deed::Mute(minutes) => {
                let fits = self.minutes().map_or(minutes <= USUAL_MINUTES, |written| written == f64::from(minutes));
                says(Word::Mute) && !says(Word::Unmute) && fits && minutes <= LONGEST_MINUTES
            }
            Deed::Unmute => says(Word::Unmute),
            Deed::TakeBack(_) => says(Word::TakeBack),
            Deed::Remove => false,
        }
    }

    /// The length that it gives. A bare number is minutes, and a bare unit is one of it.
    fn minutes(&self) -> Option<f64> {
        let mut total = 0.0;
        let mut number: Option<f64> = None;
        for word in &self.0 {
            match *word {
                // As in 二十.
                Word::Number(10.0) => number = Some(number.unwrap_or(1.0) * 10.0),
                Word::Number(more) => number = Some(number.unwrap_or(0.0) + more),
                Word::Unit(minutes) => total += number.take().unwrap_or(1.0) * minutes,
                _ => {}
            }
        }
        Some(total + number.unwrap_or(0.0)).filter(|minutes| *minutes > 0.0)
    }
}

/// The longest known word that `text` starts with, and its length. Where a name is spelled like a word, it is the word.
fn first_word(text: &str, names: &[String]) -> Option<(Word, usize)> {
    let first = text.chars().next()?;
    let is_mark = !first.is_alphanumeric() && !"?？".contains(first);
    let mark = is_mark.then_some((Word::Filler, first.len_utf8()));
    let digits = text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let number = text[..digits].parse().ok().map(|number| (Word::Number(number), digits));

    let names = names.iter().map(|name| (Word::Filler, name.as_str()));
    let known = WORDS.iter().flat_map(|(word, spellings)| spellings.split(' ').map(|spelling| (*word, spelling)));
    let is_latin = |c: char| c.is_ascii_alphabetic();
    let is_whole = |spelling: &str| {
        text.strip_prefix(spelling).is_some_and(|after| !(spelling.ends_with(is_latin) && after.starts_with(is_latin)))
    };
    let spelled = names.chain(known).filter(|(_, it)| is_whole(it)).map(|(word, spelling)| (word, spelling.len()));
    mark.into_iter().chain(number).chain(spelled).max_by_key(|(_, length)| *length)
}

#[cfg(test)]
mod tests {
    use liao_core::ids::MessageId;

    use super::*;

    fn asks_for(text: &str, deed: &Deed) -> bool {
        PlainOrder::read(text, ["小聊", "老王", "Al", "20002"].into_iter()).is_some_and(|order| order.asks_for(deed))
    }

    #[test]
    fn a_mute_is_plain_only_at_the_length_that_was_written() {
        let cases = [
            ("小聊，把老王禁言一分钟", 1),
            ("禁言20002 二十五分钟", 25),
            ("关小黑屋半个小时", 30),
            ("禁言一个半小时", 90),
            ("撤回并禁言 1小时30分", 90),
            ("禁言 15", 15),
            ("Please mute Al for an hour.", 60),
            ("禁言他", 10),
        ];
        for (text, minutes) in cases {
            assert!(asks_for(text, &Deed::Mute(minutes)), "{text}");
            assert!(!asks_for(text, &Deed::Mute(minutes + 1)), "{text}");
        }
        assert!(!asks_for("禁言两天", &Deed::Mute(2880)));
    }

    #[test]
    fn talk_about_a_measure_does_not_ask_for_it() {
        let deeds = [Deed::Mute(10), Deed::Unmute, Deed::TakeBack(MessageId::number(1))];
        let talk = [
            "上次被禁言是误会，帮我写句道歉",
            "把禁言规则翻译成英文",
            "帮忙删减到五十字",
            "不要禁言老王",
            "禁言他？",
            "Don't mute Al",
            "mute all",
            "他解禁了没",
        ];
        for text in talk {
            assert!(!deeds.iter().any(|deed| asks_for(text, deed)), "{text}");
        }
    }
}
