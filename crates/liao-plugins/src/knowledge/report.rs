//! How files were read and what a question finds, as the API and the command line show them.

use liao_core::{
    catalogue::Language,
    catalogue::Localize,
    store::{FileState, KnowledgeFile, StoredPassage},
};
use schemars::JsonSchema;
use serde::Serialize;

use super::{citing::source_of, search::Findings};

/// How many scanned pages are named.
const NAMED_PAGES: usize = 10;

/// A base in a list.
#[derive(Debug, Serialize, JsonSchema)]
pub struct BaseReport {
    /// Its name.
    pub name: String,
    /// How many files it has.
    pub files: usize,
    /// How many of them could not be read.
    pub unread: usize,
    /// How many passages they gave.
    pub passages: usize,
    /// Their size.
    pub bytes: u64,
    /// Whether `[chat]` has it.
    pub by_default: bool,
    /// The chats with a table of their own that have it.
    pub chats: Vec<String>,
}

impl BaseReport {
    /// Sums up a base's files.
    pub fn new(name: String, files: &[KnowledgeFile], settings: &liao_core::settings::Settings) -> Self {
        let having = settings.chats.iter().filter(|(_, chat)| chat.knowledge.contains(&name));
        let mut chats: Vec<_> = having.map(|(key, _)| key.to_string()).collect();
        chats.sort();
        Self {
            files: files.len(),
            unread: files.iter().filter(|file| Reading::of(file) == Reading::Failed).count(),
            passages: files.iter().map(|file| file.passages).sum(),
            bytes: files.iter().map(|file| file.bytes).sum(),
            by_default: settings.chat.knowledge.contains(&name),
            chats,
            name,
        }
    }
}

/// How far a file got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    /// It is being read.
    UnderWay,
    /// All of it can be found.
    Whole,
    /// Some pages are only pictures.
    Partly,
    /// None of it can be found.
    Failed,
}

impl Reading {
    fn of(file: &KnowledgeFile) -> Self {
        match file.state {
            FileState::Reading => Self::UnderWay,
            FileState::Read if file.scanned_pages.is_empty() => Self::Whole,
            FileState::Read => Self::Partly,
            _ => Self::Failed,
        }
    }
}

/// A file in a list.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FileReport {
    /// Its path within the base.
    pub name: String,
    /// The web address that it was saved from.
    pub address: Option<String>,
    /// Its size.
    pub bytes: u64,
    /// How many passages it gave.
    pub passages: usize,
    /// How far it got.
    pub reading: Reading,
    /// The same in words, with the reason.
    pub how: String,
}

impl FileReport {
    /// Says in `language` how a file was read.
    pub fn new(file: KnowledgeFile, language: Language) -> Self {
        let reading = Reading::of(&file);
        let how = how_read(&file, language);
        Self { name: file.name, address: file.address, bytes: file.bytes, passages: file.passages, reading, how }
    }
}

fn how_read(file: &KnowledgeFile, language: Language) -> String {
    let count = file.passages;
    let passages =
        language.pick(format!("{count} 段"), format!("{count} passage{}", if count == 1 { "" } else { "s" }));
    match &file.state {
        FileState::Reading => {
            language.pick(format!("正在读取，已有 {passages}"), format!("being read, {passages} so far"))
        }
        FileState::Read if file.scanned_pages.is_empty() => passages,
        FileState::Read => {
            let pages: Vec<_> = file.scanned_pages.iter().take(NAMED_PAGES).map(u32::to_string).collect();
            let pages = pages.join(", ") + if file.scanned_pages.len() > NAMED_PAGES { "…" } else { "" };
            language.pick(
                format!("{passages}；第 {pages} 页只有图片，没有读到"),
                format!("{passages}; these pages are only pictures, and were not read: {pages}"),
            )
        }
        FileState::Unreadable(why) => why.localize(language),
        FileState::Inaccessible(error) => {
            language.pick(format!("打不开：{error}"), format!("it cannot be opened: {error}"))
        }
        FileState::LinksOutside => language
            .pick(
                "这是指向知识库之外的链接，请把文件本身复制进来",
                "it is a link out of the base; copy the file itself here",
            )
            .into(),
        FileState::Removed => language.pick("已删除", "removed").into(),
    }
}

/// A passage in a list.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PassageReport {
    /// Its file or address, its headings and its page.
    pub source: String,
    /// Its words.
    pub text: String,
}

impl From<&StoredPassage> for PassageReport {
    fn from(passage: &StoredPassage) -> Self {
        Self { source: source_of(passage), text: passage.words.text.clone() }
    }
}

/// A passage that a question found.
#[derive(Debug, Serialize, JsonSchema)]
pub struct FoundReport {
    /// The passage.
    #[serde(flatten)]
    pub passage: PassageReport,
    /// How well it fits. Only the scores of one search can be compared.
    pub score: f32,
    /// Whether the model would be shown it with the question. The others take `search_knowledge`.
    pub unasked: bool,
}

impl FoundReport {
    /// The best `limit` of `findings`.
    pub fn list(findings: &Findings, limit: usize) -> Vec<Self> {
        let unasked = findings.unasked();
        let report = |found: &super::Found| Self {
            passage: (&found.passage).into(),
            score: found.score,
            unasked: unasked.iter().any(|shown| shown.passage.id == found.passage.id),
        };
        findings.found.iter().take(limit).map(report).collect()
    }
}
