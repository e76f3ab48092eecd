//! Which chats and messages a run may touch: its own chat's, and with an admin in private, any.

use std::sync::Arc;

use anyhow::{Context, bail, ensure};
use liao_core::{
    Bot, ChatId, ChatKey, Denied, Excerpt, GroupId, MessageId, Platform, PlatformError, Scope, Sources, ToolOutput,
    UserId,
};
use schemars::JsonSchema;
use serde::Deserialize;

/// Whether the run may do what people in QQ see. A sub-agent reports to its chat's model instead.
pub fn may_act(scope: &Scope) -> bool {
    !scope.chat.account.is_local() && scope.agent.is_none()
}

/// `chat` is none if it is not known.
pub fn check_reach(scope: &Scope, chat: Option<ChatKey>) -> Result<(), Denied> {
    if chat == Some(scope.chat.key) || scope.is_admin_in_private() {
        return Ok(());
    }
    Err(Denied("only an admin in a private chat can reach another chat".into()))
}

/// An optional id. Models often write 0 for one that they mean to leave out.
pub fn given<Id: Default + PartialEq>(id: Option<Id>) -> Option<Id> {
    id.filter(|id| *id != Id::default())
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
    chat_id: Option<UserId>,
    to_group: Option<bool>,
}

impl Destination {
    /// The chat, if the run may reach it. A group and a person can have the same number, so that is never guessed.
    pub fn resolve(&self, scope: &Scope) -> anyhow::Result<ChatId> {
        let (here, own_number) = match scope.chat.key {
            key @ ChatKey::Group(group) => (key, group.0),
            key @ ChatKey::Private(user) => (key, user.0),
        };
        let key = match (given(self.chat_id), self.to_group) {
            (Some(id), Some(true)) => Some(ChatKey::Group(GroupId(id.0))),
            (Some(id), Some(false)) => Some(ChatKey::Private(id)),
            (Some(id), None) => (id.0 == own_number).then_some(here),
            (None, Some(to_group)) if to_group != here.is_group() => bail!("omit to_group for this chat"),
            (None, _) => Some(here),
        };
        check_reach(scope, key)?;
        Ok(ChatId { key: key.context("another chat needs to_group")?, ..scope.chat })
    }
}

pub fn missing(id: MessageId) -> String {
    format!("there is no message #{id}")
}

/// A message, and its chat unless the gateway does not name that.
pub struct Found {
    pub chat: Option<ChatKey>,
    pub message: Excerpt,
    pub sources: Sources,
}

#[derive(Clone)]
pub struct Reach(pub Arc<dyn Bot>);

impl Reach {
    pub fn platform(&self, scope: &Scope) -> Result<Arc<dyn Platform>, PlatformError> {
        self.0.platform(scope.chat.account).ok_or(PlatformError::NotConnected)
    }

    /// A message from the log of `chat`. A hidden one is an error, so that nobody goes on to ask the gateway for it.
    pub async fn logged(&self, chat: ChatId, id: MessageId) -> anyhow::Result<Option<Found>> {
        let Some(logged) = self.0.archive().message(chat, id).await? else { return Ok(None) };
        ensure!(logged.is_visible(), missing(id));
        let message = Excerpt { sender: logged.sender, segments: logged.segments };
        Ok(Some(Found { chat: Some(chat.key), message, sources: Sources::messages([logged.seq]) }))
    }

    /// Like [`find`](Self::find), for its words. The gateway still has what was erased or taken back.
    pub async fn read(&self, scope: &Scope, id: MessageId) -> anyhow::Result<Found> {
        if let Some(found) = self.logged(scope.chat, id).await? {
            return Ok(found);
        }
        ensure!(scope.is_admin_in_private(), missing(id));
        let found = self.find(scope, scope.chat, id).await?;
        let chat = ChatId { key: found.chat.with_context(|| missing(id))?, ..scope.chat };
        let is_logged = self.logged(chat, id).await?.is_some();
        ensure!(is_logged || !self.0.archive().was_erased(chat, id, found.message.sender.id).await?, missing(id));
        Ok(found)
    }

    /// A message that the run may see: from the log of `likely`, else from the gateway, whose ids span all chats.
    pub async fn find(&self, scope: &Scope, likely: ChatId, id: MessageId) -> anyhow::Result<Found> {
        let found = match self.logged(likely, id).await? {
            Some(found) => found,
            None => match self.platform(scope)?.message(id).await {
                Ok((chat, message)) => Found { chat, sources: Sources::people([message.sender.id]), message },
                Err(PlatformError::Refused(_)) => bail!(missing(id)),
                Err(error) => return Err(error.into()),
            },
        };
        check_reach(scope, found.chat)?;
        Ok(found)
    }
}
