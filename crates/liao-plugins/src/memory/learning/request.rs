//! A stretch as the model reads it, after what is already known.

use std::{cmp::Reverse, collections::HashMap, fmt::Write};

use liao_core::{
    ids::UserId,
    model::{Entry, ModelRequest, Task, estimate_tokens},
};

use super::{own_words, stretch::Stretch};
use crate::memory::{note::KeptNote, phrasing};

const PROMPT: &str = include_str!("prompt.md");
/// Follows a stretch whose last answer could not be read.
const REMINDER: &str = "Reply with the JSON array only, or [].";

/// The notes that `stretch` may repeat or contradict, likeliest first, as far as `most_tokens` hold them.
pub(super) fn known<'a>(stretch: &Stretch, notes: &'a [KeptNote], most_tokens: u64) -> Vec<&'a KeptNote> {
    let mut said: HashMap<&UserId, String> = HashMap::new();
    for line in &stretch.lines {
        said.entry(&line.author).or_default().extend([line.text.to_lowercase(), "\n".into()]);
    }
    let speakers: HashMap<_, _> = said
        .iter()
        .map(|(author, text)| (*author, (phrasing::phrases(text), own_words::speaks_of_self(text))))
        .collect();
    // Whether the stretch has some of a note's words, and whether its subject speaks of themselves there.
    let likelihood = |note: &KeptNote| match note.term().map(str::to_lowercase) {
        Some(term) => said.values().any(|text| phrasing::uses_term(text, &term)).then_some((true, true)),
        None if note.is_style() => Some((true, true)),
        None => {
            let (phrases, speaks_of_self) = speakers.get(&note.author).filter(|_| note.is_own_word())?;
            Some((!phrases.is_disjoint(&phrasing::phrases(&note.text)), *speaks_of_self))
        }
    };
    let mut ranked: Vec<_> = notes.iter().rev().filter_map(|note| Some((likelihood(note)?, note))).collect();
    ranked.sort_by_key(|(likelihood, _)| Reverse(*likelihood));
    let mut tokens = 0;
    let fits = |note: &&KeptNote| {
        tokens += estimate_tokens(&note.text) + 4;
        tokens <= most_tokens
    };
    ranked.into_iter().map(|(_, note)| note).take_while(fits).collect()
}

/// Lines and known notes are numbered from 1. Every text is on one line, so nobody can write under another's label.
pub(super) fn build(stretch: &Stretch, known: &[&KeptNote], is_retry: bool) -> ModelRequest {
    let authors = stretch.authors();
    let labels: HashMap<_, _> = authors.iter().enumerate().map(|(place, author)| (*author, label(place))).collect();
    // Writing to a string cannot fail.
    let mut text = String::from("People:\n");
    for author in &authors {
        let _ = writeln!(text, "{} {}", labels[author], stretch.names[*author]);
    }
    if !known.is_empty() {
        text.push_str("Known:\n");
    }
    for (number, note) in (1..).zip(known) {
        let subject = match note.term() {
            Some(term) => format!("term {term:?}"),
            None if note.is_style() => "style".into(),
            None => labels[&note.author].clone(),
        };
        let _ = writeln!(text, "k{number} {subject}: {}", note.text);
    }
    text.push_str("Chat:");
    for (number, line) in (1..).zip(&stretch.lines) {
        let _ = write!(text, "\n{number} {}: {}", labels[&line.author], line.text);
    }
    let tail = if is_retry { REMINDER.into() } else { String::new() };
    ModelRequest { tail, ..ModelRequest::single(Task::Learning, PROMPT.trim_end(), Entry::user(text)) }
}

/// A to Z, then AA and so on.
fn label(place: usize) -> String {
    let before = (place / 26).checked_sub(1).map(label).unwrap_or_default();
    format!("{before}{}", char::from(b'A' + (place % 26) as u8))
}
