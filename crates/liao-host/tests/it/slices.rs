//! Long pictures, as a model gets them.

use std::io::Cursor;

use image::{GrayImage, ImageEncoder, ImageFormat, Luma, codecs::png::PngEncoder};
use liao_core::host::{MediaError, MediaKind, MediaRef};

use crate::Machine;

/// Dark at the start of its longer edge, and light at the end.
fn gradient(width: u32, height: u32) -> GrayImage {
    let shade = |x, y| if height > width { y * 255 / height } else { x * 255 / width };
    GrayImage::from_fn(width, height, |x, y| Luma([shade(x, y) as u8]))
}

async fn store(machine: &Machine, picture: &GrayImage) -> MediaRef {
    let mut png = Cursor::new(Vec::new());
    picture.write_to(&mut png, ImageFormat::Png).unwrap();
    machine.media.store(png.into_inner().into(), MediaKind::Image).await.unwrap()
}

async fn shown(machine: &Machine, picture: &MediaRef) -> Vec<GrayImage> {
    let mut shown = Vec::new();
    for slice in machine.media.slices(picture).await.unwrap() {
        let blob = machine.media.for_model(&slice).await.unwrap();
        shown.push(image::load_from_memory(&blob.bytes).unwrap().into_luma8());
    }
    shown
}

#[tokio::test]
async fn a_long_picture_is_sliced_in_order_without_gaps_and_within_a_cap() {
    let machine = Machine::new();
    for (width, height, count, short_edge) in
        [(1080, 9600, 6, 1024), (4000, 100, 3, 100), (100, 24_000, 8, 51), (720, 1600, 1, 706)]
    {
        let slices = shown(&machine, &store(&machine, &gradient(width, height)).await).await;
        assert_eq!(slices.len(), count, "{width} × {height}");
        let mut reached = 2;
        for slice in slices {
            let (width, height) = slice.dimensions();
            assert!(width.min(height).abs_diff(short_edge) <= 2 && width.max(height) <= 1568, "{width} × {height}");
            assert!((reached - 12..=reached + 1).contains(&i32::from(slice[(0, 0)].0[0])));
            reached = slice[(width - 1, height - 1)].0[0].into();
        }
        assert!(reached >= 252);
    }
}

#[tokio::test]
async fn slices_of_a_turned_picture_start_at_its_top() {
    let turned_left = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x08\0\0\0\0\0\0";
    let mut png = Vec::new();
    let mut encoder = PngEncoder::new(&mut png);
    encoder.set_exif_metadata(turned_left.to_vec()).unwrap();
    gradient(2000, 20).write_with_encoder(encoder).unwrap();
    let machine = Machine::new();
    let slices = shown(&machine, &machine.media.store(png.into(), MediaKind::Image).await.unwrap()).await;
    assert_eq!((slices.len(), slices[0].width()), (2, 20));
    assert!(slices[0][(0, 0)].0[0] > 250);
}

#[tokio::test]
async fn a_slice_is_made_again_if_it_was_evicted_and_is_erased_with_its_picture() {
    let machine = Machine::new();
    let picture = store(&machine, &gradient(20, 2000)).await;
    let slice = machine.media.slices(&picture).await.unwrap().remove(1);
    let before = machine.media.for_model(&slice).await.unwrap();
    std::fs::remove_file(machine.path("home/media").join(&slice.hash)).unwrap();
    assert_eq!(machine.media.for_model(&slice).await, Ok(before));
    assert_eq!(machine.media.is_stored(&slice.hash).await, Ok(true));

    machine.media.erase(&picture.hash).await.unwrap();
    assert_eq!(machine.path("home/media").read_dir().unwrap().count(), 0);
    assert_eq!(machine.media.for_model(&slice).await, Err(MediaError::Missing));
}
