//! Whole messages, through the chain of segment parsers and within limits.

use liao_core::{
    message::{Excerpt, Segment, clip},
    plugin::Components,
};
use serde_json::Value;

use super::{contained::contained, cq, fields::author};

/// The most characters of text that are kept of a message, its merged forwards included. QQ allows about 5,000.
pub const MAX_TEXT_CHARS: usize = 30_000;
/// The most segments and forwarded messages that are read of a message.
pub const MAX_SEGMENTS: usize = 2_000;
/// How deep merged forwards are read inside each other. Deeper ones show as unavailable.
pub const MAX_FORWARD_DEPTH: usize = 8;

/// What is kept of an unknown segment's fields. It is stored, and must not be too deep to be read back.
const UNKNOWN_BYTES: usize = 8192;
const UNKNOWN_DEPTH: usize = 8;

/// The segments of a `message` field, which is an array or a CQ string.
pub fn read_segments(message: &Value, parsers: &Components) -> Vec<Segment> {
    Reader::new(parsers).segments(message)
}

/// A message that was asked for by its id.
pub(crate) fn read_excerpt(message: &Value, parsers: &Components) -> Option<Excerpt> {
    Reader::new(parsers).excerpt(message)
}

/// The content of a merged forward.
pub(crate) fn read_forward(messages: &[Value], parsers: &Components) -> Vec<Excerpt> {
    Reader::new(parsers).forward(messages)
}

struct Reader<'a> {
    parsers: &'a Components,
    chars_left: usize,
    segments_left: usize,
    depth: usize,
}

impl<'a> Reader<'a> {
    fn new(parsers: &'a Components) -> Self {
        Self { parsers, chars_left: MAX_TEXT_CHARS, segments_left: MAX_SEGMENTS, depth: 0 }
    }

    fn segments(&mut self, message: &Value) -> Vec<Segment> {
        let mut segments = Vec::new();
        if let Value::String(codes) = message {
            for (kind, data) in cq::split(codes).take(self.segments_left) {
                self.add(&mut segments, kind, &data);
            }
        }
        for segment in message.as_array().map_or(std::slice::from_ref(message), Vec::as_slice) {
            if let Some(kind) = segment["type"].as_str() {
                self.add(&mut segments, kind, &segment["data"]);
            }
        }
        segments
    }

    fn add(&mut self, segments: &mut Vec<Segment>, kind: &str, data: &Value) {
        if !self.take_one() {
            return;
        }
        let mut parsers = self.parsers.segment_parsers.iter();
        let parsed = parsers.find_map(|parser| contained(&parser.signature, || parser.item.1.parse(kind, data))?);
        let mut segment = parsed.unwrap_or_else(|| unknown(kind, data));
        match &mut segment {
            Segment::Text { text } if repeats_caption(segments.last(), text) => return,
            Segment::Text { text } | Segment::Described { text } => {
                if text.is_empty() || self.chars_left == 0 {
                    return;
                }
                let chars = text.chars().count();
                if chars > self.chars_left {
                    *text = clip(text, self.chars_left).into_owned();
                }
                self.chars_left = self.chars_left.saturating_sub(chars);
            }
            Segment::Forward { messages, .. } if messages.is_empty() => {
                *messages = self.forward(data["content"].as_array().map_or(&[], Vec::as_slice));
            }
            _ => {}
        }
        segments.push(segment);
    }

    fn take_one(&mut self) -> bool {
        self.segments_left.checked_sub(1).inspect(|&left| self.segments_left = left).is_some()
    }

    fn forward(&mut self, messages: &[Value]) -> Vec<Excerpt> {
        if self.depth == MAX_FORWARD_DEPTH {
            return Vec::new();
        }
        self.depth += 1;
        let excerpts = messages.iter().filter_map(|message| self.excerpt(message)).collect();
        self.depth -= 1;
        excerpts
    }

    /// NapCat writes whole events, LLBot a sender with `content`, and Lagrange `node` segments.
    fn excerpt(&mut self, message: &Value) -> Option<Excerpt> {
        let message = if message["type"] == "node" { &message["data"] } else { message };
        let content = message.get("message").or(message.get("content"))?;
        self.take_one().then(|| Excerpt { sender: author(message), segments: self.segments(content) })
    }
}

/// A store sticker can be followed by its caption as text.
fn repeats_caption(previous: Option<&Segment>, text: &str) -> bool {
    matches!(previous, Some(Segment::Media(media)) if media.sticker && media.summary.as_deref() == Some(text))
}

fn unknown(kind: &str, data: &Value) -> Segment {
    let small = is_shallow(data, UNKNOWN_DEPTH) && data.to_string().len() <= UNKNOWN_BYTES;
    Segment::Unknown { kind: clip(kind, 32).into_owned(), data: if small { data.clone() } else { Value::Null } }
}

fn is_shallow(value: &Value, depth: usize) -> bool {
    match value {
        Value::Array(items) => depth > 0 && items.iter().all(|item| is_shallow(item, depth - 1)),
        Value::Object(fields) => depth > 0 && fields.values().all(|field| is_shallow(field, depth - 1)),
        _ => true,
    }
}
