//! Tells whom each line is for, as the intake does, from the lines before it alone.

use liao_core::{
    message::{Message, Segment},
    settings::Settings,
};
use serde::Serialize;

use crate::{
    follow_ups::{RecentLines, Route},
    intake::{Called, Calls},
};

/// What is done with a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Handling {
    /// It addresses the bot, and is answered.
    Addressed,
    /// It is most likely a follow-up, and is answered.
    Answer,
    /// The judge is asked whether it is a follow-up.
    Judge,
    /// It goes to a companion's gate with the other talk.
    Gate,
    /// An assistant only overhears it.
    Overhear,
}

/// What is made of a person's line.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Heard {
    /// The chance that it is meant for the bot.
    pub for_bot: f64,
    /// The chance that the judge's part goes by. It is higher where a name or a cue sent the line there.
    pub(super) assumed: f64,
    /// What is done with it.
    pub handling: Handling,
}

/// Follows one group.
#[derive(Default)]
pub struct Listener {
    calls: Calls,
    lines: RecentLines,
}

impl Listener {
    /// Takes in the next line, and decides anew whether it is addressed. Nothing is made of the bot's own.
    pub fn hear(&mut self, message: &mut Message, settings: &Settings) -> Option<Heard> {
        if !message.is_from_person() {
            self.lines.add_logged(message);
            return None;
        }
        let options = settings.for_chat(&message.chat.key);
        message.addressed = is_aimed_at_bot(message);
        let called = self.calls.hear(message, settings);
        message.addressed = called == Called::Yes;
        let for_bot = self.lines.chance(message);
        let route = self.lines.hear(message, options).or_judge_if(called == Called::Maybe);
        let assumed = if let Route::Judge { for_bot } = route { for_bot } else { for_bot };
        let handling = match route {
            _ if message.addressed => Handling::Addressed,
            Route::Answer => Handling::Answer,
            Route::Judge { .. } => Handling::Judge,
            Route::OtherTalk if options.policies().gate_wakes => Handling::Gate,
            Route::OtherTalk => Handling::Overhear,
        };
        Some(Heard { for_bot, assumed, handling })
    }
}

fn is_aimed_at_bot(message: &Message) -> bool {
    let quoted = message.quote().and_then(|quote| quote.original.as_ref()).map(|quoted| &quoted.sender.id);
    let mut aimed_at = message.segments.iter().filter_map(Segment::aimed_at).chain(quoted);
    aimed_at.any(|person| message.chat.account.is(person))
}
