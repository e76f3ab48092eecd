//! The words that say little of what a text is about. Each list is in byte order.

/// Words that a query leaves out.
#[rustfmt::skip]
const STOP_WORDS: &[&str] = &[
    "a", "about", "above", "after", "again", "against", "all", "also", "am", "an", "and", "any", "anything", "are",
    "aren", "as", "at", "be", "because", "been", "before", "being", "below", "between", "both", "but", "by", "can",
    "cannot", "could", "couldn", "d", "did", "didn", "do", "does", "doesn", "doing", "don", "done", "down", "during",
    "each", "else", "even", "ever", "few", "for", "from", "further", "get", "gets", "got", "had", "hadn", "has",
    "hasn", "have", "haven", "having", "he", "her", "here", "hers", "herself", "him", "himself", "his", "how", "i",
    "if", "in", "into", "is", "isn", "it", "its", "itself", "just", "let", "likely", "ll", "m", "many", "me",
    "might", "mine", "more", "most", "much", "must", "my", "myself", "no", "nor", "not", "now", "of", "off", "on",
    "once", "only", "or", "other", "our", "ours", "ourselves", "out", "over", "own", "re", "really", "s", "same",
    "shall", "she", "should", "shouldn", "so", "some", "something", "such", "t", "than", "that", "the", "their",
    "theirs", "them", "themselves", "then", "there", "these", "they", "thing", "things", "this", "those", "through",
    "to", "too", "under", "until", "up", "us", "ve", "very", "was", "wasn", "we", "were", "weren", "what", "when",
    "where", "whether", "which", "while", "who", "whom", "whose", "why", "will", "with", "would", "wouldn", "you",
    "your", "yours", "yourself", "yourselves", "一下", "一个", "一些", "一点", "一般", "上回", "上次", "不是",
    "为什么", "为啥", "么", "之前", "了", "什么", "他", "以前", "们", "会不会", "但是", "你", "俺", "关于", "到底",
    "可不可以", "可以", "可是", "可能", "后来", "吗", "吧", "呀", "告诉", "呗", "呢", "呵", "咋", "咱", "哇", "哈",
    "哎", "哦", "哪", "哪个", "哪些", "哪位", "哪儿", "哪天", "哪家", "哪种", "哪里", "唉", "啊", "啥", "啦", "喔",
    "嗯", "嘛", "嘻", "嘿", "噢", "因为", "多久", "多少", "她", "如何", "如果", "它", "就是", "已经", "帮我", "平时",
    "应该", "怎么", "怎么办", "怎么样", "怎样", "您", "我", "或者", "所以", "提到", "提过", "时候", "是不是", "是否",
    "有些", "有人", "有没有", "有点", "来着", "没有", "然后", "的", "知道", "究竟", "给我", "群里", "而且", "能不能",
    "自己", "虽然", "要不要", "记得", "说过", "请问", "谁", "还是", "还有", "这", "这个", "这么", "这些", "这样",
    "这种", "这里", "那", "那个", "那么", "那些", "那样", "那种", "那里",
];

/// Characters that say little alone, but are also part of words such as 过敏 and 会议.
#[rustfmt::skip]
const LIGHT_CHARACTERS: &[&str] = &[
    "不", "与", "个", "为", "之", "也", "些", "从", "会", "再", "几", "到", "去", "又", "及", "叫", "和", "在", "地",
    "太", "好", "对", "就", "很", "得", "想", "或", "才", "把", "挺", "是", "有", "来", "没", "真", "着", "给", "而",
    "能", "被", "要", "让", "说", "过", "还", "都",
];

/// Greetings, reactions and moods.
#[rustfmt::skip]
const SMALL_TALK: &[&str] = &[
    "233", "666", "afternoon", "ah", "alright", "amazing", "anyone", "awesome", "back", "bored", "boring", "bot",
    "bye", "care", "chat", "cool", "day", "evening", "everyone", "feel", "feeling", "fine", "fun", "funny", "glad",
    "go", "going", "good", "goodbye", "goodnight", "great", "guess", "guys", "haha", "hahaha", "happy", "hehe",
    "hello", "help", "hey", "hi", "hiya", "hm", "hmm", "hope", "huh", "hungry", "joke", "k", "know", "later", "like",
    "lmao", "lol", "lot", "love", "luck", "mean", "morning", "nah", "new", "nice", "night", "nope", "now", "oh",
    "ok", "okay", "omg", "one", "please", "pls", "problem", "right", "sad", "say", "see", "sleepy", "soon", "sorry",
    "sounds", "sure", "take", "talk", "tell", "thank", "thanks", "think", "thx", "time", "tired", "today",
    "tomorrow", "tonight", "ty", "ugh", "way", "weather", "weekend", "welcome", "well", "worries", "wow", "yeah",
    "yep", "yes", "yo", "yup", "上午", "上班", "下午", "下班", "不好意思", "不错", "中午", "今天", "你好", "假的",
    "做什么", "再见", "加油", "卧槽", "厉害", "可爱", "吃了", "吃饭", "各位", "周末", "喜欢", "回来", "困", "困死",
    "在不在", "在吗", "多谢", "大家", "大家好", "天气", "好吧", "好呀", "好嘞", "好家伙", "好的", "好笑", "好耶",
    "客气", "对不起", "干什么", "干嘛", "开心", "当然", "心情", "快乐", "恭喜", "您好", "愉快", "感觉", "感谢",
    "我去", "抱抱", "抱歉", "拜拜", "收到", "救命", "无聊", "无语", "早", "早上", "早上好", "早安", "明天", "明天见",
    "明白", "昨天", "晚上", "晚上好", "晚安", "最近", "机器人", "棒", "没事", "没问题", "烦", "烦死", "牛", "牛逼",
    "现在", "真的", "睡不着", "睡了", "睡觉", "确实", "离谱", "笑死", "笑话", "累", "累死", "羡慕", "聊天", "聊聊",
    "行", "觉得", "谢谢", "起床", "辛苦", "随便", "难过", "饿", "饿死", "麻烦",
];

/// Forms that no stemmer reaches. Stored indexes depend on them.
#[rustfmt::skip]
const IRREGULAR: &[(&str, &str)] = &[
    ("ate", "eat"), ("became", "become"), ("began", "begin"), ("begun", "begin"), ("bought", "buy"),
    ("broke", "break"), ("broken", "break"), ("brought", "bring"), ("built", "build"), ("came", "come"),
    ("caught", "catch"), ("children", "child"), ("chose", "choose"), ("chosen", "choose"), ("drank", "drink"),
    ("drawn", "draw"), ("drew", "draw"), ("driven", "drive"), ("drove", "drive"), ("eaten", "eat"), ("feet", "foot"),
    ("felt", "feel"), ("flew", "fly"), ("flown", "fly"), ("found", "find"), ("gave", "give"), ("given", "give"),
    ("gone", "go"), ("grew", "grow"), ("grown", "grow"), ("heard", "hear"), ("held", "hold"), ("kept", "keep"),
    ("knew", "know"), ("lost", "lose"), ("made", "make"), ("men", "man"), ("met", "meet"), ("paid", "pay"),
    ("ran", "run"), ("said", "say"), ("sang", "sing"), ("saw", "see"), ("seen", "see"), ("sent", "send"),
    ("slept", "sleep"), ("sold", "sell"), ("spent", "spend"), ("spoke", "speak"), ("sung", "sing"), ("swam", "swim"),
    ("taken", "take"), ("taught", "teach"), ("teeth", "tooth"), ("thought", "think"), ("told", "tell"),
    ("took", "take"), ("went", "go"), ("women", "woman"), ("won", "win"), ("wore", "wear"), ("written", "write"),
    ("wrote", "write"),
];

/// The most characters that a listed Chinese word has.
pub(super) const LONGEST: usize = 4;

/// How little a word says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Common {
    Stop,
    Light,
    SmallTalk,
}

pub(super) fn look_up(word: &str) -> Option<Common> {
    let lists = [(STOP_WORDS, Common::Stop), (LIGHT_CHARACTERS, Common::Light), (SMALL_TALK, Common::SmallTalk)];
    lists.into_iter().find(|(list, _)| list.binary_search(&word).is_ok()).map(|(_, common)| common)
}

pub(super) fn base_form(word: &str) -> &str {
    IRREGULAR.binary_search_by_key(&word, |(form, _)| form).map_or(word, |place| IRREGULAR[place].1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lists_can_be_searched() {
        assert!(IRREGULAR.is_sorted());
        for list in [STOP_WORDS, LIGHT_CHARACTERS, SMALL_TALK] {
            assert!(list.is_sorted());
            assert!(list.iter().all(|word| word.is_ascii() || word.chars().count() <= LONGEST));
        }
    }
}
