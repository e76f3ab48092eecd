//! The [`Platform`] port.

use std::time::Duration;

use liao_core::{
    async_trait,
    ids::{ChatKey, GroupId, MessageId, UserId},
    message::{Attachment, Excerpt, Sender},
    platform::{
        Capabilities, Delivery, Download, Measure, Mute, PartKind, Platform, PlatformError, RequestAnswer, TextFormat,
    },
};
use serde_json::{Map, Value, json};

use crate::{read::mute_of, send, telegram::Telegram, wire::Member};

/// Several of Telegram's messages. They are cut after the Markdown has been read, so that a block of code survives it.
const LONGEST_MESSAGE: usize = 16_000;
/// Telegram takes a restriction that ends sooner for one that never ends.
const SHORTEST_MUTE: Duration = Duration::from_secs(60);
/// Those of Telegram's that are of use in talk.
const REACTIONS: &[&str] =
    &["👍", "👎", "❤", "🔥", "👏", "😁", "🤔", "😱", "😢", "🎉", "🙏", "👌", "🤣", "💯", "😭", "👀"];
const PERMISSIONS: [&str; 16] = [
    "can_send_messages",
    "can_send_audios",
    "can_send_documents",
    "can_send_photos",
    "can_send_videos",
    "can_send_video_notes",
    "can_send_voice_notes",
    "can_send_polls",
    "can_send_other_messages",
    "can_add_web_page_previews",
    "can_react_to_messages",
    "can_edit_tag",
    "can_change_info",
    "can_invite_users",
    "can_pin_messages",
    "can_manage_topics",
];

#[async_trait]
impl Platform for Telegram {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            longest_message: LONGEST_MESSAGE,
            text: TextFormat::BasicMarkdown,
            media: &[PartKind::Picture, PartKind::Voice, PartKind::Video, PartKind::File],
            stand_alone: &[PartKind::Voice, PartKind::Video, PartKind::File],
            unique_ids: true,
            is_public: true,
            measures: &[Measure::Mute, Measure::Remove, Measure::TakeBack],
            reactions: REACTIONS,
            reacts_in_private: true,
            ..Capabilities::named("Telegram")
        }
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        send::send(self, delivery).await
    }

    async fn message(&self, chat: &ChatKey, id: &MessageId) -> Result<Excerpt, PlatformError> {
        self.quoted.get(chat, id)
    }

    async fn member(&self, group: &GroupId, user: &UserId) -> Result<Sender, PlatformError> {
        let member: Member = self.api.call("getChatMember", &self.about_member(group, user)?).await?;
        match member.is_present() {
            true => Ok(Sender { id: user.clone(), name: member.user.name(), role: member.role() }),
            false => Err(PlatformError::Refused("they are not in the group".into())),
        }
    }

    async fn mute_member(&self, group: &GroupId, user: &UserId, length: Duration) -> Result<(), PlatformError> {
        let mut params = self.about_member(group, user)?;
        params["permissions"] =
            Map::from_iter(PERMISSIONS.map(|name| (name.to_owned(), length.is_zero().into()))).into();
        if !length.is_zero() {
            params["until_date"] = self.parts.bot.clock.after(length.max(SHORTEST_MUTE)).as_second().into();
        }
        self.act("restrictChatMember", &params).await
    }

    async fn remove_member(&self, group: &GroupId, user: &UserId) -> Result<(), PlatformError> {
        let mut params = self.about_member(group, user)?;
        self.act("banChatMember", &params).await?;
        params["only_if_banned"] = true.into();
        if let Err(error) = self.act("unbanChatMember", &params).await {
            tracing::warn!("{user} was removed from {group}, and may be unable to join again: {error}");
        }
        Ok(())
    }

    async fn answer_request(&self, answer: RequestAnswer<'_>) -> Result<(), PlatformError> {
        let params = self.about_member(answer.chat.group().ok_or(PlatformError::Unsupported)?, answer.person)?;
        self.act(if answer.accept { "approveChatJoinRequest" } else { "declineChatJoinRequest" }, &params).await
    }

    async fn react(&self, chat: &ChatKey, id: &MessageId, emoji: &str, on: bool) -> Result<(), PlatformError> {
        let mut params = self.about_message(chat, id)?;
        params["reaction"] = Vec::from_iter(on.then(|| json!({ "type": "emoji", "emoji": emoji }))).into();
        self.act("setMessageReaction", &params).await
    }

    async fn show_typing(&self, chat: &ChatKey) -> Result<(), PlatformError> {
        self.act("sendChatAction", &self.in_chat(chat, json!({ "action": "typing" }))?).await
    }

    async fn delete(&self, chat: &ChatKey, id: &MessageId) -> Result<(), PlatformError> {
        self.act("deleteMessage", &self.about_message(chat, id)?).await
    }

    async fn locate_file(&self, _chat: &ChatKey, file_id: &str) -> Result<Download, PlatformError> {
        Ok(Download::Bytes(self.api.download(file_id).await?))
    }

    async fn locate_media(&self, attachment: &Attachment) -> Result<Download, PlatformError> {
        let file_id = attachment.file.as_deref().ok_or(PlatformError::Unsupported)?;
        Ok(Download::Bytes(self.api.download(file_id).await?))
    }

    async fn mutes(&self, group: &GroupId) -> Result<Vec<Mute>, PlatformError> {
        let bot = self.api.call("getChatMember", &self.about_member(group, &self.account.as_user())?).await?;
        Ok(vec![mute_of(&bot)])
    }
}

impl Telegram {
    async fn act(&self, method: &str, params: &Value) -> Result<(), PlatformError> {
        Ok(self.api.call::<bool>(method, params).await.map(drop)?)
    }

    fn about_member(&self, group: &GroupId, user: &UserId) -> Result<Value, PlatformError> {
        Ok(json!({ "chat_id": self.native_group(group)?, "user_id": self.native_user(user)? }))
    }

    fn about_message(&self, chat: &ChatKey, id: &MessageId) -> Result<Value, PlatformError> {
        let chat = self.native_chat(chat)?;
        let id = self.native_message(chat, id).ok_or_else(|| PlatformError::Refused("no such message".into()))?;
        Ok(json!({ "chat_id": chat, "message_id": id }))
    }
}
