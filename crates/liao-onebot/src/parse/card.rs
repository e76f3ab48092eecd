//! Shared links, mini-apps and other cards.

use liao_core::Segment;
use serde_json::Value;

use super::{
    fields::{handle, http_url, label},
    read_json,
};

/// Reads a card, which is JSON inside a string.
pub(super) fn from_json(data: &Value) -> Option<Segment> {
    let parsed = data.as_str().and_then(|text| read_json(text.as_bytes()).ok());
    let card = parsed.as_ref().unwrap_or(data);
    if card["app"] == "com.tencent.multimsg" {
        return Some(Segment::Forward { id: handle(&card["meta"]["detail"]["resid"]), messages: Vec::new() });
    }
    // Each kind of card has its own key under `meta`, such as `news`, `music` or `detail_1`.
    let mut views = card["meta"].as_object().into_iter().flat_map(|meta| meta.values());
    let view = views.find(|view| label(view, &["title", "desc"]).is_some()).unwrap_or(&Value::Null);
    let description = label(view, &["desc"]);
    let title = label(view, &["title"]).or_else(|| label(card, &["prompt"]));
    let url = http_url(&view["jumpUrl"]).or_else(|| http_url(&view["qqdocurl"]));
    assemble(title, description, url)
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
