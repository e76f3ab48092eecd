//! Tells a name that is called from one that is only talked about, at no cost in tokens.

/// What people say just before or after a name when they speak to its bearer.
#[rustfmt::skip]
const GREETINGS: &[&str] = &[
    "你好", "您好", "早上好", "早安", "早", "中午好", "晚上好", "晚安", "再见", "拜拜", "谢谢你", "谢谢", "多谢",
    "请问", "喂", "嘿", "嗨", "哈喽", "hello", "hey", "hi", "thanks", "thank you", "good morning", "good night",
    "bye",
];
/// After a name, these begin a request or speak of "you".
#[rustfmt::skip]
const REQUESTS: &[&str] = &[
    "你", "您", "请", "帮我", "帮忙", "给我", "告诉我", "教我", "陪我", "提醒我", "记住", "记一下", "查一下", "查查",
    "搜一下", "翻译", "来个", "来点", "来一", "讲个", "讲讲", "说个", "说说", "画个", "写个", "写一", "在吗", "在么",
    "在嘛", "在不", "出来", "can you", "could you", "would you", "will you", "do you", "did you", "are you", "please",
    "tell me", "help me", "what", "how", "why", "who", "when", "where",
];
/// After a name, these make it the subject of the sentence.
#[rustfmt::skip]
const PREDICATES: &[&str] = &[
    "是", "的", "又", "也", "还", "都", "就", "才", "会", "能", "有", "没", "不", "好", "真", "太", "挺", "很", "这",
    "那", "刚", "已经", "怎么", "为什么", "咋", "说", "用", "被", "和", "跟", "比", "在", "他", "她", "它", "到底",
];
const QUESTION_WORDS: &[&str] = &["?", "？", "吗", "怎么", "什么", "多少", "哪", "几点"];
const PAUSES: &[char] = &[',', '，', ':', '：', '!', '！', '?', '？', '。', '~', '～', '…'];
const PARTICLES: &[char] = &['呀', '啊', '吖', '哇', '呢', '酱', '啦'];

/// How a text uses a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    None,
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
    let pasted_at = before.strip_suffix(['@', '＠']).filter(|before| !ends_in_word(before));
    let opening = pasted_at.unwrap_or(before).trim_end_matches(is_filler);
    // A name may be said twice, as in `小聊小聊`.
    let after = after.trim_start_matches(name);
    let ends_text = after.trim_start_matches(is_filler).is_empty();
    if opening.is_empty() && ends_text {
        return Call::Bare;
    }
    let opens_text = opening.is_empty() || GREETINGS.contains(&opening);
    let is_set_off = before.trim_end().ends_with(PAUSES) || is_chinese_gap(before, name);
    let is_called = pasted_at.is_some()
        || (opens_text && (ends_text || begins_speech(name, after)))
        || (is_set_off && (ends_text || after.starts_with(['，', ','])) && before.matches(PAUSES).count() <= 2);
    if is_called { Call::WithWords } else { Call::None }
}

/// Whether what follows a name that opens a text is said to its bearer.
fn begins_speech(name: &str, after: &str) -> bool {
    let words = after.trim_start();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| begins_with_word(words, start));
    if words.trim_start_matches(PARTICLES).starts_with(PAUSES) || starts_with_any(REQUESTS) {
        return true;
    }
    if GREETINGS.contains(&words.trim_end_matches(is_filler)) {
        return true;
    }
    if starts_with_any(PREDICATES) && !after.starts_with(' ') {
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
        ];
        assert_all("小聊", Call::WithWords, &chinese);
        assert_all("liao", Call::WithWords, &["liao, hi", "hey liao can you help", "thanks liao", "liao帮我看看"]);
        assert_all("小聊", Call::Bare, &["小聊", "小聊？", "@小聊 ", "小聊小聊~"]);
    }

    #[test]
    fn a_name_that_is_talked_about_is_not_called() {
        let chinese = [
            "小聊是谁",
            "小聊好笨啊",
            "小聊的头像是什么",
            "小聊会画画吗",
            "小聊怎么又挂了",
            "我觉得小聊挺好玩的",
            "你去问小聊",
            "我们小聊一下吧",
            "小聊一会儿就睡",
            "谢谢小聊的作者",
        ];
        assert_all("小聊", Call::None, &chinese);
        assert_all("liao", Call::None, &["liao is down", "liaoning, china", "ask liao", "mail me@liao.example"]);
        assert_all("", Call::None, &["anything, at all"]);
    }
}
