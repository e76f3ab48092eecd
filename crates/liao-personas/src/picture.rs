//! The card in a PNG picture: base64 in a text chunk.

use std::io::Cursor;

use base64::{Engine, engine::general_purpose::STANDARD_NO_PAD};

use crate::error::BadPersona;

/// A V3 card comes with a V2 copy for older programs.
const KEYWORDS: [&str; 2] = ["ccv3", "chara"];

/// The card's JSON. No pixel is decoded.
pub fn embedded_card(png: &[u8]) -> Result<Vec<u8>, BadPersona> {
    let mut decoder = png::Decoder::new(Cursor::new(png));
    decoder.set_ignore_iccp_chunk(true);
    let mut reader = decoder.read_info().map_err(|_| BadPersona::DamagedPicture)?;
    // SillyTavern writes its chunks after the pixels.
    reader.finish().map_err(|_| BadPersona::DamagedPicture)?;
    let chunks = &reader.info().uncompressed_latin1_text;
    let named = |keyword: &&str| chunks.iter().find(|chunk| chunk.keyword.eq_ignore_ascii_case(keyword));
    let chunk = KEYWORDS.iter().find_map(named).ok_or(BadPersona::NoCardInPicture)?;
    let digits: Vec<u8> = chunk.text.bytes().filter(|&byte| byte != b'=' && !byte.is_ascii_whitespace()).collect();
    STANDARD_NO_PAD.decode(digits).map_err(|_| BadPersona::DamagedPicture)
}
