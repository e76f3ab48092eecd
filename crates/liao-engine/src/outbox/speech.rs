//! Turns what a model wrote into the messages that a person would have sent.

use std::time::Duration;

use liao_core::{OutPart, Outgoing, Split, Typing};

use super::markdown::flatten;

/// QQ refuses long texts unpredictably from about this length on.
const PIECE_CHARS: usize = 1500;
/// A merged forward holds at most this many messages.
const MOST_NODES: usize = 100;

/// A chunk as it is sent, unless nothing is left of it.
pub fn flat(chunk: &str) -> Option<String> {
    Some(flatten(without_header(chunk))).filter(|text| !text.is_empty())
}

/// Weak models begin their own words with a speaker's header, as all that they read does.
fn without_header(text: &str) -> &str {
    let header = text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let is_header = |fields: &str| fields.contains("|#") && fields.split('|').count() == 5;
    header.filter(|(fields, _)| is_header(fields)).map_or(text, |(_, words)| words)
}

/// A long text as one merged forward, or as several if one cannot hold it.
pub fn forwards(text: &str) -> Vec<Outgoing> {
    let nodes: Vec<_> = pieces(text).collect();
    let forward = |nodes: &[String]| Outgoing { reply_to: None, parts: vec![OutPart::Forward(nodes.to_vec())] };
    nodes.chunks(MOST_NODES).map(forward).collect()
}

/// One message that a tool or a hook has the bot say. It is not split, but a long text becomes a merged forward.
pub fn spoken(mut message: Outgoing, split: &Split) -> Vec<Outgoing> {
    for part in &mut message.parts {
        if let OutPart::Text(text) = part {
            // The space that parts a text from an @ before it is not Markdown's to drop.
            *text = format!("{}{}", if text.starts_with(' ') { " " } else { "" }, flatten(without_header(text)));
        }
    }
    message.parts.retain(|part| !matches!(part, OutPart::Text(text) if text.trim().is_empty()));
    let long = |part: &mut OutPart| matches!(part, OutPart::Text(text) if text.chars().count() > split.forward_over);
    let long = Outgoing { reply_to: None, parts: message.parts.extract_if(.., long).collect() };
    let forwards = forwards(&long.texts().collect::<Vec<_>>().join("\n\n"));
    Some(message).filter(|message| !message.parts.is_empty()).into_iter().chain(forwards).collect()
}

/// `text` in pieces that QQ takes, cut at line breaks where there are any.
pub fn pieces(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        text = text.trim_start_matches('\n');
        let limit = text.char_indices().nth(PIECE_CHARS).map(|(at, _)| at);
        let cut = limit.map(|limit| text[..limit].rfind("\n\n").or_else(|| text[..limit].rfind('\n')).unwrap_or(limit));
        let piece;
        (piece, text) = text.split_at(cut.unwrap_or(text.len()));
        (!piece.is_empty()).then(|| piece.to_owned())
    })
}

/// How long a message takes to type. `chance` is in `0.0..1.0`.
pub fn typing_time(message: &Outgoing, typing: &Typing, chance: f64) -> Duration {
    if !typing.enable {
        return Duration::ZERO;
    }
    let length: usize = message.texts().map(|text| text.chars().count()).sum();
    let speed = typing.base_speed + typing.speed_offset * (2.0 * chance - 1.0);
    Duration::try_from_secs_f64((length as f64 * speed).min(typing.max_seconds)).unwrap_or_default()
}
