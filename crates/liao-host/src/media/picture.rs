//! Pictures in the form that every provider takes.

use std::{io::Cursor, ops::Range};

use image::{
    ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageFormat, ImageReader, ImageResult, Limits, Rgb, RgbImage,
    imageops::FilterType, metadata::Orientation,
};
use liao_core::host::{Blob, MediaError};

use super::{
    scratch,
    shrink::shrink,
    slices::{MAX_EDGE, stretches},
};
use crate::buffer;

/// A larger picture is worth compressing anew, as each later request of its chat carries it again.
pub const MAX_UNCHANGED_BYTES: u64 = 512 << 10;
/// Some providers refuse what is thinner.
const MIN_EDGE: u32 = 16;
const JPEG_QUALITY: u8 = 85;
/// For a PNG's rows and metadata. Its colour profile is inflated along with the header, up to a thousandfold.
const MAX_HEADER_BYTES: u64 = 8 << 20;
const BYTES_PER_PIXEL: u64 = 4;

/// Checks the header, which says how much memory decoding would take.
pub fn check(bytes: &[u8], max_pixels: u64) -> Result<(), MediaError> {
    open(bytes, max_pixels).map(drop)
}

/// Whether providers take the picture as it is.
pub fn is_ready(picture: &Blob) -> bool {
    let upright_and_in_bounds = |mut decoder: Box<dyn ImageDecoder + '_>| {
        let (width, height) = decoder.dimensions();
        [width, height].iter().all(|edge| (MIN_EDGE..=MAX_EDGE).contains(edge))
            && decoder.orientation().is_ok_and(|orientation| orientation == Orientation::NoTransforms)
    };
    matches!(picture.mime, "image/jpeg" | "image/png")
        && open(&picture.bytes, u64::MAX).is_ok_and(upright_and_in_bounds)
}

/// The first frame as an upright JPEG of bounded size, on white where it is transparent.
pub fn still(bytes: &[u8], max_pixels: u64) -> Result<Vec<u8>, MediaError> {
    let (picture, orientation) = first_frame(bytes, max_pixels)?;
    finish(picture, orientation)
}

/// How many [`slices`] the picture has, by its header.
pub fn slice_count(bytes: &[u8], max_pixels: u64) -> Result<usize, MediaError> {
    let (width, height) = open(bytes, max_pixels)?.dimensions();
    Ok(stretches(width, height).len())
}

/// A long picture as several stills, from its top or its left.
pub fn slices(bytes: &[u8], max_pixels: u64) -> Result<Vec<Vec<u8>>, MediaError> {
    let (picture, orientation) = first_frame(bytes, max_pixels)?;
    let is_tall = picture.height() > picture.width();
    let mut stretches = stretches(picture.width(), picture.height());
    let is_stored_backwards = match orientation {
        Orientation::Rotate180 | Orientation::Rotate270FlipH => true,
        Orientation::Rotate90 | Orientation::FlipVertical => is_tall,
        Orientation::Rotate270 | Orientation::FlipHorizontal => !is_tall,
        Orientation::NoTransforms | Orientation::Rotate90FlipH => false,
    };
    if is_stored_backwards {
        stretches.reverse();
    }
    let slice = |stretch: Range<u32>| match is_tall {
        true => picture.crop_imm(0, stretch.start, picture.width(), stretch.end - stretch.start),
        false => picture.crop_imm(stretch.start, 0, stretch.end - stretch.start, picture.height()),
    };
    stretches.into_iter().map(|stretch| finish(slice(stretch), orientation)).collect()
}

fn first_frame(bytes: &[u8], max_pixels: u64) -> Result<(DynamicImage, Orientation), MediaError> {
    let mut decoder = open(bytes, max_pixels)?;
    // For a WebP's EXIF the decoder allocates whatever length the file claims, and failing to ends the process.
    let is_webp = image::guess_format(bytes).is_ok_and(|format| format == ImageFormat::WebP);
    let orientation = if is_webp { Orientation::NoTransforms } else { decoder.orientation().map_err(unusable)? };
    Ok((decode(decoder).map_err(unusable)?, orientation))
}

fn finish(picture: DynamicImage, orientation: Orientation) -> Result<Vec<u8>, MediaError> {
    let mut picture = fit(picture);
    picture.apply_orientation(orientation);
    encode(&on_white(picture))
}

fn open(bytes: &[u8], max_pixels: u64) -> Result<Box<dyn ImageDecoder + '_>, MediaError> {
    let format = image::guess_format(bytes).map_err(unusable)?;
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    reader.limits(at_most(MAX_HEADER_BYTES));
    let mut decoder = reader.into_decoder().map_err(unusable)?;
    let (width, height) = decoder.dimensions();
    let pixels = u64::from(width) * u64::from(height);
    if pixels == 0 {
        return Err(MediaError::Unusable("the picture does not state its size".into()));
    }
    let over = |how| MediaError::Unusable(format!("{width}×{height} pixels{how} is over `media.max_megapixels`"));
    if pixels > max_pixels {
        return Err(over(""));
    }
    let scratch = scratch::bytes(bytes, format, pixels);
    if decoder.total_bytes() + scratch > max_pixels.saturating_mul(BYTES_PER_PIXEL) {
        return Err(over(", weighed by the memory that this encoding takes,"));
    }
    // A GIF's frame can be far larger than the size in its header.
    decoder.set_limits(at_most(scratch.max(MAX_HEADER_BYTES))).map_err(unusable)?;
    Ok(Box::new(decoder))
}

fn at_most(bytes: u64) -> Limits {
    let mut limits = Limits::default();
    limits.max_alloc = Some(bytes);
    limits
}

/// `image` has an encoder too, but takes several times as long and keeps all colour detail, which makes larger requests.
fn encode(picture: &RgbImage) -> Result<Vec<u8>, MediaError> {
    let mut jpeg = Vec::new();
    let width = picture.width() as u16;
    let height = picture.height() as u16;
    let encoder = jpeg_encoder::Encoder::new(&mut jpeg, JPEG_QUALITY);
    encoder.encode(picture, width, height, jpeg_encoder::ColorType::Rgb).map_err(unusable)?;
    Ok(jpeg)
}

fn decode(decoder: Box<dyn ImageDecoder + '_>) -> ImageResult<DynamicImage> {
    let ((width, height), color) = (decoder.dimensions(), decoder.color_type());
    if !matches!(color, ColorType::Rgb8 | ColorType::Rgba8) {
        return DynamicImage::from_decoder(decoder);
    }
    let mut pixels = buffer::zeroed(decoder.total_bytes() as usize);
    decoder.read_image(&mut pixels)?;
    let picture = match color {
        ColorType::Rgb8 => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8),
        _ => ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8),
    };
    Ok(picture.expect("the buffer has the size that the decoder asked for"))
}

fn fit(picture: DynamicImage) -> DynamicImage {
    let too_long = picture.width().max(picture.height()) > MAX_EDGE;
    let picture = if too_long { shrink(&picture, MAX_EDGE) } else { picture };
    if picture.width().min(picture.height()) >= MIN_EDGE {
        return picture;
    }
    picture.resize_exact(picture.width().max(MIN_EDGE), picture.height().max(MIN_EDGE), FilterType::Nearest)
}

fn on_white(picture: DynamicImage) -> RgbImage {
    if !picture.has_alpha() {
        return picture.into_rgb8();
    }
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0.map(u16::from);
        Rgb([red, green, blue].map(|color| (color * alpha / 255 + 255 - alpha) as u8))
    })
}

fn unusable(error: impl ToString) -> MediaError {
    MediaError::Unusable(error.to_string())
}
