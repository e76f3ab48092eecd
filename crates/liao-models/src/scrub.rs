//! Removes the reasoning, tool markup and control tokens that models leak into their text, however it is split.

use crate::markers::{FIRST_CHARACTERS, Meaning, Start, start_of};

/// Tags that an answer may speak of without quoting them.
const PLAIN_TAGS: [&str; 4] = ["<think>", "</think>", "<thinking>", "</thinking>"];
const QUOTES: [(char, char); 7] =
    [('`', '`'), ('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』')];
const FENCE: &str = "```";

#[derive(Default)]
pub(crate) struct Scrubber {
    /// The clean text so far.
    pub(crate) text: String,
    /// Whether a lone closing tag showed all before it to be reasoning.
    pub(crate) met_unopened_think: bool,
    /// Whether reasoning is known to be over or to come in a field of its own, so that a closing tag is just text.
    pub(crate) reasoning_is_over: bool,
    pub(crate) met_markup: bool,
    /// Whether the model has written past the end of its turn. What follows is a conversation that it makes up.
    turn_is_over: bool,
    /// Input that may be the start of a marker.
    pending: String,
    state: State,
}

#[derive(Default, Clone, Copy)]
enum State {
    #[default]
    Text,
    Hidden {
        closer: Option<&'static str>,
    },
}

/// Scrubs words that hold no unopened reasoning. None if they are clean.
pub(crate) fn scrubbed(words: &str) -> Option<String> {
    let mut scrubber = Scrubber { reasoning_is_over: true, ..Scrubber::default() };
    scrubber.push(words);
    scrubber.finish();
    Some(scrubber.text).filter(|clean| clean != words.trim_start())
}

impl Scrubber {
    pub(crate) fn push(&mut self, more: &str) {
        self.pending.push_str(more);
        self.scan(false);
    }

    pub(crate) fn finish(&mut self) {
        self.scan(true);
    }

    fn scan(&mut self, at_end: bool) {
        let mut pending = std::mem::take(&mut self.pending);
        let mut rest = pending.as_str();
        while !rest.is_empty() {
            let taken = match self.state {
                State::Text => match rest.find(FIRST_CHARACTERS) {
                    Some(0) => self.take_marker(rest, at_end),
                    next => self.take_text(&rest[..next.unwrap_or(rest.len())]),
                },
                State::Hidden { closer: None } => rest.len(),
                State::Hidden { closer: Some(closer) } => match rest.find(closer) {
                    Some(start) => {
                        self.state = State::Text;
                        start + closer.len()
                    }
                    None => rest.floor_char_boundary(rest.len().saturating_sub(closer.len())),
                },
            };
            if taken == 0 {
                break;
            }
            rest = &rest[taken..];
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
    }

    fn take_text(&mut self, text: &str) -> usize {
        if !self.turn_is_over {
            self.text.push_str(if self.text.is_empty() { text.trim_start() } else { text });
        }
        text.len()
    }

    /// Takes what may be a marker, or nothing if more input must tell what it is.
    fn take_marker(&mut self, rest: &str, at_end: bool) -> usize {
        let (marker, meaning) = match start_of(rest, at_end) {
            Start::Marker(marker, meaning) => (marker, meaning),
            Start::Text => return self.take_text(&rest[..rest.ceil_char_boundary(1)]),
            Start::Unsure => return 0,
        };
        let after = &rest[marker.len()..];
        let is_text = match self.is_text(marker, meaning, after) {
            None if !at_end => return 0,
            verdict => verdict == Some(true),
        };
        if is_text {
            self.reasoning_is_over |= PLAIN_TAGS.contains(&marker) && meaning != Meaning::ReasoningEnd;
            return self.take_text(marker);
        }
        self.obey(meaning, after);
        marker.len()
    }

    /// Whether the answer only speaks of a marker. None if more input must tell.
    fn is_text(&self, marker: &str, meaning: Meaning, after: &str) -> Option<bool> {
        if self.text.is_empty() || self.turn_is_over {
            return Some(false);
        }
        match meaning {
            Meaning::Reasoning(_) if PLAIN_TAGS.contains(&marker) => Some(true),
            Meaning::ReasoningEnd if PLAIN_TAGS.contains(&marker) => {
                let in_a_sentence = self.text.ends_with(' ') || self.closing_quote().is_some();
                Some(self.reasoning_is_over || in_a_sentence && !after.starts_with('\n'))
            }
            // HTML strikes text out with these.
            _ if marker == "<s> " || marker == "</s>" && self.text.contains("<s>") => Some(true),
            // Models put the calls that they mean to make into code blocks too.
            Meaning::Markup(_) => self.is_quoted_in_line(after),
            _ if self.text.matches(FENCE).count() % 2 == 1 => after.contains(FENCE).then_some(true),
            _ => self.is_quoted_in_line(after),
        }
    }

    fn is_quoted_in_line(&self, after: &str) -> Option<bool> {
        let line = self.text.rsplit('\n').next().unwrap_or_default();
        if line.matches('`').count() % 2 == 1 {
            return after.chars().find(|next| matches!(next, '`' | '\n')).map(|next| next == '`');
        }
        match self.closing_quote() {
            Some(quote) => after.chars().next().map(|next| next == quote),
            None => Some(false),
        }
    }

    /// What would close the quotation that the text's last character may open.
    fn closing_quote(&self) -> Option<char> {
        QUOTES.into_iter().find(|(opener, _)| self.text.ends_with(*opener)).map(|(_, closer)| closer)
    }

    fn obey(&mut self, meaning: Meaning, after: &str) {
        let has_spoken = !self.text.is_empty();
        match meaning {
            Meaning::Reasoning(closer) => {
                self.reasoning_is_over = true;
                self.state = State::Hidden { closer: Some(closer) };
            }
            Meaning::ReasoningEnd if !self.reasoning_is_over => {
                *self = Self { met_unopened_think: true, reasoning_is_over: true, ..Self::default() };
            }
            Meaning::Markup(closer) => {
                self.met_markup = true;
                self.state = State::Hidden { closer };
            }
            Meaning::OwnTurn => {
                self.turn_is_over |= has_spoken;
                self.reasoning_is_over |= has_spoken;
            }
            Meaning::TurnEnd if self.text.ends_with(' ') && after.starts_with(' ') => {}
            Meaning::OtherTurn | Meaning::TurnEnd => self.turn_is_over |= has_spoken,
            Meaning::ReasoningEnd | Meaning::Stray => {}
        }
    }
}
