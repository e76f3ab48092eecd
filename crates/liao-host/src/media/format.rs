//! The formats that are allowed, known by their first bytes.

use bytes::Bytes;
use liao_core::{Blob, MediaError, MediaKind};

/// `bytes` with their type, and the kind of media that they are.
pub fn identify(bytes: Bytes) -> Result<(MediaKind, Blob), MediaError> {
    let has = |offset: usize, magic: &[u8]| bytes.get(offset..).is_some_and(|rest| rest.starts_with(magic));
    let (kind, mime) = match *bytes {
        [0xff, 0xd8, 0xff, ..] => (MediaKind::Image, "image/jpeg"),
        _ if has(0, b"\x89PNG") => (MediaKind::Image, "image/png"),
        _ if has(0, b"GIF8") => (MediaKind::Image, "image/gif"),
        _ if has(0, b"RIFF") && has(8, b"WEBP") => (MediaKind::Image, "image/webp"),
        _ if has(0, b"RIFF") && has(8, b"WAVE") => (MediaKind::Audio, "audio/wav"),
        [b'I', b'D', b'3', ..] | [0xff, 0xe3 | 0xf2 | 0xf3 | 0xfa | 0xfb, ..] => (MediaKind::Audio, "audio/mpeg"),
        _ if has(4, b"ftyp") && !has(8, b"hei") && !has(8, b"avi") && !has(8, b"mif") => {
            (MediaKind::Video, "video/mp4")
        }
        [0x1a, 0x45, 0xdf, 0xa3, ..] => (MediaKind::Video, "video/webm"),
        _ => return Err(MediaError::Unusable("it is not JPEG, PNG, GIF, WebP, WAV, MP3, MP4 or WebM".into())),
    };
    Ok((kind, Blob { mime, bytes }))
}
