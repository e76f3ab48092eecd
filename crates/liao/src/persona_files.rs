//! The names of the persona files that liao writes. A name tells whose file it is, so that no other chat is offered it.

use std::path::Path;

use liao_core::ids::ChatKey;
use sha2::{Digest, Sha256};

/// Stands for the `:` after a realm, which Windows allows in no file's name. No chat key has it.
const COLON: &str = "+";
/// Stands before a file's number where a `-` could be part of an id. No chat key has it.
const NUMBER_SIGN: char = '=';
/// File systems allow 255 bytes.
const LONGEST_STEM: usize = 200;
const UPLOAD_STEM_CHARS: usize = 40;
/// liao writes its own files under the first two, and Windows keeps the rest for devices.
const RESERVED_STEMS: [&str; 8] = ["bot", "chat", "con", "prn", "aux", "nul", "com", "lpt"];

/// What a chat's files are named after.
pub(crate) fn stem_for(chat: &ChatKey) -> String {
    let key = chat.to_string();
    if key.len() > LONGEST_STEM {
        return format!("group-sha256{COLON}{}", hex::encode(Sha256::digest(key)));
    }
    key.replace(':', COLON)
}

/// `STEM.md`, `STEM-2.md` and so on.
pub(crate) fn file_name(stem: &str, number: u32) -> String {
    let has_text_id = stem.contains(COLON) || stem.contains('~');
    match number {
        1 => format!("{stem}.md"),
        _ if has_text_id => format!("{stem}{NUMBER_SIGN}{number}.md"),
        _ => format!("{stem}-{number}.md"),
    }
}

/// Whether `stem` is `own`, or `own` with a number as in `bot-2`.
pub(crate) fn is_numbered(stem: &str, own: &str) -> bool {
    stem == own || stem.rsplit_once('-').is_some_and(|(start, number)| start == own && number.parse::<u32>().is_ok())
}

/// The [stem](stem_for) of the chat for which `file` was written, if it was for one.
pub(crate) fn written_for(file: &str) -> Option<String> {
    let stem = Path::new(file).file_stem()?.to_str()?.replace(COLON, ":");
    let before = |sign: char| stem.rsplit_once(sign)?.0.parse::<ChatKey>().ok();
    let chat = before(NUMBER_SIGN).or_else(|| stem.parse().ok()).or_else(|| before('-'))?;
    Some(stem_for(&chat))
}

/// What an upload's file is named after. It has only letters, digits and `_`, so it is neither a path nor a chat's.
pub(crate) fn upload_stem(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem: String = words.join("_").chars().take(UPLOAD_STEM_CHARS).collect();
    match stem.to_lowercase().trim_end_matches(|c: char| c.is_ascii_digit()) {
        _ if stem.is_empty() => "persona".into(),
        reserved if RESERVED_STEMS.contains(&reserved) => format!("persona_{stem}"),
        _ => stem,
    }
}

/// `STEM.png`, `STEM_2.png` and so on.
pub(crate) fn upload_name(stem: &str, number: u32, ending: &str) -> String {
    if number == 1 { format!("{stem}.{ending}") } else { format!("{stem}_{number}.{ending}") }
}
