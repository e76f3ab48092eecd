//! Text, source code and CSV. They take time and memory in step with their size, so they need no process of their own.

use std::path::Path;

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::Encoding;
use liao_core::host::{DocumentFile, MAX_DOCUMENT_TEXT_BYTES, Unreadable};

use super::table;

/// How much of a file tells whether it is text, and in which encoding.
const SAMPLE_BYTES: usize = 64 << 10;

pub fn read(file: DocumentFile) -> Result<String, Unreadable> {
    if !is_text(&file.bytes) {
        return Err(Unreadable::NotADocument);
    }
    let extension = extension(&file.name);
    let text = with_unix_line_ends(decode(file.bytes, None));
    let text = match extension.as_str() {
        "csv" | "tsv" => table::from_csv(&text),
        // Excel saves "Unicode text" so.
        "txt" => table::from_tabs(&text).unwrap_or(text),
        _ => text,
    };
    match text.len() {
        _ if text.trim().is_empty() => Err(Unreadable::Empty),
        ..=MAX_DOCUMENT_TEXT_BYTES => Ok(text),
        _ => Err(Unreadable::TooMuchText),
    }
}

pub fn extension(name: &str) -> String {
    Path::new(name).extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

pub fn is_text(bytes: &[u8]) -> bool {
    Encoding::for_bom(bytes).is_some() || !bytes[..bytes.len().min(SAMPLE_BYTES)].contains(&0)
}

/// The text in `bytes`. A byte order mark overrules the `declared` encoding, and that overrules a guess.
pub fn decode(bytes: Bytes, declared: Option<&'static Encoding>) -> String {
    let bytes = match String::from_utf8(bytes.into()) {
        // No other encoding gives valid UTF-8 by accident, and this way needs no copy.
        Ok(text) if !text.starts_with('\u{feff}') => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    declared.unwrap_or_else(|| guess(&bytes)).decode(&bytes).0.into_owned()
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(8)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&rest[..rest.len().min(SAMPLE_BYTES)], false);
    // The hint settles a short text in favour of GBK.
    detector.guess(Some(b"cn"), Utf8Detection::Allow)
}

pub fn with_unix_line_ends(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}
