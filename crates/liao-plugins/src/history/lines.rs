//! The lines of a period, from the log.

use jiff::tz::TimeZone;
use liao_core::{
    ids::Seq,
    message::{Message, Origin, clip, describe, escape_lines, safe_name, speaker_line},
    outcome::Outcome,
    pipeline::Scope,
    store::{Log, MessageQuery, StoreError},
};

use super::{passage::Passage, period::Period};

/// How many rows are in memory at a time, and how many one call reads in all.
const BATCH: usize = 500;
const MOST_ROWS: usize = 20_000;
const LINE_CHARS: usize = 1000;
const TIME_FORMAT: &str = "%H:%M";

/// How a line is headed.
#[derive(Clone, Copy)]
pub(super) enum Header {
    /// As in the prompt, with the ids that other tools take.
    Full,
    /// With only the time and the name, since in a chat's short lines the ids would be a third of the bill.
    Brief,
}

/// The newest lines of a period.
#[derive(Default)]
pub(super) struct Lines {
    /// Oldest first.
    pub(super) lines: Vec<Passage>,
    /// Whether the period has older ones, which were not read.
    pub(super) is_cut: bool,
    /// Whether some were left out because the conversation has been reset since.
    pub(super) was_reset: bool,
}

impl Lines {
    /// Reads back from the end of `period`, until its start or until the lines have `most_tokens`.
    pub(super) async fn read(
        log: &dyn Log,
        scope: &Scope,
        period: Period,
        header: Header,
        most_tokens: u64,
    ) -> Result<Self, StoreError> {
        let mut read = Self { is_cut: true, ..Self::default() };
        let mut tokens = 0;
        // Ending with what caused the run keeps the pages still while people go on talking.
        let mut before = scope.triggers.last().map(|trigger| Seq(trigger.seq.0 + 1));
        'reading: for _ in 0..MOST_ROWS / BATCH {
            let latest = MessageQuery::latest(&scope.chat, BATCH);
            let query = MessageQuery { since: Some(period.since), until: period.until, before, ..latest };
            let batch = log.messages(query).await?;
            for message in batch.iter().filter(|message| was_said(message)) {
                if is_of_an_ended_conversation(message, scope) {
                    read.was_reset = true;
                    continue;
                }
                let line = Passage::line(message, header.line(message, &scope.settings.time_zone));
                tokens += line.tokens;
                if tokens > most_tokens {
                    break 'reading;
                }
                read.lines.push(line);
            }
            if batch.len() < BATCH {
                read.is_cut = false;
                break;
            }
            before = batch.last().map(|oldest| oldest.seq);
        }
        read.lines.reverse();
        Ok(read)
    }
}

/// Whether the chat's members saw it as part of the talk.
fn was_said(message: &Message) -> bool {
    message.is_visible()
        && match message.origin {
            Origin::Person | Origin::Simulated | Origin::Event { .. } => true,
            Origin::Bot => {
                !message.is_housekeeping() && matches!(message.outcome, Outcome::Sent | Outcome::SendUnconfirmed)
            }
            Origin::Wakeup { .. } | Origin::Summary { .. } => false,
        }
}

/// A reset is how people rid the bot of what it was told, so the next summary must not bring that back. What members
/// said to each other is still the group's past.
fn is_of_an_ended_conversation(message: &Message, scope: &Scope) -> bool {
    scope.reset_at.is_some_and(|reset| message.seq < reset) && (message.addressed || message.origin == Origin::Bot)
}

impl Header {
    fn line(self, message: &Message, zone: &TimeZone) -> String {
        match self {
            Self::Full => speaker_line(message, TIME_FORMAT, zone, LINE_CHARS),
            Self::Brief => {
                let time = zone.to_datetime(message.at).strftime(TIME_FORMAT);
                let name = safe_name(&message.sender.name);
                let role = if message.origin == Origin::Bot { "|bot" } else { "" };
                format!("[{time}|{name}{role}] {}", escape_lines(&clip(&describe(&message.segments), LINE_CHARS)))
            }
        }
    }
}
