//! Reads a message's text and attachments.

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    host::MediaKind,
    message::{Attachment, Segment},
};
use serde_json::Value;

/// No tag is longer.
const LONGEST_TAG: usize = 512;
const CARD: u64 = 3;

/// The segments of a message or of a quoted one. `mention` says whom an id stands for; anything else stays text.
pub fn segments(message: &Value, mention: impl Fn(&str) -> Option<Segment>) -> Vec<Segment> {
    let mut segments = Vec::new();
    let card = card(&message["ark_data"]);
    // The text of a card's message is QQ's own description of the card.
    let is_only_card = card.is_some() && message["message_type"] == CARD;
    let text = message["content"].as_str().filter(|_| !is_only_card).unwrap_or_default();
    let mut done = 0;
    for (start, _) in text.match_indices('<') {
        let length = text.as_bytes()[start..].iter().take(LONGEST_TAG).position(|&byte| byte == b'>');
        let Some(end) = length.map(|length| start + length).filter(|_| start >= done) else { continue };
        let tag = &text[start + 1..end];
        let segment = match tag.strip_prefix('@') {
            Some(id) => mention(id.trim_start_matches('!')),
            None => face(tag),
        };
        if let Some(segment) = segment {
            segments.extend((start > done).then(|| Segment::text(&text[done..start])));
            segments.push(segment);
            done = end + 1;
        }
    }
    segments.extend((text.len() > done).then(|| Segment::text(&text[done..])));
    segments.extend(card);
    segments.extend(message["attachments"].as_array().into_iter().flatten().map(attachment));
    segments
}

/// `faceType=1,faceId="4",ext="…"`.
fn face(tag: &str) -> Option<Segment> {
    let fields = tag.strip_prefix("faceType=")?;
    let field =
        |name: &str| fields.split(',').find_map(|field| field.strip_prefix(name)).map(|it| it.trim_matches('"'));
    let details = field("ext=").and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
    let details: Value = details.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let name = details["text"].as_str().filter(|name| !name.is_empty()).or_else(|| field("faceId="))?;
    Some(Segment::Face { name: name.to_owned() })
}

fn card(card: &Value) -> Option<Segment> {
    let text =
        |pointer: &str| card.pointer(pointer).and_then(Value::as_str).filter(|it| !it.is_empty()).map(str::to_owned);
    Some(Segment::Card {
        title: text("/fields/title").or_else(|| text("/prompt"))?,
        description: ["/fields/desc", "/fields/address", "/fields/nickname"]
            .into_iter()
            .find_map(text)
            .unwrap_or_default(),
        url: text("/fields/jump_url"),
    })
}

fn attachment(attachment: &Value) -> Segment {
    let text = |key: &str| attachment[key].as_str().filter(|text| !text.is_empty());
    let link = |key| {
        text(key).map(
            |url| if url.contains("://") { url.into() } else { format!("https://{}", url.trim_start_matches('/')) },
        )
    };
    let media = |kind, url| Attachment { kind, url, ..Attachment::default() };
    match text("content_type").and_then(|mime| mime.split('/').next()) {
        Some("image") => Segment::Media(media(MediaKind::Image, link("url"))),
        Some("video") => Segment::Media(media(MediaKind::Video, link("url"))),
        // `url` leads to SILK, which no model takes.
        Some("voice") => Segment::Media(Attachment {
            summary: text("asr_refer_text").map(str::to_owned),
            ..media(MediaKind::Audio, link("voice_wav_url").or_else(|| link("url")))
        }),
        _ => Segment::File {
            name: text("filename").unwrap_or("file").to_owned(),
            id: None,
            url: link("url"),
            size: attachment["size"].as_u64(),
        },
    }
}
