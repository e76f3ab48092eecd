//! Which files a question is about. In QQ a file is a message of its own, so the question comes before or after it.

use std::sync::Arc;

use async_trait::async_trait;
use jiff::SignedDuration;
use liao_core::{
    message::Message,
    pipeline::{MessageHook, Verdict},
    search::{Query, fold},
    store::{Log, MessageQuery},
};

use super::posted::{self, PostedFile};

/// How long after speaking of a file someone may take to send it.
const SENT_WITHIN: SignedDuration = SignedDuration::from_mins(3);
/// How long a file counts as just posted.
const JUST_POSTED: SignedDuration = SignedDuration::from_mins(10);
/// Another person's file is the subject until so many lines have followed it.
const LINES_SINCE: usize = 3;
/// How long a file that was read is searched for what a question asks, though nothing points to it.
const STAYS_OPEN: SignedDuration = SignedDuration::from_hours(1);
/// How long "the file" means the latest one.
const STAYS_LATEST: SignedDuration = SignedDuration::from_hours(24);

#[rustfmt::skip]
const FILE_WORDS: &[&str] = &[
    "文件", "文档", "附件", "表格", "课件", "檔案", "文檔", "幻灯片", "电子书",
    "file", "files", "document", "documents", "attachment", "attached", "spreadsheet", "slides",
    "pdf", "doc", "docx", "excel", "xls", "xlsx", "csv", "ppt", "pptx", "epub", "txt",
];
/// What people say to announce something, beside those.
const POINTING_WORDS: &[&str] = &["这个", "这份", "这篇", "看看", "看下", "看一下", "总结", "发你", "发给你", "this"];

/// A file that a question may be about.
pub struct Candidate {
    pub file: PostedFile,
    /// Whether the question points to it. Otherwise it is not fetched, and comes along only if it has an answer.
    pub is_meant: bool,
}

pub fn speaks_of_file(text: &str) -> bool {
    has_word(text, FILE_WORDS)
}

fn has_word(text: &str, words: &[&str]) -> bool {
    let latin = || text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let is_listed = |found: &str| words.iter().any(|word| word.eq_ignore_ascii_case(found));
    latin().any(is_listed) || (!text.is_ascii() && words.iter().any(|word| !word.is_ascii() && text.contains(word)))
}

/// What `askers` want to know. For a file that came alone, that is what its sender said just before.
pub fn question(askers: &[&Message], newest_first: &[Message]) -> String {
    let typed: Vec<_> = askers.iter().map(|message| message.typed_text()).filter(|text| !text.is_empty()).collect();
    let Some(last) = askers.last().filter(|_| typed.is_empty()) else { return typed.join("\n") };
    let is_lead_in = |it: &&Message| it.sender.id == last.sender.id && last.at.duration_since(it.at) < SENT_WITHIN;
    newest_first.iter().filter(is_lead_in).map(Message::typed_text).find(|text| !text.is_empty()).unwrap_or_default()
}

/// The files among a chat's latest messages that `asker` may mean by `question`, the likeliest first.
pub fn candidates(asker: &Message, question: &str, newest_first: &[Message]) -> Vec<Candidate> {
    let posted = || {
        let by_people = newest_first.iter().filter(|message| message.is_from_person());
        by_people.flat_map(|message| posted::in_message(message).into_iter().map(move |file| (message, file)))
    };
    let age = |message: &Message| asker.at.duration_since(message.at);
    let is_just_posted = |message: &Message| {
        let lines_since = newest_first.iter().filter(|line| (message.seq..asker.seq).contains(&line.seq)).count();
        age(message) < JUST_POSTED && (message.sender.id == asker.sender.id || lines_since <= LINES_SINCE)
    };
    let folded = fold(question);
    let mut meant: Vec<_> = posted().filter(|(_, file)| is_named(file, &folded)).collect();
    // A bare @ after a file asks about it too.
    if meant.is_empty() && (question.is_empty() || !is_small_talk(question)) {
        meant.extend(posted().filter(|(message, _)| is_just_posted(message)));
    }
    if meant.is_empty() && speaks_of_file(question) {
        meant.extend(posted().find(|(message, _)| age(message) < STAYS_LATEST));
    }
    let open: Vec<_> = posted().filter(|it| age(it.0) < STAYS_OPEN && !meant.contains(it)).collect();
    let meant = meant.into_iter().map(|(_, file)| Candidate { file, is_meant: true });
    meant.chain(open.into_iter().map(|(_, file)| Candidate { file, is_meant: false })).collect()
}

/// "What is this?" has no subject of its own either, but is a question.
fn is_small_talk(text: &str) -> bool {
    const ASKING_WORDS: &[&str] =
        &["什么", "啥", "怎么", "几点", "哪", "呢", "继续", "然后", "还有", "what", "why", "how"];
    Query::new(text).is_small_talk() && !has_word(text, POINTING_WORDS) && !has_word(text, ASKING_WORDS)
}

/// Whether it only asks for the gist of `file`, so that its words would find passages that merely happen to have them.
pub fn asks_for_gist(question: &str, file: &PostedFile) -> bool {
    #[rustfmt::skip]
    const GIST_WORDS: &[&str] = &[
        "概括", "概述", "摘要", "归纳", "内容", "主要", "大概", "大意", "重点", "要点", "介绍", "分析", "解读", "简单", "里面",
        "麻烦", "帮忙", "谢谢", "请问", "一下", "请", "里", "读", "讲", "写", "下",
        "summary", "summarise", "summarize", "sum", "gist", "overview", "tldr", "read", "look", "say", "please",
    ];
    let name = fold(&file.name);
    let mut rest = fold(question).replace(&name, " ");
    if is_named(file, &rest) {
        rest = rest.replace(stem_of(&name), " ");
    }
    let words = || [FILE_WORDS, POINTING_WORDS, GIST_WORDS].into_iter().flatten().copied();
    for word in words().filter(|word| !word.is_ascii()) {
        rest = rest.replace(word, " ");
    }
    let others = rest.split(|c: char| !c.is_alphanumeric()).filter(|found| !words().any(|word| word == *found));
    let rest = others.collect::<Vec<_>>().join(" ");
    // A query is taken literally when it has nothing but stop words.
    Query::new(&rest) == Query::literal(&rest)
}

fn stem_of(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn is_named(file: &PostedFile, folded_question: &str) -> bool {
    let name = fold(&file.name);
    let stem = stem_of(&name);
    folded_question.contains(&*name) || (stem.len() >= 6 && folded_question.contains(stem))
}

/// Takes a file as meant for the bot if its sender has just told the bot to expect one. A file cannot carry an @.
pub struct AnnouncedFiles(pub Arc<dyn Log>);

#[async_trait]
impl MessageHook for AnnouncedFiles {
    fn wants(&self, message: &Message) -> bool {
        !message.addressed && message.is_from_person() && !posted::in_message(message).is_empty()
    }

    async fn run(&self, message: &mut Message) -> anyhow::Result<Verdict> {
        let query = MessageQuery {
            speaker: Some(message.sender.id.clone()),
            since: Some(message.at.checked_sub(SENT_WITHIN)?),
            before: Some(message.seq),
            ..MessageQuery::latest(&message.chat, 5)
        };
        let earlier = self.0.messages(query).await?;
        let announces = |text: &str| speaks_of_file(text) || has_word(text, POINTING_WORDS);
        let last_words = earlier.iter().find(|earlier| !earlier.typed_text().is_empty());
        message.addressed |= last_words.is_some_and(|said| said.addressed && announces(&said.typed_text()));
        Ok(Verdict::Pass)
    }
}
