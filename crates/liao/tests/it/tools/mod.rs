//! Media, the workspace's tools and the web's. Every file, server and process that a test aims at is one that it made.

mod media;
#[cfg(target_os = "linux")]
mod photo_burst;
mod pictures;
mod skills;
#[cfg(target_os = "linux")]
mod system;
mod web;

use std::io::Cursor;

use serde_json::Value;

fn picture(format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::new(20, 20).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

#[track_caller]
fn assert_fails(result: &Value, cause: &str) {
    assert!(result["status"] == "error" && result["error"].as_str().unwrap().contains(cause), "{result}");
}
