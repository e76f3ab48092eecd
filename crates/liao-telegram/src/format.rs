//! A text with its entities. Styles go beside the text, so nothing has to be escaped and no Markdown can fail a send.

use std::ops::Range;

use liao_core::markdown::{self, Style};
use serde_json::{Value, json};

/// The longest text, in UTF-16 units.
const TEXT_UNITS: usize = 4096;
const CAPTION_UNITS: usize = 1024;

#[derive(Default)]
pub struct Formatted {
    text: String,
    /// Each with its bytes in the text, and without its offset and length.
    entities: Vec<(Range<usize>, Value)>,
}

impl Formatted {
    pub fn push_plain(&mut self, text: &str) {
        self.text.push_str(text);
    }

    pub fn push_markdown(&mut self, source: &str) {
        if source.starts_with(' ') && !self.text.is_empty() {
            self.text.push(' ');
        }
        let styled = markdown::styled(source);
        let start = self.text.len();
        self.text.push_str(&styled.text);
        for (range, style) in styled.styles {
            let entity = match style {
                Style::Bold => json!({ "type": "bold" }),
                Style::Italic => json!({ "type": "italic" }),
                Style::Struck => json!({ "type": "strikethrough" }),
                Style::Code => json!({ "type": "code" }),
                Style::CodeBlock(language) if language.is_empty() => json!({ "type": "pre" }),
                Style::CodeBlock(language) => json!({ "type": "pre", "language": language }),
            };
            self.entities.push((start + range.start..start + range.end, entity));
        }
    }

    pub fn push_mention(&mut self, user: i64, name: &str) {
        let start = self.text.len();
        self.text.push('@');
        self.text.push_str(name);
        self.entities
            .push((start..self.text.len(), json!({ "type": "text_link", "url": format!("tg://user?id={user}") })));
    }

    /// The parameters that make it a picture's caption, if it fits.
    pub fn as_caption(&self) -> Option<Value> {
        match units(&self.text) {
            0 => Some(json!({})),
            1..=CAPTION_UNITS => {
                Some(json!({ "caption": self.text, "caption_entities": self.entities_in(0..self.text.len()) }))
            }
            _ => None,
        }
    }

    /// The parameters of the messages that it takes. A block of code that is cut stays code in each.
    pub fn as_messages(&self) -> Vec<Value> {
        let mut messages = Vec::new();
        let mut start = 0;
        while start < self.text.len() {
            let end = start + first_piece(&self.text[start..]);
            let text = self.text[start..end].trim_end();
            if !text.is_empty() {
                messages.push(json!({ "text": text, "entities": self.entities_in(start..start + text.len()) }));
            }
            start = end;
        }
        messages
    }

    fn entities_in(&self, piece: Range<usize>) -> Vec<Value> {
        let within = |(range, entity): &(Range<usize>, Value)| {
            let start = range.start.max(piece.start);
            let covered = self.text.get(start..range.end.min(piece.end)).filter(|covered| !covered.is_empty())?;
            let mut entity = entity.clone();
            entity["offset"] = units(&self.text[piece.start..start]).into();
            entity["length"] = units(covered).into();
            Some(entity)
        };
        self.entities.iter().filter_map(within).collect()
    }
}

fn units(text: &str) -> usize {
    text.encode_utf16().count()
}

/// How many bytes of `text` go into one message: up to a line break, if there is one in its second half.
fn first_piece(text: &str) -> usize {
    let mut counted = 0;
    let beyond = text.char_indices().find(|(_, character)| {
        counted += character.len_utf16();
        counted > TEXT_UNITS
    });
    let Some((limit, _)) = beyond else { return text.len() };
    text[..limit].rfind('\n').filter(|&at| at > limit / 2).map_or(limit, |at| at + 1)
}
