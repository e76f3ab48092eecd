//! The memory that a decoder needs beside the finished picture. The decoders neither tell it nor keep to a limit, so it
//! is read off the file's headers.

use image::ImageFormat;

/// Four components of 16 bits, or a frame and a canvas of 32 each.
const MOST_PER_PIXEL: u64 = 8;

/// The most bytes that decoding `file`, a picture of this many `pixels`, holds in passing.
pub fn bytes(file: &[u8], format: ImageFormat, pixels: u64) -> u64 {
    match (format, file.get(12..16)) {
        (ImageFormat::Jpeg, _) => jpeg_coefficients(file, pixels).unwrap_or(pixels * MOST_PER_PIXEL),
        (ImageFormat::Gif, _) | (ImageFormat::WebP, Some(b"VP8L")) => pixels * 4,
        (ImageFormat::WebP, Some(b"VP8 ")) => pixels * 2,
        // A lossy frame is decoded before its size is compared with the canvas's.
        (ImageFormat::WebP, _) => pixels.max(largest_lossy_frame(file.get(12..).unwrap_or_default())) * MOST_PER_PIXEL,
        _ => 0,
    }
}

/// A JPEG that comes in several scans is held whole until the last, at two bytes a sample. None if its headers are odd.
fn jpeg_coefficients(file: &[u8], pixels: u64) -> Option<u64> {
    let mut rest = file.get(2..)?;
    let mut frame = None;
    loop {
        let &[0xff, marker @ (0xc0..=0xcf | 0xda..=0xfe), high, low, ..] = rest else { return None };
        let (segment, later) = rest[2..].split_at_checked(u16::from_be_bytes([high, low]).into())?;
        match marker {
            0xc0..=0xc2 => frame = Some((marker == 0xc2, segment.get(8..)?)),
            0xda => {
                let (progressive, components) = frame?;
                let shares = components.chunks_exact(3).map(|it| u64::from(it[1] >> 4) * u64::from(it[1] & 0xf));
                if !progressive && usize::from(*segment.get(2)?) == shares.len() {
                    return Some(0);
                }
                return (2 * pixels * shares.clone().sum::<u64>()).checked_div(shares.max()?);
            }
            _ => {}
        }
        rest = later;
    }
}

/// The pixels of the largest lossy frame among a WebP's chunks, or within those of an animation.
fn largest_lossy_frame(content: &[u8]) -> u64 {
    let within = |(name, body): (&[u8], &[u8])| {
        let inner = chunks(body.get(16..).filter(|_| name == b"ANMF").unwrap_or_default());
        inner.map(|(_, body)| lossy_pixels(body)).fold(lossy_pixels(body), u64::max)
    };
    chunks(content).map(within).max().unwrap_or(0)
}

fn lossy_pixels(chunk: &[u8]) -> u64 {
    let edge = |low, high| u64::from(u16::from_le_bytes([low, high]) & 0x3fff);
    match *chunk {
        [_, _, _, 0x9d, 0x01, 0x2a, a, b, c, d, ..] => edge(a, b) * edge(c, d),
        _ => 0,
    }
}

/// The names and bodies of RIFF chunks. The last may be cut short.
fn chunks(mut content: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
    std::iter::from_fn(move || {
        let (name, rest) = content.split_at_checked(4)?;
        let (length, rest) = rest.split_first_chunk()?;
        let length = rest.len().min(u32::from_le_bytes(*length) as usize);
        content = rest.get(length + length % 2..).unwrap_or_default();
        Some((name, &rest[..length]))
    })
}
