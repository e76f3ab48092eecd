//! The [`Platform`] port, over what each gateway understands.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use async_trait::async_trait;
use bytes::Bytes;
use liao_core::{
    Attachment, ChatId, ChatKey, Components, Download, Excerpt, GroupId, Incoming, MessageId, MessageQuery, Mute,
    OutPart, Outgoing, Platform, PlatformError, PlatformEvent, Role, Sender, Timestamp, UserId,
};
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};

use crate::{
    Hub,
    clock::GatewayClock,
    link::Link,
    outgoing::Pictures,
    parse::{self, number},
};

/// A poke is not logged before it has its name, so the gateway gets little time to tell it.
const NAME_DEADLINE: Duration = Duration::from_millis(500);

/// The gateways that need something done their own way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Brand {
    NapCat,
    Lagrange,
}

/// One account's connection.
pub(crate) struct Gateway {
    pub(crate) hub: Arc<Hub>,
    pub(crate) account: UserId,
    link: Link,
    brand: OnceCell<Option<Brand>>,
    clock: Arc<Mutex<GatewayClock>>,
    /// Whether the last reply that could have held a picture's or a voice's bytes did not.
    pub(crate) withholds_media: AtomicBool,
    /// Bounds how many pictures and files are held in base64, however slowly the gateway reads.
    pub(crate) bulk: Semaphore,
}

impl Gateway {
    pub(crate) fn new(hub: Arc<Hub>, account: UserId, link: Link) -> Self {
        let clock = hub.clocks.lock().entry(account).or_default().clone();
        Self {
            hub,
            account,
            link,
            brand: OnceCell::new(),
            clock,
            withholds_media: AtomicBool::new(false),
            bulk: Semaphore::new(2),
        }
    }

    pub(crate) fn clock(&self) -> MutexGuard<'_, GatewayClock> {
        self.clock.lock()
    }

    /// A time from the gateway's history, on our clock.
    pub(crate) fn past(&self, time: &Value) -> Option<Timestamp> {
        self.clock().past(time, self.hub.bot.clock().now())
    }

    /// Puts the time of a live event on our clock, and tells of a skew that it reveals or ends.
    pub(crate) fn adjust_time(&self, event: &mut Value) {
        let mut clock = self.clock();
        clock.adjust_live(event, self.hub.bot.clock().now());
        let account = self.account;
        if let Some(skew) = clock.take_doubt() {
            tracing::warn!("account {account}: a message came late, or {skew}; the next messages will tell");
        }
        if !clock.take_news() {
            return;
        }
        let skew = clock.skew();
        drop(clock);
        match skew {
            Some(skew) => {
                tracing::warn!("account {account}: {skew}; liao allows for that, but one of the clocks needs setting")
            }
            None => tracing::info!("account {account}: the gateway's clock agrees with this machine's again"),
        }
        self.hub.inbox.receive(PlatformEvent::ClockSkew { account, skew });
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
        params: Value,
    ) -> Result<Value, PlatformError> {
        self.call_with_files(chat, actions, params, 0).await
    }

    /// Like [`call_in`](Self::call_in), with the time that the gateway needs to upload `bytes` to QQ.
    pub(crate) async fn call_with_files(
        &self,
        chat: ChatKey,
        actions: [&str; 2],
        mut params: Value,
        bytes: usize,
    ) -> Result<Value, PlatformError> {
        let (action, key, id) = match chat {
            ChatKey::Group(group) => (actions[0], "group_id", group.0),
            ChatKey::Private(user) => (actions[1], "user_id", user.0),
        };
        params[key] = id.into();
        self.link.call(action, params, bytes).await
    }

    /// Asked only where it matters, so that nothing else waits for it.
    pub(crate) async fn is(&self, brand: Brand) -> bool {
        let ask = async || {
            let version = self.call("get_version_info", json!({})).await?;
            Ok::<_, PlatformError>(match version["app_name"].as_str() {
                Some(name) if name.contains("NapCat") => Some(Brand::NapCat),
                Some(name) if name.contains("Lagrange") => Some(Brand::Lagrange),
                _ => None,
            })
        };
        self.brand.get_or_try_init(ask).await == Ok(&Some(brand))
    }

    async fn send_as_is(
        &self,
        chat: ChatKey,
        reply_to: Option<MessageId>,
        parts: &[OutPart],
    ) -> Result<Value, PlatformError> {
        if let [OutPart::Forward(texts)] = parts {
            let actions = ["send_group_forward_msg", "send_private_forward_msg"];
            return match self.call_in(chat, actions, json!({"messages": self.nodes(texts)})).await {
                // Without its packet back end, NapCat swallows a forward's timeout and then stumbles over the nodes.
                Err(PlatformError::Refused(cause)) if cause.starts_with("消息体无法解析") => {
                    Err(PlatformError::Unconfirmed(cause))
                }
                result => result,
            };
        }
        let has_pictures = parts.iter().any(|part| matches!(part, OutPart::Image(_) | OutPart::Sticker(_)));
        let _room = if has_pictures { self.bulk.acquire().await.ok() } else { None };
        let mut pictures = Pictures::default();
        let params = Value::from_iter([("message", self.segments(chat, reply_to, parts, &mut pictures).await?)]);
        self.call_with_files(chat, ["send_group_msg", "send_private_msg"], params, pictures.bytes).await
    }

    /// Lagrange refuses a whole message for a quote that it has forgotten; the others leave the quote out.
    async fn refused_for_quote(&self, quoted: MessageId) -> bool {
        self.is(Brand::Lagrange).await && matches!(self.message(quoted).await, Err(PlatformError::Refused(_)))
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

    /// A poke names nobody. It is handed over with the poker's name, or without if that is slow to come by.
    pub(crate) async fn hand_over_named(self: Arc<Self>, mut poke: Incoming) {
        if let Ok(Some(sender)) = tokio::time::timeout(NAME_DEADLINE, self.person(poke.chat, poke.sender.id)).await {
            poke.sender = sender;
        }
        self.hub.inbox.receive(PlatformEvent::Message(poke));
    }

    async fn person(&self, chat: ChatId, user: UserId) -> Option<Sender> {
        let query = MessageQuery { speaker: Some(user), ..MessageQuery::latest(chat, 1) };
        let said = self.hub.bot.archive().messages(query).await.unwrap_or_default().pop();
        if let Some(said) = said.filter(|said| !said.sender.name.is_empty()) {
            // A role that the log remembers may have been taken away since.
            return Some(Sender { role: Role::Member, ..said.sender });
        }
        let actions = ["get_group_member_info", "get_stranger_info"];
        let details = self.call_in(chat.key, actions, json!({"user_id": user, "no_cache": false})).await.ok()?;
        Some(parse::sender(user, &details))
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
        let until = number(&own["shut_up_timestamp"]).and_then(|second| self.clock().moment(second));
        let everyone = match parse::sender(self.account, &own).role {
            Role::Member => about_group.ok().and_then(|info| number(&info["group_all_shut"])).map(|shut| shut != 0),
            Role::Admin | Role::Owner => Some(false),
        };
        Ok(until.map(Mute::BotUntil).into_iter().chain(everyone.map(Mute::Everyone)).collect())
    }

    async fn call(&self, action: &str, params: Value) -> Result<Value, PlatformError> {
        self.link.call(action, params, 0).await
    }
}
