//! Which chats and messages a run may touch: its own chat's, and with an admin in private, any.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail, ensure};
use liao_core::{
    bot::Bot,
    catalogue::Language,
    erasure::Sources,
    ids::{ChatId, ChatKey, GroupId, MessageId, Realm, ShortId, UserId},
    message::{Excerpt, Outgoing},
    outcome::Outcome,
    pipeline::Scope,
    platform::{Platform, PlatformError},
    tool::{Denied, ToolOutput},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::parse;

pub fn is_in_qq(scope: &Scope) -> bool {
    scope.chat.account.realm() == Realm::ONEBOT && !scope.chat.account.is_local()
}

/// Whether the run may do what people in QQ see. A sub-agent reports to its chat's model instead.
pub fn may_act(scope: &Scope) -> bool {
    is_in_qq(scope) && scope.agent.is_none()
}

/// `chat` is none if it is not known.
pub fn check_access(scope: &Scope, chat: Option<&ChatKey>) -> Result<(), Denied> {
    if chat == Some(&scope.chat.key) || scope.is_admin_in_private() {
        return Ok(());
    }
    Err(Denied("only an admin in a private chat can reach another chat".into()))
}

/// A chat of the run's account.
pub fn chat_of(scope: &Scope, key: ChatKey) -> ChatId {
    ChatId { account: scope.chat.account.clone(), key }
}

/// An optional number. Models often write 0 for one that they mean to leave out.
pub fn given(id: Option<ShortId>) -> Option<i64> {
    id.map(|id| id.0).filter(|&number| number != 0)
}

/// The result of an action. One that may have happened is no error, or the model would repeat it.
pub fn done(result: Result<(), PlatformError>) -> anyhow::Result<ToolOutput> {
    match result {
        Ok(()) => Ok(ToolOutput::default()),
        Err(PlatformError::Unconfirmed(_)) => Ok(ToolOutput::new("QQ did not confirm it. Do not repeat it.")),
        Err(error) => Err(error.into()),
    }
}

/// The arguments that name a chat.
#[derive(Deserialize, JsonSchema)]
pub struct Destination {
    /// Omit for this chat
    chat_id: Option<ShortId>,
    to_group: Option<bool>,
}

impl Destination {
    /// The chat, if the run may reach it. A group and a person can have the same number, so that is never guessed.
    pub fn resolve(&self, scope: &Scope) -> anyhow::Result<ChatId> {
        let here = &scope.chat.key;
        let numbered = |number, is_group| match is_group {
            true => ChatKey::Group(GroupId::onebot(number)),
            false => ChatKey::Private(UserId::onebot(number)),
        };
        let key = match (given(self.chat_id), self.to_group) {
            (Some(number), Some(to_group)) => Some(numbered(number, to_group)),
            (Some(number), None) => Some(numbered(number, here.is_group())).filter(|key| key == here),
            (None, Some(to_group)) if to_group != here.is_group() => bail!("omit to_group for this chat"),
            (None, _) => Some(here.clone()),
        };
        check_access(scope, key.as_ref())?;
        Ok(chat_of(scope, key.context("another chat needs to_group")?))
    }
}

fn missing(id: &MessageId) -> String {
    format!("there is no message #{id}")
}

/// A message, and its chat unless the gateway does not name that.
pub struct Found {
    pub chat: Option<ChatKey>,
    pub message: Excerpt,
    pub sources: Sources,
}

#[derive(Clone)]
pub struct ChatAccess {
    pub bot: Arc<Bot>,
}

impl ChatAccess {
    pub fn platform(&self, scope: &Scope) -> Result<Arc<dyn Platform>, PlatformError> {
        self.bot.accounts.platform(&scope.chat.account).ok_or(PlatformError::NotConnected)
    }

    /// Queues a message, and says what became of it. `wait` must end before the tool's deadline, after which a model
    /// would send the message again.
    pub async fn send(&self, chat: &ChatId, message: Outgoing, wait: Duration) -> anyhow::Result<ToolOutput> {
        let receipt = self.bot.outbox.send(chat, message).await?;
        match tokio::time::timeout(wait, receipt).await {
            Ok(Outcome::Sent) => done(Ok(())),
            Ok(Outcome::SendUnconfirmed) => done(Err(PlatformError::Unconfirmed(String::new()))),
            Ok(Outcome::Sending) | Err(_) => Ok(ToolOutput::new("Queued. Do not repeat it.")),
            Ok(outcome) => bail!(outcome.detail(Language::En).unwrap_or_else(|| outcome.summary(Language::En).into())),
        }
    }

    /// A message from the log of `chat`. A hidden one is an error, so that nobody goes on to ask the gateway for it.
    async fn logged(&self, chat: &ChatId, id: &MessageId) -> anyhow::Result<Option<Found>> {
        let Some(logged) = self.bot.log.message(chat, id).await? else { return Ok(None) };
        ensure!(logged.is_visible(), missing(id));
        let message = Excerpt { sender: logged.sender, segments: logged.segments };
        Ok(Some(Found { chat: Some(chat.key.clone()), message, sources: Sources::messages([logged.seq]) }))
    }

    /// A message of any chat, from the gateway.
    async fn fetch(&self, scope: &Scope, id: &MessageId) -> anyhow::Result<Found> {
        let data = match self.platform(scope)?.call("get_msg", json!({"message_id": id})).await {
            Err(PlatformError::Refused(_)) => bail!(missing(id)),
            reply => reply?,
        };
        let message = parse::read_excerpt(&data, &self.bot.registry.snapshot()).with_context(|| missing(id))?;
        let sources = Sources::people([message.sender.id.clone()]);
        Ok(Found { chat: parse::chat_key(&scope.chat.account, &data), message, sources })
    }

    /// Like [`find`](Self::find), for its words. The gateway still has what was erased or taken back.
    pub async fn read(&self, scope: &Scope, id: &MessageId) -> anyhow::Result<Found> {
        if let Some(found) = self.logged(&scope.chat, id).await? {
            return Ok(found);
        }
        ensure!(scope.is_admin_in_private(), missing(id));
        let found = self.fetch(scope, id).await?;
        let chat = chat_of(scope, found.chat.clone().with_context(|| missing(id))?);
        let is_logged = self.logged(&chat, id).await?.is_some();
        ensure!(is_logged || !self.bot.log.was_erased(&chat, id, &found.message.sender.id).await?, missing(id));
        Ok(found)
    }

    /// A message that the run may see: from the log of `likely`, else from the gateway, whose ids span all chats.
    pub async fn find(&self, scope: &Scope, likely: &ChatId, id: &MessageId) -> anyhow::Result<Found> {
        let found = match self.logged(likely, id).await? {
            Some(found) => found,
            None => self.fetch(scope, id).await?,
        };
        check_access(scope, found.chat.as_ref())?;
        Ok(found)
    }
}
