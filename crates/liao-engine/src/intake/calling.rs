//! Knows a group message that is meant for the bot although it has no @ of it.

use std::time::Duration;

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatKey, UserId},
    message::{Message, Segment},
    settings::{Names, Settings},
};

use super::vocative::{Call, call_of};

/// How long someone who has only called the bot may take to say what they want.
const BARE_CALL_LASTS: Duration = Duration::from_secs(60);
/// In a wall of text a name is only mentioned.
const LONGEST_CALL_BYTES: usize = 6000;

/// When each person made a call that said nothing, the oldest first.
#[derive(Default)]
pub struct Calls(LinkedHashMap<(ChatKey, UserId), Timestamp>);

impl Calls {
    /// Whether a group message is addressed. It must see each one once, in order.
    pub fn is_addressed(&mut self, message: &Message, settings: &Settings) -> bool {
        let text = message.typed_text().to_lowercase();
        let is_for_another = message.segments.iter().any(|segment| is_aimed_at_another(segment, message));
        let follows_bare_call = self.take_bare_call(message);
        let call = match message.addressed {
            true if text.is_empty() && message.segments.iter().all(says_nothing) => Call::Bare,
            true => Call::WithWords,
            false if is_for_another || text.len() > LONGEST_CALL_BYTES => Call::None,
            false => call_by_name(&text, settings.names_in(&message.chat.key)),
        };
        if call == Call::Bare {
            self.0.insert((message.chat.key.clone(), message.sender.id.clone()), message.at);
        }
        let prefixes = &settings.for_chat(&message.chat.key).wake_prefixes;
        call != Call::None
            || (follows_bare_call && !is_for_another)
            || prefixes.iter().any(|prefix| text.starts_with(&prefix.to_lowercase()))
    }

    fn take_bare_call(&mut self, message: &Message) -> bool {
        let lasts = |called: Timestamp| message.at < called + BARE_CALL_LASTS;
        while self.0.front().is_some_and(|(_, &called)| !lasts(called)) {
            self.0.pop_front();
        }
        !self.0.is_empty() && self.0.remove(&(message.chat.key.clone(), message.sender.id.clone())).is_some_and(lasts)
    }
}

fn call_by_name(text: &str, names: Names<'_>) -> Call {
    names.all().map(|name| call_of(text, &name.to_lowercase())).max().unwrap_or(Call::None)
}

fn is_aimed_at_another(segment: &Segment, message: &Message) -> bool {
    segment.aimed_at().is_some_and(|person| !message.chat.account.is(person))
}

fn says_nothing(segment: &Segment) -> bool {
    matches!(segment, Segment::At { .. } | Segment::Text { .. })
}
