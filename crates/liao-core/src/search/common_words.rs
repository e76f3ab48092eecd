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
    "233", "666", "actually", "afternoon", "agree", "ah", "alright", "amazing", "anyone", "anyway", "appreciate",
    "awesome", "back", "bed", "bit", "bored", "boring", "bot", "buddy", "busy", "bye", "care", "chat", "cheers",
    "congrats", "congratulations", "cool", "cute", "day", "dinner", "dude", "enjoy", "evening", "everyone",
    "exactly", "feel", "feeling", "fine", "folks", "fun", "funny", "glad", "go", "going", "good", "goodbye",
    "goodnight", "great", "guess", "guys", "haha", "hahaha", "happy", "hehe", "hello", "help", "hey", "hi", "hiya",
    "hm", "hmm", "hope", "howdy", "huh", "hungry", "indeed", "interesting", "joke", "k", "know", "later", "like",
    "little", "lmao", "lol", "lot", "love", "lovely", "luck", "lunch", "mate", "maybe", "mean", "morning", "nah",
    "new", "nice", "night", "nope", "nothing", "now", "oh", "ok", "okay", "omg", "one", "please", "pls", "pretty",
    "problem", "right", "sad", "say", "see", "sleep", "sleepy", "soon", "sorry", "sounds", "sup", "sure", "sweet",
    "take", "talk", "tell", "thank", "thanks", "think", "thx", "time", "tired", "today", "tomorrow", "tonight",
    "totally", "true", "ty", "ugh", "wassup", "way", "weather", "weekend", "welcome", "well", "wonderful", "worries",
    "wow", "yeah", "yep", "yes", "yo", "yup", "一会", "一天", "一样", "一起", "上午", "上班", "下午", "下班", "下雨",
    "不好意思", "不错", "东西", "中午", "事情", "今天", "今晚", "休息", "伤心", "你们好", "你好", "假的", "做什么",
    "傻", "其实", "再见", "冷", "几点", "出来", "出门", "刚刚", "刚才", "到家", "加油", "加班", "午安", "午饭",
    "卧槽", "厉害", "原来", "反正", "可爱", "吃了", "吃饭", "各位", "周末", "哈喽", "喜欢", "回家", "回来", "困",
    "困死", "在不在", "在吗", "外面", "多谢", "大家", "大家好", "天气", "夸", "好像", "好吃", "好吧", "好听", "好呀",
    "好嘞", "好家伙", "好玩", "好的", "好看", "好笑", "好耶", "客气", "对不起", "居然", "希望", "干什么", "干嘛",
    "开心", "当然", "心情", "快乐", "恭喜", "您好", "想你", "愉快", "意思", "感觉", "感谢", "我去", "抱抱", "抱歉",
    "拜托", "拜拜", "摸鱼", "收到", "放假", "救命", "无聊", "无语", "早", "早上", "早上好", "早安", "早点", "早饭",
    "明天", "明天见", "明白", "昨天", "昨晚", "晚上", "晚上好", "晚安", "晚饭", "最近", "有意思", "有趣", "机器人",
    "果然", "棒", "比较", "没事", "没关系", "没意思", "没问题", "洗澡", "烦", "烦死", "热", "爱你", "牛", "牛逼",
    "特别", "现在", "生气", "真的", "睡不着", "睡了", "睡觉", "确实", "离谱", "竟然", "笑死", "笑话", "笨", "等等",
    "算了", "累", "累死", "继续", "羡慕", "聊天", "聊聊", "聪明", "舒服", "行", "觉得", "讨厌", "说话", "谢谢",
    "起床", "辛苦", "过来", "郁闷", "随便", "难受", "难过", "非常", "饿", "饿死", "马上", "高兴", "麻烦",
];

/// Characters that are vague where they stand alone, though most words with them are not.
const VAGUE_ALONE: &str = "一二两点看做用上下里多少大小先快像比跟向于以但却已最更别只可该人事话讲问聊陪帮弄搞死超蛮老天\
    吃喝玩睡走回出干找等听写懂忙笑爱完开起样挺无同当";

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

pub(super) fn is_vague_alone(character: &str) -> bool {
    VAGUE_ALONE.contains(character)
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
