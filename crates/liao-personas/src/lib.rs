//! Reads a persona from the bytes of a file: text with an optional header, or a character card as JSON or PNG.

mod card;
mod error;
mod picture;
mod text;

use liao_core::{message::without_bom, settings::Persona};

use self::card::CardJson;
pub use self::{error::BadPersona, text::with_header};

/// The largest file. Most of a card's is its picture.
pub const MAX_FILE_BYTES: usize = 20 << 20;
const MAX_CARD_BYTES: usize = 8 << 20;
const MAX_TEXT_BYTES: usize = 4 << 20;

/// Reads a persona. The content decides what kind it is, not the file's name.
pub fn read(bytes: &[u8]) -> Result<Persona, BadPersona> {
    if let Some(card) = card_in(bytes)? {
        return card::persona_of(card.fields());
    }
    at_most(bytes, MAX_TEXT_BYTES)?;
    text::read(as_text(bytes)?)
}

/// The JSON of a card that is like this one, with another name and other aliases. An empty name leaves it its own.
pub fn renamed_card(bytes: &[u8], name: &str, aliases: &[&str], voice: &str) -> Result<String, BadPersona> {
    Ok(card_in(bytes)?.ok_or(BadPersona::NotACard)?.renamed(name, aliases, voice))
}

/// Whether a file is a PNG picture.
pub fn is_png(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\x89PNG")
}

fn card_in(bytes: &[u8]) -> Result<Option<CardJson>, BadPersona> {
    at_most(bytes, MAX_FILE_BYTES)?;
    if !is_png(bytes) {
        return card_in_text(as_text(bytes)?);
    }
    card_in_text(as_text(&picture::embedded_card(bytes)?)?)?.ok_or(BadPersona::NoCardInPicture).map(Some)
}

fn card_in_text(text: &str) -> Result<Option<CardJson>, BadPersona> {
    if !text.trim_start().starts_with('{') {
        return Ok(None);
    }
    at_most(text.as_bytes(), MAX_CARD_BYTES)?;
    CardJson::parse(text)
}

fn as_text(bytes: &[u8]) -> Result<&str, BadPersona> {
    let other_kind = |_| match bytes {
        [0xff, 0xd8, 0xff, ..] | [b'R', b'I', b'F', b'F', ..] | [b'G', b'I', b'F', ..] => BadPersona::OtherPicture,
        [b'P', b'K', 3, 4, ..] => BadPersona::Archive,
        _ => BadPersona::NotUtf8,
    };
    str::from_utf8(bytes).map(without_bom).map_err(other_kind)
}

fn at_most(bytes: &[u8], most: usize) -> Result<(), BadPersona> {
    if bytes.len() > most { Err(BadPersona::TooLarge { megabytes: most >> 20 }) } else { Ok(()) }
}
