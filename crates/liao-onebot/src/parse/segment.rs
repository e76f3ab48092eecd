//! The built-in segment parser.

use liao_core::{
    host::MediaKind,
    message::{Attachment, Quote, Segment},
};
use serde_json::Value;

use super::{
    card, faces,
    fields::{handle, http_url, label, message_id, number, text, user},
};

/// Parts a file's id from the hash that Lagrange wants back with it.
pub(crate) const HASH_MARK: &str = "#hash=";

pub(super) fn parse(kind: &str, data: &Value) -> Option<Segment> {
    let described = |text: String| Segment::Described { text };
    Some(match kind {
        "text" if data["text"].is_number() => Segment::text(data["text"].to_string()),
        "text" => Segment::text(data["text"].as_str()?),
        "at" if data["qq"] == "all" || number(&data["qq"]) == Some(0) => Segment::AtAll,
        "at" => {
            let name = label(data, &["name"]).map(|name| name.trim_start_matches('@').to_owned());
            Segment::At { user: user(&data["qq"])?, name: name.filter(|name| !name.is_empty()) }
        }
        "reply" => match message_id(&data["id"]) {
            Some(id) => Segment::Quote(Quote { id, original: None }),
            None => described("reply to an unknown message".into()),
        },
        "face" => Segment::Face { name: face_name(data)? },
        "image" => {
            let sub_type = number(&data["sub_type"]).or(number(&data["subType"]));
            media(MediaKind::Image, sub_type == Some(1) || handle(&data["emoji_id"]).is_some(), data)
        }
        "mface" => media(MediaKind::Image, true, data),
        "record" => media(MediaKind::Audio, false, data),
        "video" => media(MediaKind::Video, false, data),
        "file" => file(data),
        "json" => card::from_json(&data["data"])?,
        "xml" => card::from_xml(text(&data["data"])?)?,
        "share" => Segment::Card {
            title: label(data, &["title"])?,
            description: label(data, &["content"]).unwrap_or_default(),
            url: http_url(&data["url"]),
        },
        "forward" => Segment::Forward { id: handle(&data["id"]), messages: Vec::new() },
        "markdown" => described(format!("markdown: {}", text(&data["content"])?)),
        "location" => described(format!("location: {}", label(data, &["title", "content"])?)),
        "dice" => described(format!("dice: {}", number(&data["result"])?)),
        _ => return None,
    })
}

fn face_name(data: &Value) -> Option<String> {
    let given = label(&data["raw"], &["faceText"]).map(|name| name.trim_matches(['/', '[', ']']).to_owned());
    given.or_else(|| number(&data["id"]).map(faces::name))
}

fn media(kind: MediaKind, sticker: bool, data: &Value) -> Segment {
    // These stand in for a caption and say nothing.
    let summary = label(data, &["summary"]).filter(|summary| summary != "[图片]" && summary != "[动画表情]");
    let url = http_url(&data["url"]).or_else(|| http_url(&data["file"]));
    let file = handle(&data["file"]).filter(|file| Some(file) != url.as_ref());
    Segment::Media(Attachment { kind, sticker, summary, url, file, ..Attachment::default() })
}

fn file(data: &Value) -> Segment {
    let id = handle(&data["file_id"]).map(|id| match handle(&data["file_hash"]) {
        Some(hash) => format!("{id}{HASH_MARK}{hash}"),
        None => id,
    });
    let name = label(data, &["file_name", "name", "file"]).unwrap_or_else(|| "unnamed".into());
    let size = number(&data["file_size"]).and_then(|size| size.try_into().ok());
    Segment::File { name, id, url: http_url(&data["url"]), size }
}
