//! The [`Platform`] port.

use std::time::Duration;

use liao_core::{
    async_trait,
    ids::{ChatKey, MessageId},
    message::Excerpt,
    platform::{Capabilities, Delivery, PartKind, Platform, PlatformError, ReplyQuota, TextFormat},
};
use url::form_urlencoded::byte_serialize;

use crate::{app::App, send};

const MEDIA: &[PartKind] = &[PartKind::Picture, PartKind::Voice, PartKind::Video, PartKind::File];

#[async_trait]
impl Platform for App {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            longest_message: 4000,
            text: TextFormat::BasicMarkdown,
            media: MEDIA,
            stand_alone: MEDIA,
            reply_quota: Some(ReplyQuota { replies: 5, window: Duration::from_mins(5) }),
            private_reply_quota: Some(ReplyQuota { replies: 4, window: Duration::from_mins(60) }),
            unique_ids: true,
            is_public: true,
            ..Capabilities::named("QQ")
        }
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        send::send(self, delivery).await
    }

    async fn message(&self, chat: &ChatKey, id: &MessageId) -> Result<Excerpt, PlatformError> {
        self.quoted.get(chat, id)
    }

    /// Only a message of the bot's own, for two minutes.
    async fn delete(&self, chat: &ChatKey, id: &MessageId) -> Result<(), PlatformError> {
        let id: String = byte_serialize(id.to_string().as_bytes()).collect();
        self.api.delete(&format!("{}/messages/{id}", self.path_of(chat)?)).await.map(drop).map_err(send::failure)
    }
}
