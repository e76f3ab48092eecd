//! The port that turns a file into text.

use async_trait::async_trait;
use bytes::Bytes;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The largest file that is read.
pub const MAX_DOCUMENT_BYTES: usize = 100_000_000;
/// The most text that one file may hold, in bytes. That is about 16 million Chinese characters.
pub const MAX_DOCUMENT_TEXT_BYTES: usize = 50_000_000;

/// A file to read. Its bytes decide what it is; its name and type only tell the kinds of plain text apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct DocumentFile {
    /// Its name or path.
    pub name: String,
    /// Its content.
    pub bytes: Bytes,
    /// The `Content-Type` with which a server sent it.
    pub content_type: Option<String>,
    /// The address that it came from, against which its links are resolved.
    pub url: Option<String>,
}

impl DocumentFile {
    /// A file from a disk or a chat.
    pub fn new(name: impl Into<String>, bytes: impl Into<Bytes>) -> Self {
        Self { name: name.into(), bytes: bytes.into(), ..Self::default() }
    }

    /// What a server answered.
    pub fn fetched(answer: super::Fetched) -> Self {
        let name = answer.url.split(['?', '#']).next().unwrap_or_default().to_owned();
        Self { name, bytes: answer.body, content_type: answer.content_type, url: Some(answer.url) }
    }
}

/// What a file says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Document {
    /// Its text, like Markdown, and never blank. Lines end with `\n`. A heading starts with `#`, as do several sheets' names.
    /// A table has one line `| a | b |` for each row, with `| --- | --- |` under the first. Each page of a PDF and each
    /// slide starts with a [`page_mark`]. Plain text and source code stay as they are.
    pub text: String,
    /// The title of a web page.
    pub title: Option<String>,
    /// Every HTTP address that a web page links to, in its menus too, without fragments.
    pub links: Vec<String>,
    /// The pages that are only pictures or illegible, and so are missing from the text. The first page is 1.
    pub scanned_pages: Vec<u32>,
}

/// The line that starts a page of a [`Document`]'s text.
pub fn page_mark(page: u32) -> String {
    format!("[page {page}]")
}

/// The page that `line` starts, if it is a [`page_mark`].
pub fn marked_page(line: &str) -> Option<u32> {
    line.trim_end().strip_prefix("[page ")?.strip_suffix(']')?.parse().ok()
}

/// Why a file was not read. It has [words](crate::catalogue::Localize) in both languages.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unreadable {
    /// It is over [`MAX_DOCUMENT_BYTES`].
    TooLarge,
    /// Its text is over [`MAX_DOCUMENT_TEXT_BYTES`].
    TooMuchText,
    /// It is not a document, but a picture, an archive or a program, say.
    NotADocument,
    /// It is cut short or broken.
    Damaged,
    /// It needs a password.
    Encrypted,
    /// It holds only pictures.
    Scanned,
    /// Its fonts do not say which characters they draw.
    Garbled,
    /// It holds no text.
    Empty,
    /// Reading it takes more time or memory than is allowed.
    TooComplex,
    /// The reader did not start. That is no fault of the file's, and the log has the cause.
    ReaderFailed,
}

impl Unreadable {
    /// Whether the same bytes would fail again, so that the reason can be kept.
    pub fn is_lasting(self) -> bool {
        !matches!(self, Self::ReaderFailed | Self::TooComplex)
    }
}

impl std::error::Error for Unreadable {}

/// Reads PDF, Word, Excel, PowerPoint, OpenDocument, RTF, EPUB, HTML, CSV and any plain text.
#[async_trait]
pub trait Documents: Send + Sync {
    /// Reads a file, within limits on time and memory, and without holding up other tasks.
    async fn read(&self, file: DocumentFile) -> Result<Document, Unreadable>;
}
