use std::{
    io::Cursor,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, SystemTime},
};

use axum::{Router, routing::get};
use bytes::Bytes;
use image::{
    DynamicImage, Frame, ImageEncoder, ImageFormat, Rgba, RgbaImage,
    codecs::{gif::GifEncoder, jpeg::JpegEncoder, png::PngEncoder},
};
use liao_core::host::{Blobs, MediaError, MediaKind, MediaRef};
use liao_host::DiskBlobs;
use serde_json::json;

use crate::{Machine, serve};

const RED: Rgba<u8> = Rgba([255, 0, 0, 255]);

fn picture(width: u32, height: u32, color: Rgba<u8>, format: ImageFormat) -> Bytes {
    let mut bytes = Cursor::new(Vec::new());
    DynamicImage::from(RgbaImage::from_pixel(width, height, color)).write_to(&mut bytes, format).unwrap();
    bytes.into_inner().into()
}

fn voice(fill: u8, length: usize) -> Bytes {
    [b"RIFF\0\0\0\0WAVE".as_slice(), &vec![fill; length]].concat().into()
}

async fn shown(machine: &Machine, bytes: Bytes) -> RgbaImage {
    let media = machine.media.store(bytes.clone(), MediaKind::Image).await.unwrap();
    let still = machine.media.for_model(&media).await.unwrap();
    assert_eq!(machine.media.original(&media.hash).await.unwrap().bytes, bytes);
    assert_eq!(still.mime, "image/jpeg");
    image::load_from_memory_with_format(&still.bytes, ImageFormat::Jpeg).unwrap().into_rgba8()
}

fn is_near(found: &Rgba<u8>, expected: Rgba<u8>) -> bool {
    found.0.iter().zip(expected.0).all(|(found, expected)| found.abs_diff(expected) < 8)
}

#[tokio::test]
async fn stores_once_with_the_type_of_the_bytes() {
    let png = picture(20, 20, RED, ImageFormat::Png);
    let served = png.clone();
    let port = serve(Router::new().route("/a.jpg", get(async || ([("content-type", "image/gif")], served)))).await;
    let machine = Machine::with(json!({ "fetch": { "allow_hosts": ["127.0.0.1"] } }));
    let download =
        async |path| machine.media.download(&format!("http://127.0.0.1:{port}/{path}"), MediaKind::Image).await;
    let media = download("a.jpg").await.unwrap();
    assert_eq!(machine.media.store(png.clone(), MediaKind::Image).await.unwrap(), media);
    let blob = machine.media.for_model(&media).await.unwrap();
    assert_eq!((blob.mime, blob.bytes), ("image/png", png));
    assert_eq!(machine.path("home/media").read_dir().unwrap().count(), 1);
    assert_eq!(download("expired").await.unwrap_err().to_string(), "the server answered HTTP 404");
}

#[tokio::test]
async fn an_animation_is_flattened_for_models_only() {
    let mut gif = Vec::new();
    let frames = [RED, Rgba([0, 0, 255, 255])].map(|color| Frame::new(RgbaImage::from_pixel(20, 20, color)));
    GifEncoder::new(&mut gif).encode_frames(frames).unwrap();
    assert!(is_near(shown(&Machine::new(), gif.into()).await.get_pixel(9, 9), RED));
}

#[tokio::test]
async fn pictures_are_brought_within_what_providers_take() {
    let machine = Machine::new();
    assert_eq!(shown(&machine, picture(3136, 64, RED, ImageFormat::Jpeg)).await.dimensions(), (1568, 32));
    assert_eq!(shown(&machine, picture(1, 9000, RED, ImageFormat::Png)).await.dimensions(), (16, 1568));
    let transparent = shown(&machine, picture(20, 20, Rgba([0; 4]), ImageFormat::WebP)).await;
    assert!(is_near(transparent.get_pixel(9, 9), Rgba([255; 4])));
}

#[tokio::test]
async fn every_part_of_a_scaled_picture_stays_in_its_place() {
    let shade = |at: u32, length: u32| (at * 255 / length) as u8;
    let slopes = |(width, height), x, y| Rgba([shade(x, width), shade(y, height), 99, 255]);
    let with_alpha = DynamicImage::from(RgbaImage::from_fn(300, 2000, |x, y| slopes((300, 2000), x, y)));
    for picture in [with_alpha.to_rgb8().into(), with_alpha.to_rgb16().into(), with_alpha] {
        let mut png = Cursor::new(Vec::new());
        picture.write_to(&mut png, ImageFormat::Png).unwrap();
        let scaled = shown(&Machine::new(), png.into_inner().into()).await;
        assert_eq!(scaled.dimensions(), (235, 1568));
        assert!(scaled.enumerate_pixels().all(|(x, y, found)| is_near(found, slopes((235, 1568), x, y))));
    }
}

#[tokio::test]
async fn a_photo_is_turned_upright() {
    let turned_right = b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut jpeg = Vec::new();
    let mut encoder = JpegEncoder::new(&mut jpeg);
    encoder.set_exif_metadata(turned_right.to_vec()).unwrap();
    encoder.encode_image(&image::RgbImage::new(40, 20)).unwrap();
    assert_eq!(shown(&Machine::new(), jpeg.into()).await.dimensions(), (20, 40));
}

#[tokio::test]
async fn refuses_what_is_too_large_or_of_another_format() {
    let machine = Machine::with(json!({ "media": { "max_file_mb": 1 } }));
    let mut bomb = picture(20, 20, RED, ImageFormat::Gif).to_vec();
    bomb[6..10].fill(0xff);
    let cases = [
        (bomb.into(), MediaKind::Image, "65535×65535 pixels"),
        (voice(0, 1_000_000), MediaKind::Audio, "max_file_mb"),
        (voice(0, 10), MediaKind::Image, "it is audio/wav"),
        (Bytes::from("<svg/>"), MediaKind::Image, "it is not JPEG"),
        (Bytes::from("\x02#!SILK_V3"), MediaKind::Audio, "it is not JPEG"),
        (Bytes::new(), MediaKind::Video, "it is not JPEG"),
    ];
    for (bytes, kind, cause) in cases {
        let error = machine.media.store(bytes, kind).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(!machine.path("home/media").exists());
}

#[tokio::test]
async fn a_damaged_picture_is_an_error() {
    let machine = Machine::new();
    let png = picture(2000, 20, RED, ImageFormat::Png);
    let media = machine.media.store(png.slice(..png.len() / 2), MediaKind::Image).await.unwrap();
    assert!(matches!(machine.media.for_model(&media).await, Err(MediaError::Unusable(_))));
}

#[tokio::test]
async fn the_cap_evicts_the_oldest_that_is_not_pinned() {
    let machine = Machine::with(json!({ "media": { "max_total_mb": 1 } }));
    let mut stored = Vec::new();
    for n in 0..6 {
        let media = machine.media.store(voice(n, 280_000), MediaKind::Audio).await.unwrap();
        let file = std::fs::File::options().write(true).open(machine.path("home/media").join(&media.hash)).unwrap();
        file.set_modified(SystemTime::now() - Duration::from_secs(100 - u64::from(n))).unwrap();
        machine.media.pin(&media.hash, n == 0).await.unwrap();
        stored.push(media);
    }
    let kept = futures::future::join_all(stored.iter().map(async |media| machine.media.for_model(media).await.is_ok()));
    assert_eq!(kept.await, [true, false, false, true, true, true]);
    assert_eq!(machine.media.pin(&stored[1].hash, true).await, Err(MediaError::Missing));
}

#[tokio::test]
async fn erasing_takes_the_scaled_copy_too_and_spares_what_is_pinned() {
    let machine = Machine::new();
    let media = machine.media.store(picture(20, 20, RED, ImageFormat::Gif), MediaKind::Image).await.unwrap();
    for (pinned, left) in [(true, 3), (false, 0)] {
        machine.media.for_model(&media).await.unwrap();
        machine.media.pin(&media.hash, pinned).await.unwrap();
        machine.media.erase(&media.hash).await.unwrap();
        assert_eq!(machine.path("home/media").read_dir().unwrap().count(), left);
    }
}

#[tokio::test]
async fn a_hash_is_never_a_path() {
    let machine = Machine::new();
    let media = MediaRef { hash: "../liao.toml".into(), kind: MediaKind::Image };
    assert_eq!(machine.media.for_model(&media).await, Err(MediaError::Missing));
    assert_eq!(machine.media.erase(&media.hash).await, Err(MediaError::Missing));
    assert!(DiskBlobs::new(machine.path("home/workspace")).get(&media.hash).await.is_err());
}

#[tokio::test]
async fn a_burst_is_downloaded_a_few_at_a_time() {
    let counts = Arc::new([AtomicUsize::new(0), AtomicUsize::new(0)]);
    let seen = counts.clone();
    let slowly = async move || {
        let [now, most] = &*seen;
        most.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_millis(10)).await;
        now.fetch_sub(1, Ordering::SeqCst);
        voice(0, 10)
    };
    let url = format!("http://127.0.0.1:{}/", serve(Router::new().fallback(slowly)).await);
    let machine = Machine::with(json!({ "fetch": { "allow_hosts": ["127.0.0.1"] } }));
    futures::future::try_join_all((0..30).map(|_| machine.media.download(&url, MediaKind::Audio))).await.unwrap();
    assert!(counts[1].load(Ordering::SeqCst) <= 4);
}

async fn refusal(bytes: Vec<u8>) -> Option<String> {
    let machine = Machine::new();
    let shown = async { machine.media.for_model(&machine.media.store(bytes.into(), MediaKind::Image).await?).await };
    shown.await.err().map(|error| error.to_string())
}

#[tokio::test]
async fn a_jpeg_is_weighed_by_the_memory_that_decoding_takes() {
    let machine = Machine::new();
    let baseline = 0xc0;
    let progressive = 0xc2;
    let full_colour = 0x11;
    let halved_colour = 0x22;
    for (kind, sampling, [width, height], fits) in [
        (baseline, full_colour, [6000_u16, 4000], true),
        (progressive, halved_colour, [4624, 3472], true),
        (progressive, halved_colour, [6000, 4000], false),
        (progressive, full_colour, [4624, 3472], false),
    ] {
        let mut jpeg = picture(20, 20, RED, ImageFormat::Jpeg).to_vec();
        let frame = jpeg.windows(2).position(|marker| marker == [0xff, baseline]).unwrap();
        (jpeg[frame + 1], jpeg[frame + 11]) = (kind, sampling);
        jpeg[frame + 5..frame + 9].copy_from_slice([height, width].map(u16::to_be_bytes).as_flattened());
        match machine.media.store(jpeg.into(), MediaKind::Image).await {
            Ok(_) => assert!(fits, "{kind} {sampling} {width}"),
            Err(error) => assert!(!fits && error.to_string().contains("max_megapixels"), "{error}"),
        }
    }
}

/// A WebP of 20×20 pixels in the extended format, which says that it has EXIF if one of `chunks` is.
fn extended_webp(chunks: &[&[u8]]) -> Vec<u8> {
    let flags = if chunks.iter().any(|chunk| chunk.starts_with(b"EXIF")) { 0x18 } else { 0x10 };
    let content = [b"WEBPVP8X\x0a\0\0\0".as_slice(), &[flags, 0, 0, 0, 19, 0, 0, 19, 0, 0], &chunks.concat()].concat();
    [b"RIFF".as_slice(), &(content.len() as u32).to_le_bytes(), &content].concat()
}

#[tokio::test]
async fn a_frame_far_larger_than_its_header_says_is_not_decoded() {
    let mut gif = b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0".to_vec();
    gif.extend([10_000_u16; 2].map(u16::to_le_bytes).as_flattened());
    gif.extend(b"\0\x02\x02D\x01\0;");
    let why = refusal(gif).await.unwrap();
    assert!(why.contains("limit"), "{why}");
    let why = refusal(extended_webp(&[b"VP8 \x0a\0\0\0\0\0\0\x9d\x01\x2a\xff\x3f\xff\x3f"])).await.unwrap();
    assert!(why.contains("max_megapixels"), "{why}");
}

#[tokio::test]
async fn metadata_cannot_claim_more_memory_than_a_header_needs() {
    let lossless = picture(20, 20, RED, ImageFormat::WebP);
    assert_eq!(refusal(extended_webp(&[&lossless[12..], b"EXIF\0\0\0\xf0MM"])).await, None);

    let mut png = Vec::new();
    let mut encoder = PngEncoder::new(&mut png);
    encoder.set_exif_metadata(vec![0; 9 << 20]).unwrap();
    RgbaImage::new(20, 20).write_with_encoder(encoder).unwrap();
    let why = refusal(png).await.unwrap();
    assert!(why.contains("limit"), "{why}");
}

#[tokio::test]
async fn a_file_comes_back_as_plain_bytes_and_is_never_shown_to_a_model() {
    let machine = Machine::new();
    for text in ["<!doctype html><script></script>", "<svg xmlns='http://www.w3.org/2000/svg'/>", "%PDF-1.7", ""] {
        let hash = machine.media.store_file(text.into()).await.unwrap();
        let stored = machine.media.original(&hash).await.unwrap();
        assert_eq!((stored.mime, stored.bytes), ("application/octet-stream", text.into()));
        for kind in [MediaKind::Image, MediaKind::Audio, MediaKind::Video] {
            let shown = machine.media.for_model(&MediaRef { hash: hash.clone(), kind }).await;
            assert!(matches!(shown, Err(MediaError::Unusable(_))), "{text}: {shown:?}");
        }
        machine.media.erase(&hash).await.unwrap();
        assert_eq!(machine.media.original(&hash).await, Err(MediaError::Missing));
    }
}

#[tokio::test]
async fn files_fall_under_the_cap_and_not_under_the_limit_for_one_picture() {
    let machine = Machine::with(json!({ "media": { "max_total_mb": 2, "max_file_mb": 1 } }));
    let first = machine.media.store_file(vec![1; 1_500_000].into()).await.unwrap();
    let second = machine.media.store_file(vec![2; 1_500_000].into()).await.unwrap();
    assert_eq!(machine.media.is_stored(&first).await, Ok(false));
    let refusal = machine.media.store_file(vec![3; 2_000_001].into()).await.unwrap_err();
    assert!(refusal.to_string().contains("media.max_total_mb"), "{refusal}");
    assert_eq!(machine.media.is_stored(&second).await, Ok(true));
}
