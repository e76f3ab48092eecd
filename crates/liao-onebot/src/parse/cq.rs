//! Messages in the CQ string format.

use serde_json::{Value, json};

/// The `type` and `data` of each segment of `message`. A code that is never closed is text.
pub(crate) fn split(mut message: &str) -> impl Iterator<Item = (&str, Value)> {
    std::iter::from_fn(move || {
        let (plain, rest) = message.split_at(message.find("[CQ:").unwrap_or(message.len()));
        if !plain.is_empty() {
            message = rest;
            return Some(text(plain));
        }
        let Some((code, after)) = rest.strip_prefix("[CQ:")?.split_once(']') else {
            message = "";
            return Some(text(rest));
        };
        message = after;
        let mut fields = code.split(',');
        let kind = fields.next()?;
        let parameters = fields.take(MAX_PARAMETERS).filter_map(|field| field.split_once('='));
        Some((kind, parameters.map(|(key, value)| (key, decode(&value.replace("&#44;", ",")))).collect()))
    })
}

const MAX_PARAMETERS: usize = 64;

fn text(plain: &str) -> (&str, Value) {
    ("text", json!({"text": decode(plain)}))
}

/// `&amp;` comes last, so that nothing is decoded twice.
fn decode(text: &str) -> String {
    text.replace("&#91;", "[").replace("&#93;", "]").replace("&amp;", "&")
}
