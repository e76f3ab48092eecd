//! JSON as JavaScript writes it.

use serde_json::Value;

use super::bounded;

/// Reads a frame, and cuts it to a bounded size meanwhile. QQ cuts names in the middle of an emoji, and JavaScript
/// writes the half that is left as an escape which is no character; that becomes U+FFFD instead of costing the frame.
pub fn read_json(frame: &[u8]) -> serde_json::Result<Value> {
    let parse = |bytes: &[u8]| bounded::parse(&String::from_utf8_lossy(bytes));
    parse(frame).or_else(|_| parse(&without_lone_surrogates(frame)))
}

fn without_lone_surrogates(frame: &[u8]) -> Vec<u8> {
    let unit_at = |at: usize| {
        let digits = frame.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut repaired = frame.to_vec();
    let mut at = 0;
    while at < frame.len() {
        at += match unit_at(at) {
            Some(0xD800..0xDC00) if matches!(unit_at(at + 6), Some(0xDC00..0xE000)) => 12,
            Some(0xD800..0xE000) => {
                repaired[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ if frame[at] == b'\\' => 2,
            _ => 1,
        };
    }
    repaired
}
