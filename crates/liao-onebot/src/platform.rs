//! The [`Platform`] port, over what each gateway understands.

use std::time::Duration;

use async_trait::async_trait;
use futures::future::BoxFuture;
use liao_core::{
    ids::{ChatKey, GroupId, MessageId, UserId},
    message::{Attachment, Excerpt, RequestKind, Role, Segment, Sender},
    platform::{Capabilities, Delivery, Download, Mute, Platform, PlatformError, RequestAnswer},
};
use serde_json::{Value, json};

use crate::{
    capabilities::capabilities,
    downloads,
    gateway::Gateway,
    link::lacking,
    outgoing,
    parse::{self, number},
    reactions,
};

/// A gateway can leave a look-up unanswered, and the message must not wait long for it.
const FORWARD_DEADLINE: Duration = Duration::from_secs(3);
/// How many merged forwards are fetched for one message.
const MOST_FORWARDS: usize = 4;
/// The `event_type` for typing, as against speaking.
const TYPING: u8 = 1;

#[async_trait]
impl Platform for Gateway {
    fn capabilities(&self) -> Capabilities {
        capabilities()
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        outgoing::send(self, delivery).await
    }

    async fn message(&self, chat: &ChatKey, id: &MessageId) -> Result<Excerpt, PlatformError> {
        let data = self.call("get_msg", json!({"message_id": id})).await?;
        let mut excerpt = parse::read_excerpt(&data, &self.parsers()).ok_or_else(|| lacking("message"))?;
        // Ids repeat, so the gateway may know this one from another chat. Lagrange does not name the group.
        if parse::chat_key(&self.account, &data).as_ref() != Some(chat) {
            if !self.account.is(&excerpt.sender.id) {
                return Err(lacking("message of this chat"));
            }
            // A reply to the bot is addressed to it, even if what it said is not shown.
            excerpt.segments.clear();
        }
        Ok(excerpt)
    }

    async fn complete(&self, segments: &mut [Segment]) {
        fill_forwards(self, segments, &mut { MOST_FORWARDS }).await;
    }

    async fn member(&self, group: &GroupId, user: &UserId) -> Result<Sender, PlatformError> {
        Ok(parse::sender(user.clone(), &self.member_info(group, user, false).await?))
    }

    async fn role(&self, group: &GroupId, user: &UserId) -> Result<Role, PlatformError> {
        Ok(parse::sender(user.clone(), &self.member_info(group, user, true).await?).role)
    }

    async fn mute_member(&self, group: &GroupId, user: &UserId, length: Duration) -> Result<(), PlatformError> {
        let params = json!({"group_id": group, "user_id": user, "duration": length.as_secs()});
        self.call("set_group_ban", params).await.map(drop)
    }

    async fn remove_member(&self, group: &GroupId, user: &UserId) -> Result<(), PlatformError> {
        let params = json!({"group_id": group, "user_id": user, "reject_add_request": false});
        self.call("set_group_kick", params).await.map(drop)
    }

    async fn answer_request(&self, answer: RequestAnswer<'_>) -> Result<(), PlatformError> {
        let mut params = json!({"flag": answer.handle, "approve": answer.accept});
        params["sub_type"] = match answer.asks {
            RequestKind::Friend => return self.call("set_friend_add_request", params).await.map(drop),
            RequestKind::Join => "add".into(),
            RequestKind::Invitation => "invite".into(),
        };
        self.call("set_group_add_request", params).await.map(drop)
    }

    async fn react(&self, chat: &ChatKey, id: &MessageId, emoji: &str, on: bool) -> Result<(), PlatformError> {
        reactions::react(self, chat, id, emoji, on).await
    }

    async fn show_typing(&self, chat: &ChatKey) -> Result<(), PlatformError> {
        let person = chat.person().ok_or(PlatformError::Unsupported)?;
        self.call("set_input_status", json!({"user_id": person, "event_type": TYPING})).await.map(drop)
    }

    async fn delete(&self, _chat: &ChatKey, id: &MessageId) -> Result<(), PlatformError> {
        self.call("delete_msg", json!({"message_id": id})).await.map(drop)
    }

    async fn locate_file(&self, chat: &ChatKey, file_id: &str) -> Result<Download, PlatformError> {
        downloads::locate_file(self, chat, file_id).await
    }

    async fn locate_media(&self, attachment: &Attachment) -> Result<Download, PlatformError> {
        downloads::locate_media(self, attachment).await
    }

    async fn mutes(&self, group: &GroupId) -> Result<Vec<Mute>, PlatformError> {
        let bot = self.account.as_user();
        let about_group = self.call("get_group_info", json!({"group_id": group, "no_cache": true}));
        let (own, about_group) = tokio::join!(self.member_info(group, &bot, true), about_group);
        let own = own?;
        let until = number(&own["shut_up_timestamp"]).and_then(|second| self.clock().moment(second));
        let everyone = match parse::sender(bot, &own).role {
            Role::Member => about_group.ok().and_then(|info| number(&info["group_all_shut"])).map(|shut| shut != 0),
            Role::Admin | Role::Owner => Some(false),
        };
        Ok(until.map(Mute::BotUntil).into_iter().chain(everyone.map(Mute::Everyone)).collect())
    }

    async fn call(&self, action: &str, params: Value) -> Result<Value, PlatformError> {
        Gateway::call(self, action, params).await
    }
}

fn fill_forwards<'a>(
    gateway: &'a Gateway,
    segments: &'a mut [Segment],
    fetches_left: &'a mut usize,
) -> BoxFuture<'a, ()> {
    Box::pin(async move {
        for segment in segments {
            if let Segment::Forward { id: Some(id), messages } = segment
                && messages.is_empty()
                && *fetches_left > 0
            {
                *fetches_left -= 1;
                match tokio::time::timeout(FORWARD_DEADLINE, fetch_forward(gateway, id)).await {
                    Ok(Ok(fetched)) => *messages = fetched,
                    failure => tracing::debug!("a merged forward was not fetched: {failure:?}"),
                }
            }
            for excerpt in segment.excerpts_mut() {
                fill_forwards(gateway, &mut excerpt.segments, fetches_left).await;
            }
        }
    })
}

async fn fetch_forward(gateway: &Gateway, id: &str) -> Result<Vec<Excerpt>, PlatformError> {
    let data = gateway.call("get_forward_msg", json!({"id": id})).await?;
    let messages = data["messages"].as_array().or(data["message"].as_array()).ok_or_else(|| lacking("messages"))?;
    Ok(parse::read_forward(messages, &gateway.parsers()))
}
