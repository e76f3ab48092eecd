//! The terminal as a chat platform.

use std::{
    collections::VecDeque,
    io::{self, Write},
};

use liao::{
    async_trait,
    ids::{ChatId, MessageId},
    message::OutPart,
    model::Delta,
    platform::{Capabilities, Delivery, Platform, PlatformError},
    session::StreamObserver,
};
use parking_lot::Mutex;

/// Prints a reply while the model writes it, and whatever else the bot sends.
#[derive(Default)]
pub struct Screen(Mutex<Shown>);

#[derive(Default)]
struct Shown {
    /// The letters that were streamed and have yet to come again as a message.
    streamed: VecDeque<char>,
    has_streamed: bool,
    /// A formula comes again with letters that were never streamed, such as `α` for `\alpha`.
    may_have_formulas: bool,
    mid_line: bool,
}

impl Screen {
    /// Ends the bot's turn.
    pub fn end_turn(&self) {
        let mut shown = self.0.lock();
        shown.end_line();
        *shown = Shown::default();
    }
}

impl Shown {
    fn print(&mut self, text: &str) {
        // What a model writes must not steer the terminal.
        let text = text.replace(|c: char| c.is_control() && !matches!(c, '\n' | '\t'), "");
        if text.is_empty() {
            return;
        }
        self.mid_line = !text.ends_with('\n');
        let mut out = io::stdout();
        // A reader that has gone away, such as `head`, is no fault of the chat's.
        let _ = out.write_all(text.as_bytes()).and_then(|()| out.flush());
    }

    fn end_line(&mut self) {
        if self.mid_line {
            self.print("\n");
        }
    }

    /// Whether `text` is a streamed reply that comes again, as a message, less its Markdown.
    fn repeats_stream(&mut self, text: &str) -> bool {
        let mut rest = self.streamed.iter();
        let is_as_streamed =
            |letter: &char| !self.may_have_formulas || letter.is_ascii_lowercase() || *letter >= '\u{2e80}';
        let repeats = self.has_streamed
            && letters(text).filter(is_as_streamed).all(|letter| rest.any(|&streamed| streamed == letter));
        if repeats {
            let used = self.streamed.len() - rest.len();
            self.streamed.drain(..used);
        }
        repeats
    }
}

fn letters(text: &str) -> impl Iterator<Item = char> {
    // Not digits: flattening numbers a list afresh.
    text.chars().filter(|c| c.is_alphabetic())
}

impl StreamObserver for Screen {
    fn delta(&self, _chat: &ChatId, delta: Delta<'_>) {
        let mut shown = self.0.lock();
        match delta {
            Delta::Text(text) => {
                shown.has_streamed = true;
                shown.may_have_formulas |= text.contains(['\\', '$']);
                shown.streamed.extend(letters(text));
                shown.print(text);
            }
            Delta::Restart if shown.mid_line => shown.print(" [cut off]\n"),
            Delta::Restart => {}
        }
    }
}

#[async_trait]
impl Platform for Screen {
    fn capabilities(&self) -> Capabilities {
        liao::local_capabilities()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        let mut shown = self.0.lock();
        for part in &delivery.message.parts {
            let text = match part {
                OutPart::Text(text) => text,
                OutPart::Forward(texts) => &texts.join("\n\n"),
                OutPart::Image(_) | OutPart::Sticker(_) => "[image]",
                OutPart::Voice(_) => "[voice]",
                OutPart::Video(_) => "[video]",
                OutPart::Captioned(shown) => &format!("[{}: {}]", shown.media.kind.noun(), shown.words),
                OutPart::File(file) => &format!("[file {}]", file.name),
                OutPart::At(_) => continue,
            };
            if !shown.repeats_stream(text) {
                shown.end_line();
                shown.print(text);
                shown.end_line();
            }
        }
        Ok(None)
    }
}

/// Takes a closed pipe for success, since a reader such as `head` may have had enough.
pub fn unless_unread(error: anyhow::Error) -> anyhow::Result<()> {
    let is_unread = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if is_unread { Ok(()) } else { Err(error) }
}
