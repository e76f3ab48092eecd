//! One bot that has logged in, and how Telegram's ids and liao's correspond.

use liao_core::{
    ids::{AccountId, ChatId, ChatKey, GroupId, MessageId, Realm, ThreadId, UserId},
    platform::{PlatformError, PlatformParts, QuotedMessages, Trouble},
};
use serde_json::{Value, json};

use crate::{
    admins::Admins,
    api::Api,
    moves::Moves,
    people::People,
    settings::TelegramSettings,
    wire::{Chat, Message, User},
};

/// A supergroup numbers its messages anew. This is added to those of one that was a group, so that no id repeats.
const AFTER_MOVE: i64 = 10_000_000_000;

pub struct Telegram {
    pub parts: PlatformParts,
    pub api: Api,
    pub account: AccountId,
    pub me: User,
    pub moves: Moves,
    pub admins: Admins,
    pub people: People,
    pub quoted: QuotedMessages,
    realm: Realm,
}

impl Telegram {
    pub async fn log_in(settings: &TelegramSettings, parts: &PlatformParts) -> Result<Self, Trouble> {
        let api = Api::new(settings, parts.network.clone());
        let me: User = api.call("getMe", &json!({})).await?;
        let account = settings.account();
        Ok(Self {
            moves: Moves::load(parts.kv.clone(), me.id).await.map_err(Trouble::unreachable)?,
            admins: Admins::default(),
            people: People::default(),
            quoted: QuotedMessages::default(),
            realm: account.realm(),
            parts: parts.clone(),
            api,
            account,
            me,
        })
    }

    pub fn user_id(&self, id: i64) -> UserId {
        // Digits are an id in any realm.
        UserId::new(&self.realm, &id.to_string()).unwrap_or_default()
    }

    pub fn chat_id(&self, chat: &Chat) -> ChatId {
        let key = match chat.is_group() {
            true => {
                ChatKey::Group(GroupId::new(&self.realm, &self.moves.first(chat.id).to_string()).unwrap_or_default())
            }
            false => ChatKey::Private(self.user_id(chat.id)),
        };
        ChatId { account: self.account.clone(), key }
    }

    /// Outside a forum a thread is only a chain of replies, and a message that is sent to it fails.
    pub fn chat_of(&self, message: &Message) -> ChatId {
        let mut chat = self.chat_id(&message.chat);
        let topic = message.message_thread_id.filter(|_| message.is_topic_message);
        if let (ChatKey::Group(group), Some(Ok(topic))) = (&chat.key, topic.map(|id| ThreadId::new(&id.to_string()))) {
            chat.key = ChatKey::Thread(group.clone(), topic);
        }
        chat
    }

    pub fn message_id(&self, chat: i64, id: i64) -> MessageId {
        MessageId::number(if self.moves.first(chat) == chat { id } else { id.saturating_add(AFTER_MOVE) })
    }

    /// Nothing for a message from before its group moved.
    pub fn native_message(&self, chat: i64, id: &MessageId) -> Option<i64> {
        let id = id.as_number()?;
        Some(if self.moves.first(chat) == chat { id } else { id.saturating_sub(AFTER_MOVE) }).filter(|&id| id > 0)
    }

    pub fn native_user(&self, user: &UserId) -> Result<i64, PlatformError> {
        self.number(user.realm(), &user.native())
    }

    pub fn native_group(&self, group: &GroupId) -> Result<i64, PlatformError> {
        self.number(group.realm(), &group.native()).map(|id| self.moves.current(id))
    }

    pub fn native_chat(&self, chat: &ChatKey) -> Result<i64, PlatformError> {
        match chat {
            ChatKey::Private(person) => self.native_user(person),
            ChatKey::Group(group) | ChatKey::Thread(group, _) => self.native_group(group),
        }
    }

    /// `params`, with the chat and its topic.
    pub fn in_chat(&self, chat: &ChatKey, mut params: Value) -> Result<Value, PlatformError> {
        params["chat_id"] = self.native_chat(chat)?.into();
        if let Some(topic) = chat.thread() {
            params["message_thread_id"] = self.number(self.realm.clone(), &topic.native())?.into();
        }
        Ok(params)
    }

    fn number(&self, realm: Realm, native: &str) -> Result<i64, PlatformError> {
        let number = native.parse().ok().filter(|_| realm == self.realm);
        number.ok_or_else(|| PlatformError::Refused(format!("{native} is no id of Telegram's")))
    }
}
