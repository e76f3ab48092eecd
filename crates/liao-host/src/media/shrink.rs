//! Scales pictures down.

use fast_image_resize::{
    FilterType, PixelTrait, ResizeAlg, ResizeOptions, Resizer,
    images::{TypedImage, TypedImageRef},
    pixels::{U8x3, U8x4},
};
use image::{DynamicImage, GenericImageView, ImageBuffer};

use crate::buffer;

/// The fast way keeps weights for every column, which a longer edge would make take more memory than the picture.
const LONGEST_FAST_EDGE: u32 = 20_000;
/// It also keeps a half-scaled copy of what it works on, so it is given this many rows of the result at a time.
const BAND_ROWS: u32 = 64;

/// The picture with its longer edge at `edge` pixels.
pub fn shrink(picture: &DynamicImage, edge: u32) -> DynamicImage {
    let from @ (width, height) = picture.dimensions();
    let longest = width.max(height);
    let scaled = |length: u32| ((f64::from(length) * f64::from(edge) / f64::from(longest)).round() as u32).max(1);
    let to @ (width, height) = (scaled(width), scaled(height));
    let fast = match picture {
        _ if longest > LONGEST_FAST_EDGE => None,
        DynamicImage::ImageRgb8(rgb) => in_bands::<U8x3>(rgb, from, to)
            .and_then(|pixels| ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgb8)),
        DynamicImage::ImageRgba8(rgba) => in_bands::<U8x4>(rgba, from, to)
            .and_then(|pixels| ImageBuffer::from_raw(width, height, pixels).map(DynamicImage::ImageRgba8)),
        _ => None,
    };
    fast.unwrap_or_else(|| picture.thumbnail_exact(width, height))
}

fn in_bands<P: PixelTrait>(pixels: &[u8], from: (u32, u32), (width, height): (u32, u32)) -> Option<Vec<u8>> {
    let source = TypedImageRef::<P>::from_buffer(from.0, from.1, pixels).ok()?;
    let row_bytes = width as usize * P::size();
    let mut scaled = buffer::zeroed(row_bytes * height as usize);
    let mut resizer = Resizer::new();
    // Weighing colours by their opacity would copy the whole picture.
    let options = ResizeOptions::new().resize_alg(ResizeAlg::Convolution(FilterType::Hamming)).use_alpha(false);
    let source_row = |row: u32| f64::from(row) * f64::from(from.1) / f64::from(height);
    for (top, band) in (0..).step_by(BAND_ROWS as usize).zip(scaled.chunks_mut(row_bytes * BAND_ROWS as usize)) {
        let rows = (band.len() / row_bytes) as u32;
        let part = options.crop(0.0, source_row(top), from.0.into(), source_row(top + rows) - source_row(top));
        resizer.resize_typed(&source, &mut TypedImage::<P>::from_buffer(width, rows, band).ok()?, &part).ok()?;
    }
    Some(scaled)
}
