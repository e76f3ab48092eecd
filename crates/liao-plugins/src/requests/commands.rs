//! `/requests`, `/accept` and `/reject`.

use std::sync::Arc;

use liao_core::{
    async_trait,
    bot::Bot,
    catalogue::Localize,
    message::{Message, Outgoing},
    permissions::Level,
    plugin::{Command, CommandSpec},
};

use super::{
    decisions::{Decided, Decisions},
    waiting::Request,
};
use crate::catalogue::{BuiltInCommand, RequestLine};

const MOST_LISTED: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    List,
    Accept,
    Reject,
}

pub(super) struct RequestCommand {
    pub purpose: Purpose,
    pub decisions: Arc<Decisions>,
    pub bot: Arc<Bot>,
}

#[async_trait]
impl Command for RequestCommand {
    fn spec(&self) -> CommandSpec {
        let command = match self.purpose {
            Purpose::List => BuiltInCommand::Requests,
            Purpose::Accept => BuiltInCommand::Accept,
            Purpose::Reject => BuiltInCommand::Reject,
        };
        command.spec(Level::Admin)
    }

    fn is_housekeeping(&self) -> bool {
        true
    }

    async fn run(&self, message: &Message, args: &str) -> anyhow::Result<Option<String>> {
        let language = self.bot.settings().bot.language;
        if message.chat.key.is_group() {
            return Ok(Some(RequestLine::OnlyInPrivate.localize(language)));
        }
        let all = self.decisions.waiting.list().await?;
        let named = args.trim_matches(['[', ']']).to_lowercase();
        let is_listing = self.purpose == Purpose::List;
        let id = match &all[..] {
            _ if !is_listing && !named.is_empty() => named,
            [] => return Ok(Some(RequestLine::NoneWaiting.localize(language))),
            [only] if !is_listing => only.id.clone(),
            _ => return self.list(message, &all).await.map(|()| None),
        };
        let accept = self.purpose == Purpose::Accept;
        let decided = self.decisions.decide(&id, accept, &message.sender.id.to_string()).await?;
        let line = match &decided {
            Decided::Done if accept => RequestLine::Accepted(&id),
            Decided::Done => RequestLine::Rejected(&id),
            Decided::NotFound => RequestLine::NotFound,
            Decided::Failed(error) => RequestLine::Failed(error),
        };
        Ok(Some(line.localize(language)))
    }
}

impl RequestCommand {
    /// The list goes out as a notification, so that it is erased with the people in it.
    async fn list(&self, message: &Message, all: &[Request]) -> anyhow::Result<()> {
        let settings = self.bot.settings();
        let (unlisted, listed) = all.split_at(all.len().saturating_sub(MOST_LISTED));
        let mut lines: Vec<_> = listed.iter().map(|request| request.describe(&settings)).collect();
        let more = (!unlisted.is_empty()).then_some(RequestLine::More(unlisted.len()));
        lines.extend(more.iter().chain([&RequestLine::HowToChoose]).map(|line| line.localize(settings.bot.language)));
        let about = listed.iter().map(|request| request.person.clone()).collect();
        Ok(self.bot.outbox.notify(&message.chat, Outgoing::text(lines.join("\n")), about).await?)
    }
}
