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

/// The [stem](stem_for) of the chat for which `file` was written, if it was for one.
pub(crate) fn written_for(file: &str) -> Option<String> {
    let stem = Path::new(file).file_stem()?.to_str()?.replace(COLON, ":");
    let before = |sign: char| stem.rsplit_once(sign)?.0.parse::<ChatKey>().ok();
    let chat = before(NUMBER_SIGN).or_else(|| stem.parse().ok()).or_else(|| before('-'))?;
    Some(stem_for(&chat))
}
