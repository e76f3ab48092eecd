//! Bytes as text, in whichever encoding they were saved.

use bytes::Bytes;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};
use liao_core::host::DocumentFile;

use super::kind;

/// How much of a file tells its encoding.
const SAMPLE_BYTES: usize = 16 << 10;

/// The text of a file, with `\n` at the ends of its lines.
pub fn text(file: DocumentFile) -> String {
    let declared = kind::declared_encoding(&file);
    let mut text = decode(file.bytes, declared);
    if text.contains('\0') {
        text.retain(|c| c != '\0');
    }
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text }
}

/// The text in `bytes`. A byte order mark overrules the `declared` encoding, and that overrules a guess.
pub fn decode(bytes: Bytes, declared: Option<&'static Encoding>) -> String {
    let bytes = match String::from_utf8(bytes.into()) {
        // Other encodings hardly ever give valid UTF-8, and this way needs no copy.
        Ok(text) if !text.starts_with('\u{feff}') => return text,
        Ok(text) => text.into_bytes(),
        Err(error) => error.into_bytes(),
    };
    declared.unwrap_or_else(|| guess(&bytes)).decode(&bytes).0.into_owned()
}

fn guess(bytes: &[u8]) -> &'static Encoding {
    let rest = &bytes[Encoding::ascii_valid_up_to(bytes).saturating_sub(8)..];
    let sample = &rest[..rest.len().min(SAMPLE_BYTES)];
    // The detector gives up on UTF-8 at the first stray byte, which logs often have.
    let sound: usize = sample.utf8_chunks().map(|chunk| chunk.valid().chars().filter(|c| !c.is_ascii()).count()).sum();
    if sound > 4 * sample.utf8_chunks().count() {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    // A few Chinese characters could be anything, so they need a hint. Big5 and European text have bytes without a pair.
    let is_paired = sample.split(u8::is_ascii).all(|run| run.len() % 2 == 0);
    detector.guess(is_paired.then_some(b"cn"), Utf8Detection::Allow)
}
