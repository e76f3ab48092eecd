//! Turns what a model wrote into the messages that a person would have sent.

use std::time::Duration;

use liao_core::{OutPart, Outgoing, Split, Typing};

use super::markdown::flatten;

/// QQ refuses long texts unpredictably from about this length on.
const PIECE_CHARS: usize = 1500;
/// A merged forward holds at most this many messages.
const MOST_NODES: usize = 100;
/// An answer takes at most this many messages; the last holds the rest.
pub const MOST_CHUNKS: usize = 12;

/// The chunks of `text` that a delimiter has closed, and the rest. No chunk ends inside a code block.
pub fn closed_chunks<'a>(text: &'a str, split: &Split) -> (Vec<&'a str>, &'a str) {
    let (mut chunks, mut start) = (Vec::new(), 0);
    if split.enable {
        let mut code = code_blocks(text).into_iter().peekable();
        for (at, delimiter) in text.match_indices(&split.delimiter) {
            while code.next_if(|block| block.end <= at).is_some() {}
            if code.peek().is_none_or(|block| at < block.start) {
                chunks.push(&text[start..at]);
                start = at + delimiter.len();
            }
        }
    }
    (chunks, &text[start..])
}

/// Where fenced code lies. A block that is still open runs on past the end.
fn code_blocks(text: &str) -> Vec<std::ops::Range<usize>> {
    let (mut blocks, mut open, mut at) = (Vec::new(), None, 0);
    for line in text.split_inclusive('\n') {
        let trimmed = line.trim();
        let marker = trimmed.chars().next().filter(|marker| matches!(marker, '`' | '~')).unwrap_or('`');
        let after = trimmed.trim_start_matches(marker);
        let length = trimmed.len() - after.len();
        match open {
            None if length >= 3 && !after.contains(marker) => open = Some((at, marker, length)),
            Some((start, opener, least)) if marker == opener && length >= least && after.is_empty() => {
                blocks.push(start..at + line.trim_end().len());
                open = None;
            }
            _ => {}
        }
        at += line.len();
    }
    blocks.extend(open.map(|(start, ..)| start..usize::MAX));
    blocks
}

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

/// All chunks of a finished answer.
pub fn chunks(answer: &str, split: &Split) -> Vec<String> {
    let (closed, rest) = closed_chunks(answer, split);
    closed.into_iter().chain([rest]).filter_map(flat).collect()
}

/// Chunks as messages: one each, or one merged forward if they are long.
pub fn messages(mut chunks: Vec<String>, split: &Split) -> Vec<Outgoing> {
    if chunks.iter().map(|chunk| chunk.chars().count()).sum::<usize>() > split.forward_over {
        let nodes: Vec<_> = pieces(&chunks.join("\n\n")).collect();
        let forward = |nodes: &[String]| Outgoing { reply_to: None, parts: vec![OutPart::Forward(nodes.to_vec())] };
        return nodes.chunks(MOST_NODES).map(forward).collect();
    }
    if chunks.len() > MOST_CHUNKS {
        let rest = chunks.split_off(MOST_CHUNKS - 1).join("\n");
        chunks.push(rest);
    }
    chunks.into_iter().map(Outgoing::text).collect()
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
    let forwards = messages(long.texts().map(str::to_owned).collect(), split);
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
