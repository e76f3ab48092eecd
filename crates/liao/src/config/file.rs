//! `liao.toml` as text: reading it, finding a key's line, and changing it without losing comments.

use std::{
    fs::File,
    io::{self, Read},
    path::{Path, PathBuf},
};

use liao_core::message::without_bom;
use serde_json::Value;
use toml_edit::{Document, Item, Key};

use super::{
    problem::{Fault, Problem},
    rewrite::rewritten,
};
use crate::home::write_private;

const BOM: char = '\u{feff}';
const MAX_BYTES: u64 = 4 << 20;

/// Reads a text file that the operator wrote. An error says what is wrong with the file, without naming it.
fn read_raw(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(length) if length as u64 > MAX_BYTES => Err(format!("is larger than {} MB", MAX_BYTES >> 20)),
        Ok(_) => {
            String::from_utf8(bytes).map_err(|_| "is not UTF-8 text; save it again with the encoding UTF-8".into())
        }
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err("does not exist".into()),
        Err(error) => Err(format!("cannot be read: {error}")),
    }
}

fn without_bom_and_cr(raw: &str) -> String {
    without_bom(raw).replace("\r\n", "\n").replace('\r', "\n")
}

/// A settings file that is valid TOML.
#[derive(Clone)]
pub(crate) struct SettingsFile {
    path: PathBuf,
    /// The text with the byte-order mark and the line ends that it came with.
    raw: String,
    document: Document<String>,
    /// Its values.
    pub tree: Value,
}

impl SettingsFile {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        let unread = |message| Problem { file: path.to_owned(), line: None, key: None, message, suggestion: None };
        Self::parse(path, read_raw(path).map_err(unread)?)
    }

    pub fn parse(path: &Path, raw: String) -> Result<Self, Problem> {
        let text = without_bom_and_cr(&raw);
        let not_toml = |error: toml_edit::TomlError| syntax_problem(path, &text, &error);
        let document = Document::parse(text.clone()).map_err(not_toml)?;
        let tree = toml_edit::de::from_document(document.clone()).map_err(|error| not_toml(error.into()))?;
        Ok(Self { path: path.to_owned(), raw, document, tree })
    }

    /// Gives a fault the line of its key, or of the nearest table above it that is written down.
    pub fn locate(&self, fault: Fault) -> Problem {
        let mut item = Some(self.document.as_item());
        let mut span = None;
        let mut key = String::new();
        for step in &fault.path {
            let position = step.parse::<usize>().ok().filter(|_| item.is_some_and(|item| !item.is_table_like()));
            let written = item.and_then(Item::as_table_like).and_then(|table| table.key(step)?.span());
            item = item.and_then(|item| position.map_or_else(|| item.get(step), |position| item.get(position)));
            span = written.or_else(|| item?.span()).or(span);
            key += &if position.is_some() { format!("[{step}]") } else { format!(".{}", Key::new(step)) };
        }
        Problem {
            file: self.path.clone(),
            line: span.map(|span| line_at(self.document.raw(), span.start)),
            key: key.strip_prefix('.').map(str::to_owned),
            message: fault.message,
            suggestion: fault.suggestion,
        }
    }

    /// The file as it would be with the values of `tree`. Only what differs is touched.
    pub fn with_tree(&self, tree: &Value) -> anyhow::Result<Self> {
        let mut raw = rewritten(self.document.clone().into_mut(), &self.tree, tree)?;
        if self.raw.contains("\r\n") {
            raw = raw.replace('\n', "\r\n");
        }
        if self.raw.starts_with(BOM) {
            raw.insert(0, BOM);
        }
        Ok(Self::parse(&self.path, raw)?)
    }

    pub fn save(&self) -> anyhow::Result<()> {
        write_private(&self.path, &self.raw)
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1
}

/// The parser's own display quotes the line, which may hold a key.
fn syntax_problem(path: &Path, text: &str, error: &toml_edit::TomlError) -> Problem {
    let line = error.span().map(|span| line_at(text, span.start));
    let written = line.and_then(|line| text.lines().nth(line - 1)).unwrap_or_default();
    let plain = |key: &&str| key.chars().all(|c| c.is_ascii_lowercase() || matches!(c, '_' | '.'));
    let key = written.split_once('=').map(|(key, _)| key.trim()).filter(|key| !key.is_empty()).filter(plain);
    let suggestion = if error.message().contains("duplicate") {
        Some("write each key and each [table] once")
    } else if error.message().contains("escape") || error.message().contains("unicode") {
        Some("put a Windows path in single quotes, as in 'C:\\liao\\persona.md'")
    } else if written.starts_with("```") {
        Some("remove the ``` lines that came with the pasted text")
    } else if written.contains(['“', '”', '‘', '’', '，', '＝', '【', '】', '［', '］', '＃', '\u{3000}', '\u{a0}'])
    {
        Some("outside quotes, use plain ASCII punctuation and spaces: \" , = [ ] #")
    } else if has_bare_id(written) {
        Some("put text that has `:` or `~` in quotes, as in \"telegram:12345\" or [chats.\"group-telegram:-100\"]")
    } else {
        None
    };
    Problem {
        file: path.to_owned(),
        line,
        key: key.map(str::to_owned),
        message: format!("not valid TOML: {}", error.message().trim()),
        suggestion: suggestion.map(str::to_owned),
    }
}

/// Whether a line has what looks like a realm or a thread outside quotes and comments.
fn has_bare_id(line: &str) -> bool {
    let unquoted: String = line.split(['"', '\'']).step_by(2).collect();
    let code = unquoted.split('#').next().unwrap_or_default();
    code.split_whitespace().any(|word| word.trim_end_matches(':').contains([':', '~']))
}
