//! Takes erased words out of a chat's view.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use liao_core::{
    erasure::{Erased, ErasureCause},
    ids::Seq,
    model::{Entry, Part},
};

/// How the line that names a date starts. It holds nobody's words.
pub const DATE_MARK: &str = "— date: ";

pub struct Scrub<'a> {
    pub erased: &'a Erased,
    /// The new text of the lines that are redacted.
    pub rewritten: HashMap<Seq, String>,
    /// The messages that a run will be shown anew.
    pub due: BTreeSet<Seq>,
}

impl<'a> Scrub<'a> {
    pub fn of(erased: &'a Erased) -> Self {
        Self { erased, rewritten: HashMap::new(), due: BTreeSet::new() }
    }

    pub fn touches(&self, view: &[Arc<Entry>]) -> bool {
        view.iter().any(|entry| self.is_spoiled(entry))
    }

    /// The view less the words, and less what the model said or looked up once it had read them.
    pub fn apply(&self, view: &[Arc<Entry>]) -> Vec<Arc<Entry>> {
        if self.erased.takes_whole_chat() {
            return Vec::new();
        }
        let expires = matches!(self.erased.cause, ErasureCause::Expired(_));
        let mut spoiled = false;
        let mut kept = Vec::new();
        let mut later = view;
        for exchange in view.chunk_by(|_, next| !matches!(**next, Entry::User(_))) {
            later = &later[exchange.len()..];
            // What expires takes only its own exchange along, or every hour would take all answers.
            if expires && let Some(line) = exchange[0].parts().iter().rev().find_map(Part::position) {
                // Lines that crossed an answer stand between it and what it was made from.
                spoiled = spoiled && self.removes_reply_after(line, later);
            }
            spoiled |= exchange.iter().any(|entry| self.is_spoiled(entry));
            if spoiled {
                kept.extend(self.rest_of(exchange));
            } else {
                kept.extend_from_slice(exchange);
            }
        }
        kept
    }

    /// Whether a message goes that was logged between `line` and the first line of the `later` entries.
    fn removes_reply_after(&self, line: Seq, later: &[Arc<Entry>]) -> bool {
        let next_line = later.iter().flat_map(|entry| entry.parts()).find_map(Part::position);
        self.erased.removed.range(line..).next().is_some_and(|&removed| next_line.is_none_or(|next| removed < next))
    }

    fn is_spoiled(&self, entry: &Entry) -> bool {
        let is_answered = |part: &Part| part.position().is_some_and(|seq| self.erased.answered.contains(&seq));
        match entry {
            Entry::User(parts) => parts.iter().any(|part| self.changes(part) || is_answered(part)),
            Entry::Assistant(_) => false,
            Entry::ToolResult(result) => self.erased.reaches(&result.sources),
        }
    }

    fn changes(&self, part: &Part) -> bool {
        match part {
            Part::Line { seq, .. } => {
                self.erased.removes(*seq) || self.erased.redacted.contains(seq) || self.due.contains(seq)
            }
            Part::Summary { speakers, sources, .. } => {
                self.erased.reaches(sources) || self.erased.person().is_some_and(|person| speakers.contains(person))
            }
            _ => false,
        }
    }

    /// What stays of a spoiled exchange: the others' lines, and a mark in place of the bot's part.
    fn rest_of(&self, exchange: &[Arc<Entry>]) -> Option<Arc<Entry>> {
        let mut parts = Vec::new();
        // Pictures and their captions belong to the line before them.
        let mut follows_intact_line = false;
        for part in exchange[0].parts() {
            match part {
                Part::Line { seq, speaker, .. } => {
                    follows_intact_line = !self.changes(part);
                    if follows_intact_line {
                        parts.push(part.clone());
                    } else if let Some(text) = self.rewritten.get(seq).filter(|_| !self.due.contains(seq)) {
                        parts.push(Part::Line { seq: *seq, speaker: speaker.clone(), text: text.clone() });
                    }
                }
                Part::Text(text) if text.starts_with(DATE_MARK) => parts.push(part.clone()),
                Part::Text(_) | Part::Media(_) if !follows_intact_line => {}
                _ if self.changes(part) => {}
                _ => parts.push(part.clone()),
            }
        }
        let is_due = |part: &Part| part.position().is_some_and(|seq| self.due.contains(&seq));
        let is_asked_again = exchange[0].parts().iter().any(is_due);
        let keeps_lines = parts.iter().any(|part| part.position().is_some());
        let mark = if is_asked_again {
            // Without this the model would make its calls a second time.
            tools_called(exchange).map(|tools| format!("(An earlier try at what follows already called {tools}.)"))
        } else {
            (keeps_lines && exchange.len() > 1).then(|| "(Your reply here has been erased.)".into())
        };
        parts.extend(mark.map(Part::Text));
        (!parts.is_empty()).then(|| Arc::new(Entry::User(parts)))
    }
}

fn tools_called(exchange: &[Arc<Entry>]) -> Option<String> {
    let calls = exchange.iter().flat_map(|entry| match &**entry {
        Entry::Assistant(said) => &said.calls[..],
        _ => &[],
    });
    let names: BTreeSet<_> = calls.map(|call| call.name.as_str()).collect();
    (!names.is_empty()).then(|| Vec::from_iter(names).join(", "))
}
