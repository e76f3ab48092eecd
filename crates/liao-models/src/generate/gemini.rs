//! Gemini's `generateContent`. Its copy of OpenAI's API neither changes pictures nor speaks.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use liao_core::{host::Blob, message::clip, model::Usage};
use serde_json::{Value, json};

use super::exchange::{decode, send, text_at};
use crate::{
    fault::{Fault, Kind},
    http::SentFlag,
    provider::{Key, Model},
    wire::count,
};

/// The reasons for an answer without media that mean a filter.
const FILTERS: [&str; 5] = ["SAFETY", "PROHIBITED", "BLOCKLIST", "RECITATION", "SPII"];

/// Media in an answer.
pub(super) struct Inline {
    pub mime: String,
    pub bytes: Bytes,
    pub usage: Option<Usage>,
}

pub(super) fn picture_request(prompt: &str, originals: &[Blob]) -> Value {
    let inline = |blob: &Blob| json!({ "mimeType": blob.mime, "data": BASE64_STANDARD.encode(&blob.bytes) });
    let pictures = originals.iter().map(|picture| json!({ "inlineData": inline(picture) }));
    let parts: Value = pictures.chain([json!({ "text": prompt })]).collect();
    json!({
        "contents": [{ "role": "user", "parts": parts }],
        "generationConfig": { "responseModalities": ["IMAGE"] },
    })
}

pub(super) fn speech_request(text: &str, voice: &str, model: &Model) -> Value {
    let is_older = ["gemini-2.", "gemini-3.1-"].iter().any(|series| model.settings.name.contains(series));
    let voice = match is_older {
        true => json!({ "prebuiltVoiceConfig": { "voiceName": voice } }),
        false => json!({ "voice": voice }),
    };
    json!({
        "contents": [{ "role": "user", "parts": [{ "text": text }] }],
        "generationConfig": { "responseModalities": ["AUDIO"], "speechConfig": { "voiceConfig": voice } },
    })
}

pub(super) async fn generate(body: Value, model: &Model, key: &Key, sent_flag: &SentFlag) -> Result<Inline, Fault> {
    let name = model.settings.name.trim_start_matches("models/");
    let url = model.provider.beside("/openai", &format!("/models/{name}:generateContent"));
    let post = model.post_to(url, key, Some("x-goog-api-key")).await?;
    let answer = send(post, body, model, sent_flag).await?.json().await?;
    let usage = answer.get("usageMetadata").map(|usage| {
        let input = count(&usage["promptTokenCount"]);
        Usage { input, cached: 0, output: count(&usage["totalTokenCount"]).saturating_sub(input) }
    });
    // A model that thinks may show its drafts first.
    let parts = answer["candidates"][0]["content"]["parts"].as_array().into_iter().flatten();
    let Some(inline) =
        parts.filter(|part| part["thought"] != true).filter_map(|part| part.get("inlineData")).next_back()
    else {
        return Err(Fault { usage, ..why_empty(&answer) });
    };
    let mime = inline["mimeType"].as_str().unwrap_or_default().to_owned();
    Ok(Inline { mime, bytes: decode(inline["data"].as_str().unwrap_or_default())?, usage })
}

fn why_empty(answer: &Value) -> Fault {
    let blocked = text_at(answer, &["/promptFeedback/blockReason"]);
    let reason = blocked.or(text_at(answer, &["/candidates/0/finishReason"])).unwrap_or_default();
    let said = text_at(answer, &["/candidates/0/finishMessage", "/candidates/0/content/parts/0/text"]);
    let is_filtered = blocked.is_some() || FILTERS.iter().any(|filter| reason.contains(filter));
    let message = format!("the answer holds no media: [{reason}] {}", clip(said.unwrap_or_default(), 200));
    Fault::new(if is_filtered { Kind::Filtered } else { Kind::Unusable }, message)
}
