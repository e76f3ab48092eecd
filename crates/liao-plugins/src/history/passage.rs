//! The parts of what `read_history` returns: lines, digests of lines, and what is not covered.

use std::{
    fmt::Write,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::{Timestamp, tz::TimeZone};
use liao_core::{
    erasure::{Sources, Span},
    message::Message,
    model::estimate_tokens,
};
use serde_json::Value;

use crate::local_time;

/// About what the header of a digest takes, with the reason if it is missing.
const HEADER_TOKENS: u64 = 40;

/// Consecutive lines of a chat, and what stands for them.
#[derive(Debug, Clone)]
pub(super) struct Passage {
    pub(super) span: Span,
    /// When its first and its last line were written.
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) lines: usize,
    pub(super) content: Content,
    /// What it takes in a tool's result, where it is escaped as JSON.
    pub(super) tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Content {
    /// One line, with its header.
    Line(String),
    Digest(String),
    Missing(Omission),
}

/// Why lines are not covered.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Omission {
    Allowance,
    Failed,
    Slow,
    NoRoom,
}

impl Omission {
    fn reason(self) -> &'static str {
        match self {
            Self::Allowance => "today's allowance for digests does not reach this far",
            Self::Failed => "digesting them failed",
            Self::Slow => "there was no time; asking again goes on from here",
            Self::NoRoom => "there is no room; ask for this span alone",
        }
    }
}

impl Passage {
    pub(super) fn line(message: &Message, text: String) -> Self {
        let content = Content::Line(text);
        let Message { seq, at, .. } = *message;
        Self { span: Span(seq, seq), first: at, last: at, lines: 1, tokens: content.tokens(), content }
    }

    /// Stands for all of `parts`, of which there is at least one.
    pub(super) fn in_place_of(parts: &[Self], content: Content) -> Self {
        let first = &parts[0];
        let last = &parts[parts.len() - 1];
        Self {
            span: Span(first.span.0, last.span.1),
            first: first.first,
            last: last.last,
            lines: lines_in(parts),
            tokens: content.tokens(),
            content,
        }
    }

    pub(super) fn is_line(&self) -> bool {
        matches!(self.content, Content::Line(_))
    }

    pub(super) fn is_missing(&self) -> bool {
        matches!(self.content, Content::Missing(_))
    }
}

impl Content {
    fn tokens(&self) -> u64 {
        let escaped = |text: &str| estimate_tokens(&Value::from(text).to_string());
        match self {
            Self::Line(text) => escaped(text),
            Self::Digest(text) => HEADER_TOKENS + escaped(text),
            Self::Missing(_) => HEADER_TOKENS,
        }
    }
}

pub(super) fn lines_in(passages: &[Passage]) -> usize {
    passages.iter().map(|passage| passage.lines).sum()
}

pub(super) fn tokens_in(passages: &[Passage]) -> u64 {
    passages.iter().map(|passage| passage.tokens).sum()
}

/// The messages whose words `passages` hold.
pub(super) fn sources_of(passages: &[Passage]) -> Sources {
    let covered = passages.iter().filter(|passage| !passage.is_missing());
    let span = Span::around(covered.flat_map(|passage| [passage.span.0, passage.span.1]));
    Sources { from: Vec::from_iter(span), ..Sources::default() }
}

/// Changes when any of the passages does, or one comes or goes.
pub(super) fn fingerprint(passages: &[Passage]) -> u64 {
    let mut hasher = DefaultHasher::new();
    passages.iter().for_each(|passage| (passage.span, &passage.content).hash(&mut hasher));
    hasher.finish()
}

/// From when to when `passages` were written.
pub(super) fn times_of(passages: &[Passage], zone: &TimeZone) -> String {
    let Some((first, last)) = passages.first().zip(passages.last()) else { return String::new() };
    format!("{} to {}", local_time::show(first.first, zone), local_time::show(last.last, zone))
}

/// The passages, each on a line of its own. A line shows only its time of day, so its date is named where that changes.
pub(super) fn render(passages: &[Passage], zone: &TimeZone) -> String {
    let mut text = String::new();
    let mut named = None;
    for passage in passages {
        let header = || format!("{}|{} lines", times_of(std::slice::from_ref(passage), zone), passage.lines);
        let date = zone.to_datetime(passage.first).date();
        // Writing to a string cannot fail.
        let _ = match &passage.content {
            Content::Line(line) if named == Some(date) => writeln!(text, "{line}"),
            Content::Line(line) => writeln!(text, "— {} —\n{line}", date.strftime("%Y-%m-%d %a")),
            Content::Digest(digest) => writeln!(text, "[digest|{}] {digest}", header()),
            Content::Missing(omission) => writeln!(text, "[NOT COVERED|{}] {}", header(), omission.reason()),
        };
        named = passage.is_line().then_some(date);
    }
    text.pop();
    text
}
