//! The formats that are allowed, known by their first bytes.

use bytes::Bytes;
use liao_core::host::{Blob, MediaError, MediaKind};

/// `bytes` with their type. What is no media gets a type that a browser saves and never runs, whatever it holds.
pub fn typed(bytes: Bytes) -> Blob {
    let mime = identify(&bytes).map_or("application/octet-stream", |(_, mime)| mime);
    Blob { mime, bytes }
}

/// Refuses `bytes` unless they are in an allowed format of this kind.
pub fn expect(bytes: &[u8], kind: MediaKind) -> Result<(), MediaError> {
    match identify(bytes) {
        Some((found, _)) if found == kind => Ok(()),
        Some((_, mime)) => Err(MediaError::Unusable(format!("it is {mime}, not {}", kind.noun()))),
        None => Err(MediaError::Unusable("it is not JPEG, PNG, GIF, WebP, WAV, MP3, Ogg, MP4 or WebM".into())),
    }
}

fn identify(bytes: &[u8]) -> Option<(MediaKind, &'static str)> {
    let has = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    Some(match *bytes {
        [0xff, 0xd8, 0xff, ..] => (MediaKind::Image, "image/jpeg"),
        _ if has(0, b"\x89PNG") => (MediaKind::Image, "image/png"),
        _ if has(0, b"GIF8") => (MediaKind::Image, "image/gif"),
        _ if has(0, b"RIFF") && has(8, b"WEBP") => (MediaKind::Image, "image/webp"),
        _ if has(0, b"RIFF") && has(8, b"WAVE") => (MediaKind::Audio, "audio/wav"),
        _ if has(0, b"OggS") => (MediaKind::Audio, "audio/ogg"),
        [b'I', b'D', b'3', ..] | [0xff, 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => (MediaKind::Audio, "audio/mpeg"),
        _ if has(4, b"ftyp") && !has(8, b"hei") && !has(8, b"avi") && !has(8, b"mif") => {
            (MediaKind::Video, "video/mp4")
        }
        [0x1a, 0x45, 0xdf, 0xa3, ..] => (MediaKind::Video, "video/webm"),
        _ => return None,
    })
}
