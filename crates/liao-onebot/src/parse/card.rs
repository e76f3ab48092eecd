//! Shared links, mini-apps and other cards.

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
use liao_core::message::{Segment, clip};
use serde_json::Value;

use super::{
    fields::{handle, http_url, label, number, text},
    json::read_json,
};

/// What links, announcements, places and contacts call their two parts.
const TITLES: [&str; 3] = ["title", "name", "nickname"];
const DESCRIPTIONS: [&str; 5] = ["desc", "text", "summary", "address", "contact"];
/// An announcement is much longer than a link's description.
const WORDS_CHARS: usize = 2000;

/// Reads a card, which is JSON inside a string.
pub(super) fn from_json(data: &Value) -> Option<Segment> {
    let parsed = data.as_str().and_then(|text| read_json(text.as_bytes()).ok());
    let card = parsed.as_ref().unwrap_or(data);
    if card["app"] == "com.tencent.multimsg" {
        return Some(Segment::Forward { id: handle(&card["meta"]["detail"]["resid"]), messages: Vec::new() });
    }
    // Each kind of card has its own key under `meta`, such as `news`, `music` or `detail_1`.
    let mut views = card["meta"].as_object().into_iter().flat_map(|meta| meta.values());
    let has_words = |view: &&Value| TITLES.iter().chain(&DESCRIPTIONS).any(|key| text(&view[key]).is_some());
    let view = views.find(has_words).unwrap_or(&Value::Null);
    let description = words(view, &DESCRIPTIONS);
    let title = words(view, &TITLES).or_else(|| label(card, &["prompt"]));
    let url = http_url(&view["jumpUrl"]).or_else(|| http_url(&view["qqdocurl"]));
    assemble(title, description, url)
}

/// The first of a view's fields `keys` that holds text. A view with `encode: 1` has its words in base64.
fn words(view: &Value, keys: &[&str]) -> Option<String> {
    let written = keys.iter().find_map(|key| text(&view[key]))?;
    if number(&view["encode"]) != Some(1) {
        return Some(clip(written, WORDS_CHARS).into_owned());
    }
    let bytes = BASE64_STANDARD_NO_PAD.decode(written.replace(['\r', '\n', '='], "")).ok()?;
    Some(clip(String::from_utf8_lossy(&bytes).trim(), WORDS_CHARS).into_owned())
}

/// Reads the few parts that the older XML cards have in common.
pub(super) fn from_xml(xml: &str) -> Option<Segment> {
    let between = |open: &str, close: char| {
        let (inner, _) = xml.split_once(open)?.1.split_once(close)?;
        Some(inner.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&"))
    };
    let parts = serde_json::json!({
        "title": between("<title>", '<'), "brief": between(" brief=\"", '"'),
        "summary": between("<summary>", '<'), "url": between(" url=\"", '"'),
    });
    assemble(label(&parts, &["title", "brief"]), label(&parts, &["summary"]), http_url(&parts["url"]))
}

fn assemble(title: Option<String>, description: Option<String>, url: Option<String>) -> Option<Segment> {
    title.as_ref().or(description.as_ref())?;
    Some(Segment::Card { title: title.unwrap_or_default(), description: description.unwrap_or_default(), url })
}
