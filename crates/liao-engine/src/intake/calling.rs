//! Knows a group message that is meant for the bot although it has no @ of it.

use std::{borrow::Cow, time::Duration};

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatKey, UserId},
    message::{Message, Segment},
    settings::Settings,
};

use super::vocative::{Call, call_of};

/// How long someone who has only called the bot may take to say what they want.
const BARE_CALL_LASTS: Duration = Duration::from_secs(60);
/// In a wall of text a name is only mentioned.
const LONGEST_CALL_BYTES: usize = 6000;

/// Whether a message calls the bot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Called {
    Yes,
    /// Only a judge can tell.
    Maybe,
    No,
}

/// When each person made a call that said nothing, the oldest first.
#[derive(Default)]
pub struct Calls(LinkedHashMap<(ChatKey, UserId), Timestamp>);

impl Calls {
    /// Whether a group message is addressed. It must see each one once, in order.
    pub fn hear(&mut self, message: &Message, settings: &Settings) -> Called {
        let follows_bare_call = self.take_bare_call(message);
        let call = match message.addressed {
            true if message.segments.iter().all(says_nothing) => Call::Bare,
            true => Call::WithWords,
            false => call_in_text(message, settings),
        };
        if call == Call::Bare {
            self.0.insert((message.chat.key.clone(), message.sender.id.clone()), message.at);
        }
        match call {
            Call::Bare | Call::WithWords => Called::Yes,
            _ if follows_bare_call && !message.names_another() => Called::Yes,
            Call::Maybe => Called::Maybe,
            Call::None => Called::No,
        }
    }

    fn take_bare_call(&mut self, message: &Message) -> bool {
        let lasts = |called: Timestamp| message.at < called + BARE_CALL_LASTS;
        while self.0.front().is_some_and(|(_, &called)| !lasts(called)) {
            self.0.pop_front();
        }
        !self.0.is_empty() && self.0.remove(&(message.chat.key.clone(), message.sender.id.clone())).is_some_and(lasts)
    }
}

fn call_in_text(message: &Message, settings: &Settings) -> Call {
    let text = message.typed_text().to_lowercase();
    let prefixes = &settings.for_chat(&message.chat.key).wake_prefixes;
    let by_prefix = prefixes.iter().any(|prefix| has_prefix(message, &text, &lower_case(prefix)));
    let may_call_name = text.len() <= LONGEST_CALL_BYTES && !message.names_another();
    // Whatever the persona is called, an @ that was copied has the name of the account.
    let account_name = settings.bot.name.as_str();
    let is_pasted = text.split(['@', '＠']).skip(1).any(|after| after.starts_with(&*lower_case(account_name)));
    let names =
        settings.names_in(&message.chat.key).all().chain(is_pasted.then_some(account_name)).filter(|_| may_call_name);
    let by_name = names.map(|name| call_of(&text, &lower_case(name)));
    by_name.fold(if by_prefix { Call::WithWords } else { Call::None }, Call::max)
}

/// A Chinese keyboard types `！` for `!`. A line of nothing but marks, such as `！！！`, is an outcry and no call.
fn has_prefix(message: &Message, text: &str, prefix: &str) -> bool {
    let starts = text.chars().map(narrow).take(prefix.chars().count()).eq(prefix.chars().map(narrow));
    starts && (text.contains(char::is_alphanumeric) || message.attachments().next().is_some())
}

/// The ASCII character for its full-width form.
fn narrow(c: char) -> char {
    const OFFSET: u32 = '！' as u32 - '!' as u32;
    if ('！'..='～').contains(&c) { char::from((u32::from(c) - OFFSET) as u8) } else { c }
}

/// Most names have no capitals, and every overheard line comes here.
fn lower_case(name: &str) -> Cow<'_, str> {
    if name.chars().any(char::is_uppercase) { name.to_lowercase().into() } else { name.into() }
}

fn says_nothing(segment: &Segment) -> bool {
    match segment {
        Segment::Text { text } => text.trim().is_empty(),
        segment => matches!(segment, Segment::At { .. }),
    }
}
