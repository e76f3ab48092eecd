//! Raw sound in a container.

use bytes::Bytes;

/// A WAV file of 16-bit mono samples, `rate` to the second.
pub(crate) fn from_pcm(samples: &[u8], rate: u32) -> Bytes {
    let word = u32::to_le_bytes;
    let half = u16::to_le_bytes;
    let length = samples.len() as u32;
    let format = [&word(16)[..], &half(1), &half(1), &word(rate), &word(rate * 2), &half(2), &half(16)].concat();
    [&b"RIFF"[..], &word(36 + length), b"WAVEfmt ", &format, b"data", &word(length), samples].concat().into()
}
