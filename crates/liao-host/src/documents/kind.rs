//! What kind of file something is. Names lie: school systems export HTML as `.xls`, and Word saves RTF as `.doc`.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use liao_core::host::{DocumentFile, Unreadable};

pub const ZIP: &[u8] = b"PK\x03\x04";
/// The container of Office 97 to 2003, and of any Office file with a password.
pub const COMPOUND_FILE: &[u8] = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1";
/// How much of a file tells whether it is text.
const SAMPLE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    /// Excel's "Unicode text" is a table with tabs, in a file that is named like any text.
    TextOrTabs,
    Csv,
    Html,
    Pdf,
    /// Word, Excel, PowerPoint, OpenDocument, RTF and EPUB.
    Office,
}

impl Kind {
    pub fn of(file: &DocumentFile) -> Result<Self, Unreadable> {
        let start = &file.bytes[..file.bytes.len().min(SAMPLE_BYTES)];
        let extension = extension(file);
        if [ZIP, COMPOUND_FILE, b"{\\rtf"].iter().any(|signature| start.starts_with(signature)) {
            return Ok(Self::Office);
        }
        // Unless it finds a byte order mark, this only has to get ASCII right.
        let start = UTF_8.decode(start).0.trim_start().to_ascii_lowercase();
        if start.starts_with("%pdf-") || (extension == "pdf" && start.contains("%pdf-")) {
            return Ok(Self::Pdf);
        }
        if is_binary(&start) {
            return Err(why_unknown(file));
        }
        let is_markup = start.starts_with('<');
        let is_page = is_markup && ["<!doctype html", "<html", "<table"].iter().any(|tag| start.contains(tag));
        let content_type = file.content_type.as_deref().unwrap_or_default().to_ascii_lowercase();
        Ok(match (content_type.split(';').next().unwrap_or_default().trim(), extension.as_str()) {
            ("text/html" | "application/xhtml+xml", _) => Self::Html,
            ("text/csv" | "text/tab-separated-values", _) | (_, "csv" | "tsv") => Self::Csv,
            (_, "html" | "htm" | "xhtml") => Self::Html,
            (_, "" | "doc" | "xls") if is_page => Self::Html,
            (_, "txt" | "xls") => Self::TextOrTabs,
            _ => Self::Text,
        })
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::Text | Self::TextOrTabs | Self::Csv)
    }
}

/// Text has at most a stray zero, and few other control characters than those for layout and for a terminal's colours.
fn is_binary(start: &str) -> bool {
    let oddness = |byte: u8| match byte {
        0 => 4,
        1..=6 | 0x0e..=0x19 | 0x1c..=0x1f => 1,
        _ => 0,
    };
    start.bytes().map(oddness).sum::<usize>() * 50 > start.len().max(200)
}

/// Why bytes of no known format were not read.
pub fn why_unknown(file: &DocumentFile) -> Unreadable {
    match anydoc::Format::from_extension(&extension(file)) {
        Some(_) => Unreadable::Damaged,
        None => Unreadable::NotADocument,
    }
}

/// The encoding that the server named.
pub fn declared_encoding(file: &DocumentFile) -> Option<&'static Encoding> {
    let content_type = file.content_type.as_deref()?.to_ascii_lowercase();
    let charset = content_type.split(';').find_map(|field| field.trim().strip_prefix("charset="))?;
    Encoding::for_label(charset.trim_matches('"').as_bytes())
}

fn extension(file: &DocumentFile) -> String {
    Path::new(&file.name).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}
