//! Media, the workspace's tools and the web's. Every file, server and process that a test aims at is one that it made.

mod media;
#[cfg(target_os = "linux")]
mod photo_burst;
#[cfg(target_os = "linux")]
mod system;
mod web;

use std::io::Cursor;

use liao_testkit::model::Answer;
use serde_json::Value;

use crate::live::Live;

const LOOPBACK_ALLOWED: &str = "fetch.allow_hosts = ['127.0.0.1']";

/// Serves `routes` on loopback, and returns their address.
async fn serve(routes: axum::Router) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    url
}

fn picture(format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbImage::new(20, 20).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

/// The result of a call that the model makes, as told to, when `user` writes in private.
async fn obeys(live: &Live, user: i64, tool: &str, arguments: Value) -> Value {
    live.model.push(Answer::call(tool, arguments));
    live.gateway.whisper(user, "do it");
    last_result(live).await
}

async fn last_result(live: &Live) -> Value {
    live.gateway.next_sent().await;
    serde_json::from_str(live.model.last().tool_results().last().unwrap()).unwrap()
}

#[track_caller]
fn assert_fails(result: &Value, cause: &str) {
    assert!(result["status"] == "error" && result["error"].as_str().unwrap().contains(cause), "{result}");
}
