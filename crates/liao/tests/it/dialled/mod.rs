//! The platforms that liao dials, each against its strict fake on loopback.

mod conformance;
mod false_success;
mod late_repeats;
mod operator;
mod outside;
mod qq;
mod qq_webhook;
mod satori;
mod stage;
mod telegram;

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_testkit::{
    model::Answer,
    platforms::{FakePlatform, Line, Post},
};
use reqwest::Method;
use serde_json::{Value, json};

use crate::live::{LOOPBACK_ALLOWED, Live, eventually};

/// A home with English settings for `fake`, and `toml` laid over them.
async fn prepare(fake: &dyn FakePlatform, toml: &str) -> Live {
    let live = Live::prepare(&format!("{}{LOOPBACK_ALLOWED}\nbot.language = 'en'", fake.settings())).await;
    live.edit(toml);
    live
}

/// A bot in this process that has connected to `fake`.
async fn start(fake: &dyn FakePlatform, toml: &str) -> Live {
    let live = prepare(fake, toml).await.start().await;
    live.accounts().until_connected(&fake.account()).await;
    live
}

async fn get(live: &Live, path: &str) -> Value {
    live.request(Method::GET, &format!("/api/v1/{path}")).send().await.unwrap().json().await.unwrap()
}

async fn until_troubled(live: &Live, account: &str, code: &str) -> Value {
    live.accounts().until(account, |status| status["trouble"]["code"] == code).await
}

/// The messages of a chat, newest first.
async fn log(live: &Live, account: &str, chat: &str) -> Vec<Value> {
    get(live, &format!("chats/{account}/{chat}/messages?limit=500")).await.as_array().cloned().unwrap_or_default()
}

/// Waits until the message with this id is logged with this outcome.
async fn until_outcome(live: &Live, account: &str, chat: &str, id: &str, kind: &str) -> Value {
    let is_it =
        |message: &Value| message["id"].to_string().trim_matches('"') == id && message["outcome"]["kind"] == kind;
    eventually(&format!("{id} is {kind}"), async || log(live, account, chat).await.into_iter().find(is_it)).await
}

/// Has the bot send a message that no model wrote, and returns the kind of its outcome.
async fn send(live: &Live, account: &str, chat: &str, message: Value) -> String {
    let sent = live.request(Method::POST, &format!("/api/v1/chats/{account}/{chat}/messages")).json(&message).send();
    let answer: Value = sent.await.unwrap().json().await.unwrap();
    answer["outcome"]["kind"].as_str().unwrap_or_else(|| panic!("{answer}")).to_owned()
}

/// The first post after `line`, to which the model gives `answer`.
async fn ask(live: &Live, fake: &dyn FakePlatform, line: Line, answer: &str) -> Post {
    live.model.push(Answer::text(answer));
    fake.say(line);
    fake.ledger().next_post().await
}

fn picture(format: image::ImageFormat, shade: u8) -> Vec<u8> {
    let mut bytes = std::io::Cursor::new(Vec::new());
    image::RgbImage::from_pixel(64, 64, [shade, 0, 0].into()).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn png(shade: u8) -> Vec<u8> {
    picture(image::ImageFormat::Png, shade)
}

fn base64(bytes: impl AsRef<[u8]>) -> Value {
    json!(BASE64_STANDARD.encode(bytes))
}

/// Every file in the home but the settings, as text.
fn stored_text(live: &Live) -> String {
    let files = std::fs::read_dir(live.home()).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.is_file() && !path.ends_with("liao.toml"));
    files.map(|path| String::from_utf8_lossy(&std::fs::read(path).unwrap()).into_owned()).collect()
}
