//! The way up: a downstream bot's actions are checked, and what they post goes through the outbox.

use std::sync::Arc;

use async_trait::async_trait;
use base64::{Engine, prelude::BASE64_STANDARD};
use futures::future::BoxFuture;
use liao_core::{
    catalogue::Language,
    host::MediaKind,
    ids::{ChatKey, GroupId, MessageId, UserId},
    message::{Segment, describe},
    outcome::Outcome,
    platform::{Carrier, PlatformError, Relayed, RelayedLine},
};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::{sync::oneshot, time::Instant};

use super::{
    action::{self, Action, Post},
    relay::Relay,
};
use crate::{
    link::result_of,
    parse::{message_id, positive},
};

const BAD_REQUEST: i64 = 1400;
const FORBIDDEN: i64 = 1403;
const FAILED: i64 = 1200;

/// Resolves to the reply, still without its `echo`.
pub(super) type Reply = BoxFuture<'static, Value>;

/// One downstream bot of one account.
#[derive(Clone)]
pub(super) struct Caller {
    pub relay: Arc<Relay>,
    /// Its place in the settings.
    pub place: usize,
}

struct Refusal(i64, String);

impl Caller {
    /// Begins an action. What it posts is queued before this returns, and so stays in order.
    pub fn begin(&self, name: &Value, params: Value) -> Reply {
        self.admit(name, params).unwrap_or_else(|Refusal(code, why)| {
            tracing::warn!("refused an action of the downstream bot {}: {why}", self.relay.bot(self.place).name());
            Box::pin(std::future::ready(failure(code, &why)))
        })
    }

    fn admit(&self, name: &Value, mut params: Value) -> Result<Reply, Refusal> {
        if params.is_null() {
            params = json!({});
        }
        let Some(name) = name.as_str().filter(|_| params.is_object()) else {
            return Err(Refusal(BAD_REQUEST, "an action needs a name, and an object as its `params`".into()));
        };
        self.relay.stand_ins.restore(&mut params);
        let action = Action::new(name, &params);
        let allowed = &self.relay.bot(self.place).allow_actions;
        if action.reveals_credentials() && allowed.iter().all(|allowed| action::plain_name(allowed) != action.name()) {
            let why = "hands out the account's credentials; to allow it, add it to `onebot.downstream.allow_actions`";
            return Err(Refusal(FORBIDDEN, format!("`{}` {why}", action.name())));
        }
        let post = action.post(&self.relay.parts.bot.registry.snapshot());
        let chat = action.chat(post.is_some());
        if let Some(chat) = &chat
            && let Some(setting) = self.shut_out_by(chat)
        {
            return Err(Refusal(FORBIDDEN, format!("`{setting}` shuts out {chat}")));
        }
        if post.is_none() && self.relay.parts.bot.settings().limits.blocks(action.labels()) {
            return Err(Refusal(FORBIDDEN, format!("`{}` holds a blocked word", action.name())));
        }
        let call = Call { relay: self.relay.clone(), name: name.to_owned(), params };
        match (post, chat) {
            (Some(post), Some(chat)) => self.post(call, &chat, post),
            (Some(_), None) => Err(Refusal(BAD_REQUEST, "a message needs a `group_id` or a `user_id`".into())),
            (None, _) => Ok(Box::pin(self.clone().pass(call))),
        }
    }

    fn shut_out_by(&self, chat: &ChatKey) -> Option<&'static str> {
        let is_covered = self.relay.bot(self.place).covers(chat);
        self.relay.shut_out_by(chat, None).or((!is_covered).then_some("onebot.downstream.chats"))
    }

    async fn pass(self, call: Call) -> Value {
        let mut reply = call.make().await.unwrap_or_else(|error| failure(FAILED, &error.to_string()));
        // A bot that writes to all its chats would stumble over the first that it is shut out of.
        let chat_of: fn(&Value) -> Option<ChatKey> = match action::plain_name(&call.name).as_str() {
            "get_group_list" => |entry| positive(&entry["group_id"]).map(|id| ChatKey::Group(GroupId::onebot(id))),
            "get_friend_list" => |entry| positive(&entry["user_id"]).map(|id| ChatKey::Private(UserId::onebot(id))),
            _ => return reply,
        };
        if let Some(Value::Array(entries)) = reply.get_mut("data") {
            entries.retain(|entry| chat_of(entry).is_none_or(|chat| self.shut_out_by(&chat).is_none()));
        }
        reply
    }

    fn post(&self, call: Call, chat: &ChatKey, Post { segments, words }: Post) -> Result<Reply, Refusal> {
        let relay = &self.relay;
        let reason = relay.prompts.lock().explain(self.place, chat, &segments, Instant::now());
        if let Some(other) = reason.forestalled_by {
            return Err(Refusal(FAILED, format!("{} has answered that message already", relay.bot(other).name())));
        }
        let waiter = reason.waiter.map(|waiter| (waiter, describe(&segments)));
        let (replied, reply) = oneshot::channel();
        let receipt = relay.parts.inbox.relay(Relayed {
            chat: relay.chat(chat),
            line: RelayedLine { bot: relay.bot(self.place).name().to_owned(), segments },
            words,
            cause: reason.cause,
            is_answer: reason.is_answer,
            carrier: Box::new(Parcel { call, replied: Mutex::new(Some(replied)) }),
        });
        let receipt = receipt.map_err(|error| Refusal(FAILED, error.to_string()))?;
        let caller = self.clone();
        let chat = chat.clone();
        Ok(Box::pin(async move {
            // The gateway's reply comes first, if one comes: the receipt waits for the log.
            let reply = tokio::select! { biased; Ok(reply) = reply => reply, outcome = receipt => reply_for(&outcome) };
            caller.relay.prompts.lock().note_sent(caller.place, &chat, Instant::now());
            if let Some((waiter, text)) = waiter {
                let why = || reply["message"].as_str().unwrap_or("the gateway refused").to_owned();
                drop(waiter.send(if reply["status"] == "failed" { Err(why()) } else { Ok(text) }));
            }
            reply
        }))
    }
}

/// An action that has been let through.
struct Call {
    relay: Arc<Relay>,
    name: String,
    params: Value,
}

impl Call {
    /// The gateway's reply as it is.
    async fn make(&self) -> Result<Value, PlatformError> {
        let link = self.relay.links.borrow().last().cloned();
        link.ok_or(PlatformError::NotConnected)?.exchange(&self.name, &self.params, 0).await
    }
}

/// An action that posts, while it waits in the outbox.
struct Parcel {
    call: Call,
    replied: Mutex<Option<oneshot::Sender<Value>>>,
}

#[async_trait]
impl Carrier for Parcel {
    async fn send(&self, segments: &mut [Segment]) -> Result<Option<MessageId>, PlatformError> {
        let reply = self.call.make().await?;
        if let Some(replied) = self.replied.lock().take() {
            drop(replied.send(reply.clone()));
        }
        let data = result_of(reply)?;
        self.keep_pictures(segments).await;
        Ok(message_id(&data["message_id"]))
    }
}

impl Parcel {
    /// Stores the pictures, so that the dashboard shows them and people can ask the model about them.
    async fn keep_pictures(&self, segments: &mut [Segment]) {
        let inline = Action::new(&self.call.name, &self.call.params).inline_pictures();
        let pictures: Vec<_> = action::pictures(segments).zip(inline).collect();
        for (picture, encoded) in pictures {
            if let Some(bytes) = encoded.and_then(|encoded| BASE64_STANDARD.decode(encoded).ok()) {
                picture.stored = self.call.relay.parts.media.store(bytes.into(), MediaKind::Image).await.ok();
            }
        }
    }
}

/// For a message that got no reply from the gateway.
fn reply_for(outcome: &Outcome) -> Value {
    match outcome {
        // It goes out when the gateway is back.
        Outcome::Sending => json!({"status": "async", "retcode": 1, "data": null}),
        outcome => failure(FAILED, outcome.summary(Language::En)),
    }
}

fn failure(code: i64, why: &str) -> Value {
    let why = format!("liao: {why}");
    json!({"status": "failed", "retcode": code, "data": null, "message": why, "wording": why})
}
