//! Finds and runs the command in a message.

use std::{sync::Arc, time::Duration};

use liao_core::{
    ChatId, Command, CommandSpec, Components, Message, OutboxItem, Outcome, Outgoing, Registered, Segment, Seq,
    Settings, Sources,
};

use crate::{account::Account, contain::contained, throttle::limited_person};

const DEADLINE: Duration = Duration::from_secs(15);

pub struct Invocation<'a> {
    command: &'a Registered<(CommandSpec, Arc<dyn Command>)>,
    args: String,
}

/// Only a registered name makes a command; any other text that starts with a slash is ordinary talk.
pub fn parse<'a>(message: &Message, components: &'a Components) -> Option<Invocation<'a>> {
    let first = message.segments.iter().find(|segment| match segment {
        Segment::Text { text } => !text.trim().is_empty(),
        // `@another_bot /help` is not ours. QQ puts an @ of its author before a reply, though.
        Segment::At { user, .. } => *user != message.chat.account && message.quote().is_none(),
        _ => false,
    });
    if !matches!(first, Some(Segment::Text { text }) if text.trim_start().starts_with(['/', '／'])) {
        return None;
    }
    let text = message.typed_text();
    let line = text.strip_prefix(['/', '／'])?;
    let (name, args) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let command = components.commands.iter().find(|command| command.item.0.name.eq_ignore_ascii_case(name))?;
    Some(Invocation { command, args: args.trim().to_owned() })
}

impl Account {
    /// The message's outcome, and the reply.
    pub(super) async fn run_command(
        &self,
        message: &Message,
        Invocation { command, args }: Invocation<'_>,
        settings: &Settings,
    ) -> (Outcome, Option<OutboxItem>) {
        let (signature, (spec, command)) = (&command.signature, &command.item);
        if self.too_old(message, settings) {
            return (Outcome::Expired, None);
        }
        let language = settings.bot.language;
        let quoting = |text: String| Outgoing::text(text).replying_to(message.id_to_quote());
        if let Some(person) = limited_person(message, settings)
            && let Err(limit) = self.throttle.count_command(person, &settings.limits)
        {
            let notice = self.throttle.is_news(message.chat.key, limit).then(|| quoting(limit.notice(language).into()));
            let notice = notice.map(|notice| self.runtime.notice_item(message.chat, notice));
            return (Outcome::RateLimited { setting: limit.setting().into() }, notice);
        }
        let reply = if spec.allows(message, settings) {
            self.intake.commanding.lock().insert(message.chat, message.seq);
            let result = contained(DEADLINE, command.run(message, &args)).await;
            self.intake.commanding.lock().remove(&message.chat);
            result.unwrap_or_else(|error| {
                tracing::error!(chat = %message.chat, "{signature} failed: {error:#}");
                Some(language.pick("命令没有执行成功。", "The command failed.").into())
            })
        } else {
            Some(settings.refusal("你没有权限使用这个命令。", "You may not use this command."))
        };
        let housekeeping = command.is_housekeeping();
        let sources = match housekeeping {
            true => Sources { reply_to: Some(message.seq), ..Sources::default() },
            false => Sources::messages([message.seq]),
        };
        let item = |text| OutboxItem { housekeeping, sources, ..self.runtime.plain_item(message.chat, quoting(text)) };
        (Outcome::Consumed { by: signature.to_string() }, reply.map(item))
    }

    /// The position at which an order given now takes effect. That of a command is the command's own, since the message
    /// after `/reset` may be in the log before the command runs.
    pub fn order_position(&self, chat: ChatId) -> Seq {
        self.intake.commanding.lock().get(&chat).copied().unwrap_or_else(|| self.runtime.next_seq())
    }
}
