//! A benchmark: many large photos arrive at once, each in a chat of its own, while another chat keeps talking.
//!
//! `LIAO_BIN` names the binary to measure, and `LIAO_PHOTOS` how many photos there are (50).

use std::time::{Duration, Instant};

use axum::{Router, body::Bytes, extract::Path, routing::get};
use image::{Rgb, RgbImage, codecs::jpeg::JpegEncoder};
use liao_testkit::{bench::megabytes, knob, serve};

use crate::live::{LOOPBACK_ALLOWED, Live, USER};

const PHOTO_BYTES: usize = 5_000_000;

/// Twelve megapixels with a sensor's grain, as a phone takes them.
fn photo() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    let pixels = RgbImage::from_fn(4000, 3000, |x, y| {
        let grain = random.u8(..24);
        Rgb([(x / 20) as u8 + grain, (y / 15) as u8 + grain, 100 + grain])
    });
    let mut jpeg = Vec::new();
    JpegEncoder::new_with_quality(&mut jpeg, 92).encode_image(&pixels).unwrap();
    jpeg
}

/// Chats by text until `done`, given the number of answers to it and to others. Returns the sorted waits.
async fn converse(live: &Live, first_user: i64, done: impl Fn(usize, usize) -> bool) -> Vec<Duration> {
    let (mut waits, mut others) = (Vec::new(), 0);
    while !done(waits.len(), others) {
        // A new chat each time, so that no history grows.
        let (user, asked) = (first_user + waits.len() as i64, Instant::now());
        live.gateway.whisper(user, "在吗");
        while live.gateway.next_sent().await.chat != liao::ids::ChatKey::Private(liao::ids::UserId::onebot(user)) {
            others += 1;
        }
        waits.push(asked.elapsed());
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    waits.sort();
    waits
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "a benchmark"]
async fn photo_burst() {
    let count: usize = knob("LIAO_PHOTOS", 50);
    let photo = Bytes::from(photo());
    let encoded = photo.len();
    // What follows a JPEG's end changes its hash and nothing else.
    let numbered = async move |Path(number): Path<usize>| {
        [&photo[..], &vec![0; PHOTO_BYTES.saturating_sub(encoded)], &number.to_le_bytes()].concat()
    };
    let site = serve(Router::new().route("/{number}", get(numbered))).await;
    let live =
        Live::prepare(&format!("{LOOPBACK_ALLOWED}\nchat.native_multimodal = true")).await.seeing().spawn().await;
    let pid = live.process().child.id().unwrap();

    let calm = converse(&live, 1_000_000, |answers, _| answers == 50).await;
    let (before, began) = (megabytes(pid, "VmRSS:"), Instant::now());
    for number in 0..count {
        live.gateway.private(USER + number as i64).image(&format!("{site}/{number}")).push();
    }
    let busy = converse(&live, 2_000_000, |_, others| others == count).await;

    let shown = live.model.requests().iter().filter(|request| !request.media().is_empty()).count();
    println!("{shown} of {count} photos ({encoded} bytes of JPEG each) reached the model in {:.1?}", began.elapsed());
    // Free memory goes back to the system once the chats are quiet.
    tokio::time::sleep(Duration::from_secs(15)).await;
    let (peak, after) = (megabytes(pid, "VmHWM:"), megabytes(pid, "VmRSS:"));
    println!("memory: {before:.0} MB before, {peak:.0} MB at the peak, {after:.0} MB after");
    for (name, percent) in [("median", 50), ("95th percentile", 95)] {
        let [calm, busy] = [&calm, &busy].map(|waits| waits[waits.len() * percent / 100]);
        println!(
            "other chats, {name}: {calm:.1?} before, {busy:.1?} meanwhile, {:.2} times",
            busy.div_duration_f64(calm)
        );
    }
    assert_eq!(shown, count);
    assert!(peak < 150.0);
    assert!(after < before * 2.0, "the photos' memory is kept");
}
