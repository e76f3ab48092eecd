//! Tells a name that is called from one that is only talked about, at no cost in tokens.

use liao_core::message::has_question_sign;

/// What people say just before or after a name when they speak to its bearer.
#[rustfmt::skip]
const GREETINGS: &[&str] = &[
    "你好", "您好", "早上好", "早安", "早", "中午好", "晚上好", "晚安", "再见", "拜拜", "谢谢你", "谢谢", "多谢",
    "请问", "喂", "嘿", "嗨", "哈喽", "hello", "hey", "hi", "thanks", "thank you", "good morning", "good night",
    "bye",
];
/// After a name, these speak of "you" or "me", which nobody does in a sentence whose subject is that name.
const PRONOUNS: &[&str] = &["你", "您", "我", "咱"];
/// After a name, these begin a request.
#[rustfmt::skip]
const REQUESTS: &[&str] = &[
    "请", "帮我", "帮忙", "帮帮", "给我", "告诉我", "教我", "陪我", "救我", "救命", "提醒我", "记住", "记一下", "查一下",
    "查下", "查查", "查个", "搜一下", "搜下", "算一下", "看看", "看一下", "看下", "翻译", "总结", "解释", "介绍", "推荐",
    "来个", "来点", "来一", "来首", "来张", "讲个", "讲讲", "说个", "说说", "画个", "画一", "画张", "写个", "写一", "写首",
    "唱个", "唱首", "在吗", "在么", "在嘛", "在不", "在干", "出来", "过来", "快出来", "快来", "别", "闭嘴", "觉得呢",
    "怎么看", "能不能帮", "能帮", "可以帮", "can you", "could you", "would you", "will you", "do you", "did you", "are you",
    "please", "tell me", "help me", "what", "how", "why", "who", "when", "where",
];
/// After a verb, these tell of what was done, as in `总结得不错`.
const ASPECTS: &[char] = &['的', '得', '了', '过'];
/// After a name, these make it the subject of a statement or of a question, which may still be put to its bearer.
#[rustfmt::skip]
const PREDICATES: &[&str] = &[
    "是", "还", "都", "就", "会", "能", "有", "没", "不", "好", "真", "太", "这", "那", "怎么", "为什么", "咋", "说", "用",
    "在", "到底",
];
/// After a name, these show that its bearer is talked about, or that the word is no name here.
#[rustfmt::skip]
const ABOUT_AFTER: &[&str] = &[
    "的", "是谁", "又", "也", "才", "挺", "很", "刚", "已经", "好像", "怎么又", "被", "和", "跟", "比", "他", "她", "它", "、",
    "一下", "一会", "几句", "is", "was", "has", "had", "seems", "said", "says", "and", "'s", "’s",
];
/// Before a name, these make it an object.
const ABOUT_BEFORE: &[char] = &['问', '叫', '找', '理', '是', '的', '和', '跟', '给', '用', '像', '比', '个', '、'];
/// What people add to a name.
const TITLES: &[&str] = &["同学", "老师", "宝宝", "宝贝", "大人", "哥哥", "姐姐", "妹妹", "弟弟"];
const OPENING_QUOTES: &[char] = &['“', '‘', '「', '『', '《'];
const QUESTION_WORDS: &[&str] = &["?", "？", "吗", "怎么", "什么", "多少", "哪", "几点"];
const PAUSES: &[char] = &[',', '，', ':', '：', '!', '！', '?', '？', '。', '~', '～', '…'];
const PARTICLES: &[char] = &['呀', '啊', '吖', '哇', '呢', '酱', '啦'];

/// How a text uses a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    None,
    /// It has the name where a call would, and only its meaning tells, as in `小聊会画画吗`.
    Maybe,
    /// It calls the name and says something.
    WithWords,
    /// It calls the name and says nothing else.
    Bare,
}

/// Both `text` and `name` are in lower case.
pub fn call_of(text: &str, name: &str) -> Call {
    let around = text.match_indices(name).map(|(at, _)| (&text[..at], &text[at + name.len()..]));
    let whole_words = around.filter(|(before, after)| !joins(before, name) && !joins(name, after));
    let calls = whole_words.filter(|_| !name.is_empty()).map(|(before, after)| call_between(before, name, after));
    calls.max().unwrap_or(Call::None)
}

fn call_between(before: &str, name: &str, after: &str) -> Call {
    if before.ends_with(OPENING_QUOTES) {
        return Call::None;
    }
    let pasted_at = before.strip_suffix(['@', '＠']).filter(|before| !ends_in_word(before));
    let opening = pasted_at.unwrap_or(before).trim_end_matches(is_filler);
    // A name may be said twice, as in `小聊小聊`.
    let after = after.trim_start_matches(name);
    let after = TITLES.iter().find_map(|title| after.strip_prefix(title)).unwrap_or(after);
    let ends_text = after.trim_start_matches(is_filler).is_empty();
    if opening.is_empty() && ends_text {
        return Call::Bare;
    }
    let opens_text = opening.is_empty() || GREETINGS.contains(&opening);
    let is_set_off = before.trim_end().ends_with(PAUSES) || is_chinese_gap(before, name);
    let is_called = pasted_at.is_some()
        || (opens_text && (ends_text || begins_speech(name, after)))
        || (is_set_off && (ends_text || after.starts_with(['，', ','])) && before.matches(PAUSES).count() <= 2);
    if is_called {
        return Call::WithWords;
    }
    let may_be_called = if opens_text {
        !starts_with_any(after.trim_start(), ABOUT_AFTER)
    } else {
        // Only Chinese leaves out the comma before a name.
        let asks = has_question_sign(opening) || opening.contains(['你', '帮']) || after.starts_with('呢');
        !opening.is_ascii() && !opening.ends_with(ABOUT_BEFORE) && ((ends_text && asks) || turns_to_you(after))
    };
    if may_be_called { Call::Maybe } else { Call::None }
}

/// Whether a pause and "you" follow, as in `我说小聊啊，你也太笨了`.
fn turns_to_you(after: &str) -> bool {
    let rest = after.trim_start_matches(is_filler);
    rest.len() < after.len() && rest.starts_with(['你', '您'])
}

/// Whether what follows a name that opens a text is said to its bearer.
fn begins_speech(name: &str, after: &str) -> bool {
    let words = after.trim_start();
    let asks_for = |verb: &&str| begins_with_word(words, verb) && !words[verb.len()..].starts_with(ASPECTS);
    let is_set_off = words.trim_start_matches(PARTICLES).starts_with(PAUSES);
    if is_set_off || starts_with_any(words, PRONOUNS) || REQUESTS.iter().any(asks_for) {
        return true;
    }
    if GREETINGS.contains(&words.trim_end_matches(is_filler)) {
        return true;
    }
    if (starts_with_any(words, PREDICATES) || starts_with_any(words, ABOUT_AFTER)) && !after.starts_with(' ') {
        return false;
    }
    // Chinese has no spaces between words, so one after a name stands for a comma.
    let is_chinese = !name.is_ascii() || words.starts_with(|c: char| !c.is_ascii());
    is_chinese && (after.starts_with(' ') || QUESTION_WORDS.iter().any(|word| words.contains(word)))
}

fn is_chinese_gap(before: &str, name: &str) -> bool {
    before.ends_with(' ') && !name.is_ascii() && before.trim_end().ends_with(|c: char| !c.is_ascii())
}

fn is_filler(c: char) -> bool {
    !c.is_alphanumeric() || PARTICLES.contains(&c)
}

fn starts_with_any(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| begins_with_word(text, word))
}

fn begins_with_word(text: &str, word: &str) -> bool {
    text.strip_prefix(word).is_some_and(|rest| !joins(word, rest))
}

/// Whether the two run together into one word of Latin letters.
fn joins(left: &str, right: &str) -> bool {
    ends_in_word(left) && right.starts_with(|c: char| c.is_ascii_alphanumeric())
}

fn ends_in_word(text: &str) -> bool {
    text.ends_with(|c: char| c.is_ascii_alphanumeric())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_all(name: &str, expected: Call, texts: &[&str]) {
        for text in texts {
            assert_eq!(call_of(text, name), expected, "{text}");
        }
    }

    #[test]
    fn a_name_is_called_at_the_start_at_the_end_or_with_a_pasted_at() {
        let chinese = [
            "小聊，明天天气怎么样",
            "小聊 讲个笑话",
            "小聊明天天气怎么样",
            "小聊你觉得呢",
            "小聊在吗",
            "小聊小聊，起床了",
            "小聊啊，我好累",
            "小聊晚安",
            "谢谢小聊！",
            "嘿，小聊帮我查个东西",
            "明天几点集合，小聊？",
            "对了，小聊，明天呢",
            "今晚吃什么 小聊",
            "@小聊明天呢",
            "你来说说 @小聊 谁对",
            "小聊我好难过",
            "小聊总结一下",
            "小聊画一只猫",
            "小聊小聊快出来",
            "小聊别说了",
            "小聊怎么看",
            "小聊同学，查个单词",
        ];
        assert_all("小聊", Call::WithWords, &chinese);
        assert_all("liao", Call::WithWords, &["liao, hi", "hey liao can you help", "thanks liao", "liao帮我看看"]);
        assert_all("小聊", Call::Bare, &["小聊", "小聊？", "@小聊 ", "小聊小聊~"]);
    }

    #[test]
    fn where_only_the_meaning_tells_a_name_may_be_called() {
        let chinese = [
            "小聊会画画吗",
            "小聊好笨啊",
            "小聊为什么天是蓝的",
            "小聊1+1等于几",
            "小聊总结得不错",
            "小聊掷骰子",
            "明天天气怎么样小聊",
            "那小聊呢",
            "我说小聊啊，你也太笨了",
        ];
        assert_all("小聊", Call::Maybe, &chinese);
        assert_all("liao", Call::Maybe, &["liao write a poem"]);
    }

    #[test]
    fn a_name_that_is_talked_about_is_not_called() {
        let chinese = [
            "小聊是谁",
            "小聊的头像是什么",
            "小聊、大刘和我都去",
            "“小聊，在吗”这样叫它就行",
            "小聊怎么又挂了",
            "我觉得小聊挺好玩的",
            "你去问小聊",
            "有空可以逗逗小聊",
            "我们小聊一下吧",
            "小聊一会儿就睡",
            "谢谢小聊的作者",
        ];
        assert_all("小聊", Call::None, &chinese);
        assert_all("liao", Call::None, &["liao is down", "liaoning, china", "ask liao", "mail me@liao.example"]);
        assert_all("", Call::None, &["anything, at all"]);
    }
}
