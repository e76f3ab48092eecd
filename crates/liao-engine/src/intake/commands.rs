//! Finds and runs the command in a message.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    bot::Clock,
    catalogue::{ChatLine, Localize},
    erasure::Sources,
    ids::{ChatId, Seq},
    message::{Message, Outgoing, Segment},
    outcome::{ConsumedBy, Outcome},
    plugin::{Command, CommandSpec, Components, Registered},
    settings::Settings,
    store::OutboxItem,
};
use parking_lot::Mutex;

use crate::{
    limits::{Throttle, is_too_old, limited_person},
    outbox,
    services::contain::contained,
};

const SLASHES: [char; 2] = ['/', '／'];
const DEADLINE: Duration = Duration::from_secs(15);

pub struct Invocation<'a> {
    command: &'a Registered<(CommandSpec, Arc<dyn Command>)>,
    args: String,
}

impl Invocation<'_> {
    pub fn name(&self) -> &str {
        &self.command.item.0.name
    }
}

/// Only a registered name makes a command; any other text that starts with a slash is ordinary talk.
pub fn parse<'a>(message: &Message, components: &'a Components, settings: &Settings) -> Option<Invocation<'a>> {
    let first = message.segments.iter().find(|segment| match segment {
        Segment::Text { text } => !text.trim().is_empty(),
        // `@another_bot /help` is not ours. Some apps put an @ of its author before a reply, though.
        Segment::At { user, .. } => !message.chat.account.is(user) && message.quote().is_none(),
        _ => false,
    });
    let Some(Segment::Text { text }) = first else { return None };
    after_slash(text, message, settings)?;
    let text = message.typed_text();
    let line = after_slash(&text, message, settings)?;
    let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let command = components.commands.iter().find(|command| command.item.0.name.eq_ignore_ascii_case(name))?;
    Some(Invocation { command, args: args.trim().to_owned() })
}

/// What follows the slash that opens a text. The bot's name or a pasted @ of it may stand before that.
fn after_slash<'a>(text: &'a str, message: &Message, settings: &Settings) -> Option<&'a str> {
    let text = text.trim_start();
    text.strip_prefix(SLASHES).or_else(|| {
        let (call, line) = text.split_once(SLASHES)?;
        let called = call.trim_start_matches(['@', '＠']).trim_end_matches([' ', '\u{a0}', '\u{3000}', ',', '，']);
        let mut names = settings.names_in(&message.chat.key).all().chain([settings.bot.name.as_str()]);
        names.any(|name| name.eq_ignore_ascii_case(called)).then_some(line)
    })
}

pub struct Commands {
    clock: Clock,
    throttle: Arc<Throttle>,
    /// The message whose command is running, by chat.
    running: Mutex<HashMap<ChatId, Seq>>,
}

impl Commands {
    pub fn new(clock: Clock, throttle: Arc<Throttle>) -> Self {
        Self { clock, throttle, running: Mutex::default() }
    }

    pub fn running_in(&self, chat: &ChatId) -> Option<Seq> {
        self.running.lock().get(chat).copied()
    }

    /// The message's outcome, and the reply.
    pub async fn run(
        &self,
        message: &Message,
        invocation: Invocation<'_>,
        settings: &Settings,
    ) -> (Outcome, Option<OutboxItem>) {
        let Registered { signature, item: (spec, command) } = invocation.command;
        if is_too_old(message, &settings.limits, self.clock) {
            return (Outcome::Expired, None);
        }
        let language = settings.bot.language;
        let quoting = |text: String| Outgoing::text(text).replying_to(message.id_to_quote());
        if let Some(person) = limited_person(message, settings)
            && let Err(limit) = self.throttle.count_command(&person, &settings.limits)
        {
            let is_news = self.throttle.is_news(&message.chat.key, &limit);
            let notice = is_news.then(|| outbox::notice(message, quoting(limit.notice().localize(language))));
            return (Outcome::RateLimited { setting: limit.setting().into() }, notice);
        }
        let reply = if spec.allows(message, settings) {
            self.running.lock().insert(message.chat.clone(), message.seq);
            let result = contained(DEADLINE, command.run(message, &invocation.args)).await;
            self.running.lock().remove(&message.chat);
            result.unwrap_or_else(|error| {
                tracing::error!(chat = %message.chat, "{signature} failed: {error:#}");
                Some(ChatLine::CommandFailed.localize(language))
            })
        } else {
            Some(settings.refusal(&ChatLine::CommandNotPermitted))
        };
        let housekeeping = command.is_housekeeping();
        let sources = match housekeeping {
            true => Sources { reply_to: Some(message.seq), ..Sources::default() },
            false => Sources::messages([message.seq]),
        };
        let item = |text| OutboxItem { housekeeping, sources, ..outbox::reply(message, quoting(text)) };
        (Outcome::Consumed { by: ConsumedBy::Command(signature.to_string()) }, reply.map(item))
    }
}
