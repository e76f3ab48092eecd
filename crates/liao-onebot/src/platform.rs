//! The [`Platform`] port, over what NapCat, LLBot and Lagrange each understand.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    Attachment, ChatId, ChatKey, Components, Download, Excerpt, GroupId, Incoming, MessageId, Mute, OutPart, Outgoing,
    Platform, PlatformError, PlatformEvent, Role, Sender, Timestamp, UserId,
};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};

use crate::{
    Hub,
    link::Link,
    parse::{self, number},
};

const NAME_DEADLINE: Duration = Duration::from_secs(2);

/// One account's connection.
pub(crate) struct Gateway {
    pub(crate) hub: Arc<Hub>,
    pub(crate) account: UserId,
    link: Link,
    is_lagrange: OnceCell<bool>,
    /// Bounds how many pictures and files are held in base64, however slowly the gateway reads.
    pub(crate) bulk: Semaphore,
}

impl Gateway {
    pub(crate) fn new(hub: Arc<Hub>, account: UserId, link: Link) -> Self {
        Self { hub, account, link, is_lagrange: OnceCell::new(), bulk: Semaphore::new(2) }
    }

    pub(crate) fn parsers(&self) -> Arc<Components> {
        self.hub.bot.registry().snapshot()
    }

    /// Performs the action for a group or the one for a private chat. The latter never names a group: NapCat would
    /// post there if it could not find the person.
    pub(crate) async fn call_in(
        &self,
        chat: ChatKey,
        actions: [&str; 2],
        mut params: Value,
    ) -> Result<Value, PlatformError> {
        let (action, key, id) = match chat {
            ChatKey::Group(group) => (actions[0], "group_id", group.0),
            ChatKey::Private(user) => (actions[1], "user_id", user.0),
        };
        params[key] = id.into();
        self.call(action, params).await
    }

    /// Asked only where it matters, so that nothing else waits for it.
    pub(crate) async fn is_lagrange(&self) -> bool {
        let ask = async || {
            let version = self.call("get_version_info", json!({})).await?;
            Ok::<_, PlatformError>(version["app_name"].as_str().is_some_and(|name| name.contains("Lagrange")))
        };
        self.is_lagrange.get_or_try_init(ask).await.is_ok_and(|is| *is)
    }

    async fn send_as_is(
        &self,
        chat: ChatKey,
        reply_to: Option<MessageId>,
        parts: &[OutPart],
    ) -> Result<Value, PlatformError> {
        if let [OutPart::Forward(texts)] = parts {
            let actions = ["send_group_forward_msg", "send_private_forward_msg"];
            return self.call_in(chat, actions, json!({"messages": self.nodes(texts)})).await;
        }
        let has_pictures = parts.iter().any(|part| matches!(part, OutPart::Image(_) | OutPart::Sticker(_)));
        let _room = if has_pictures { self.bulk.acquire().await.ok() } else { None };
        let params = Value::from_iter([("message", self.segments(chat, reply_to, parts).await?)]);
        self.call_in(chat, ["send_group_msg", "send_private_msg"], params).await
    }

    /// Lagrange refuses a whole message for a quote that it has forgotten; the others leave the quote out.
    async fn refused_for_quote(&self, quoted: MessageId) -> bool {
        self.is_lagrange().await && matches!(self.message(quoted).await, Err(PlatformError::Refused(_)))
    }

    /// A mute of everyone spares the group's admins, and its notice does not say whether the bot is one.
    pub(crate) async fn lift_mute_if_spared(self: Arc<Self>, chat: ChatId) {
        if let ChatKey::Group(group) = chat.key
            && let Ok(own) = self.member_info(group, self.account, true).await
            && parse::sender(self.account, &own).role != Role::Member
        {
            self.hub.inbox.receive(PlatformEvent::Muted { chat, mute: Mute::Everyone(false) });
        }
    }

    /// A poke names nobody. It is handed over with the poker's name, or without if the gateway is slow to tell.
    pub(crate) async fn hand_over_named(self: Arc<Self>, mut poke: Incoming) {
        let actions = ["get_group_member_info", "get_stranger_info"];
        let lookup = self.call_in(poke.chat.key, actions, json!({"user_id": poke.sender.id, "no_cache": false}));
        if let Ok(Ok(details)) = tokio::time::timeout(NAME_DEADLINE, lookup).await {
            poke.sender = parse::sender(poke.sender.id, &details);
        }
        self.hub.inbox.receive(PlatformEvent::Message(poke));
    }

    async fn member_info(&self, group: GroupId, user: UserId, fresh: bool) -> Result<Value, PlatformError> {
        self.call("get_group_member_info", json!({"group_id": group, "user_id": user, "no_cache": fresh})).await
    }
}

pub(crate) fn lacking(what: &str) -> PlatformError {
    PlatformError::Refused(format!("its reply holds no {what}"))
}

#[async_trait]
impl Platform for Gateway {
    async fn send(&self, chat: ChatKey, message: &Outgoing) -> Result<Option<MessageId>, PlatformError> {
        let mut result = self.send_as_is(chat, message.reply_to, &message.parts).await;
        if let (Err(PlatformError::Refused(_)), Some(quoted)) = (&result, message.reply_to)
            && self.refused_for_quote(quoted).await
        {
            result = self.send_as_is(chat, None, &message.parts).await;
        }
        Ok(parse::message_id(&result?["message_id"]))
    }

    async fn message(&self, id: MessageId) -> Result<(Option<ChatKey>, Excerpt), PlatformError> {
        let data = self.call("get_msg", json!({"message_id": id})).await?;
        let excerpt = parse::read_excerpt(&data, &self.parsers()).ok_or_else(|| lacking("message"))?;
        Ok((parse::chat_key(self.account, &data), excerpt))
    }

    async fn forward(&self, id: &str) -> Result<Vec<Excerpt>, PlatformError> {
        let data = self.call("get_forward_msg", json!({"id": id})).await?;
        let messages = data["messages"].as_array().or(data["message"].as_array()).ok_or_else(|| lacking("messages"))?;
        Ok(parse::read_forward(messages, &self.parsers()))
    }

    async fn member(&self, group: GroupId, user: UserId) -> Result<Sender, PlatformError> {
        Ok(parse::sender(user, &self.member_info(group, user, false).await?))
    }

    async fn delete(&self, id: MessageId) -> Result<(), PlatformError> {
        self.call("delete_msg", json!({"message_id": id})).await.map(drop)
    }

    async fn poke(&self, chat: ChatKey, user: UserId) -> Result<(), PlatformError> {
        self.call_in(chat, ["group_poke", "friend_poke"], json!({"user_id": user})).await.map(drop)
    }

    async fn upload(&self, chat: ChatKey, name: &str, content: Bytes) -> Result<(), PlatformError> {
        self.upload_file(chat, name, content).await
    }

    async fn locate_file(&self, chat: ChatKey, file_id: &str) -> Result<Download, PlatformError> {
        self.file_source(chat, file_id).await
    }

    async fn locate_media(&self, attachment: &Attachment) -> Result<Download, PlatformError> {
        self.media_source(attachment).await
    }

    async fn mutes(&self, group: GroupId) -> Result<Vec<Mute>, PlatformError> {
        let about_group = self.call("get_group_info", json!({"group_id": group, "no_cache": true}));
        let (own, about_group) = tokio::join!(self.member_info(group, self.account, true), about_group);
        let own = own?;
        let until = number(&own["shut_up_timestamp"]).and_then(|second| Timestamp::from_second(second).ok());
        let everyone = match parse::sender(self.account, &own).role {
            Role::Member => about_group.ok().and_then(|info| number(&info["group_all_shut"])).map(|shut| shut != 0),
            Role::Admin | Role::Owner => Some(false),
        };
        Ok(until.map(Mute::BotUntil).into_iter().chain(everyone.map(Mute::Everyone)).collect())
    }

    async fn call(&self, action: &str, params: Value) -> Result<Value, PlatformError> {
        self.link.call(action, params).await
    }
}
