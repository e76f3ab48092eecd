//! One login of a server, as a [`Platform`]. A guild is a group, and each of its channels a thread of that, unless the
//! guild is its own only channel.

use std::{fmt::Write, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::{
    async_trait,
    host::{Blob, MediaKind},
    ids::{AccountId, ChatKey, MessageId, Realm, UserId},
    markdown::flatten,
    message::{Attachment, Captioned, Excerpt, OutPart, Stretch, stretches},
    platform::{
        Capabilities, Delivery, Download, PartKind, Platform, PlatformError, QuotedMessages, Recent, TextFormat,
    },
};
use serde_json::{Value, json};

use crate::{channels::Channels, markup::escape, server::Server};

const MOST_REMEMBERED: usize = 1024;

pub struct Login {
    pub server: Arc<Server>,
    pub account: AccountId,
    pub realm: Realm,
    pub quoted: QuotedMessages,
    pub channels: Channels,
    /// What the server wants back with an answer to each message.
    pub referrers: Recent<(ChatKey, MessageId), Value>,
    platform: String,
}

impl Login {
    /// Nothing if these cannot make an account's id.
    pub fn new(server: Arc<Server>, platform: &str, user: &str) -> Option<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let realm =
            format!("satori.{}", platform.to_ascii_lowercase().replace(|c| !is_allowed(c), "-")).parse().ok()?;
        let account = AccountId::new(&realm, user).ok()?;
        Some(Self {
            channels: Channels::new(server.parts.kv.clone(), &account),
            server,
            account,
            realm,
            quoted: QuotedMessages::default(),
            referrers: Recent::new(MOST_REMEMBERED),
            platform: platform.to_owned(),
        })
    }

    pub fn is(&self, platform: &str, user: &str) -> bool {
        self.platform == platform && self.account.native() == user
    }

    async fn ask(&self, method: &str, params: &Value) -> Result<Value, PlatformError> {
        self.server.call(&self.platform, &self.account.native(), method, params).await
    }

    async fn channel_of(&self, chat: &ChatKey) -> Result<String, PlatformError> {
        let realm = chat.group().map(|group| group.realm()).or(chat.person().map(UserId::realm));
        match chat {
            _ if realm.as_ref() != Some(&self.realm) => {
                Err(PlatformError::Refused(format!("{chat} is no chat of this login's")))
            }
            ChatKey::Group(group) => Ok(group.native().into_owned()),
            ChatKey::Thread(_, channel) => Ok(channel.native().into_owned()),
            ChatKey::Private(person) => self.private_channel(person).await,
        }
    }

    async fn private_channel(&self, person: &UserId) -> Result<String, PlatformError> {
        if let Some(channel) = self.channels.get(person).await.map_err(|_| PlatformError::NotConnected)? {
            return Ok(channel);
        }
        let channel = match self.ask("user.channel.create", &json!({ "user_id": person.native() })).await {
            Err(PlatformError::Unconfirmed(cause)) => return Err(PlatformError::Refused(cause)),
            answer => answer?,
        };
        let channel =
            channel["id"].as_str().ok_or_else(|| PlatformError::Refused("it opens no private channel".into()))?;
        self.channels.put(person, channel).await.map_err(|_| PlatformError::NotConnected)?;
        Ok(channel.to_owned())
    }

    /// All text is escaped, so only a part that is not text becomes an element.
    async fn content_of(&self, delivery: Delivery<'_>) -> Result<String, PlatformError> {
        let media = &self.server.parts.media;
        let quote = delivery.message.reply_to.as_ref().map(|id| format!("<quote id=\"{}\"/>", escape(&id.to_string())));
        let mut content = quote.unwrap_or_default();
        for part in &delivery.message.parts {
            match part {
                OutPart::Text(text) => {
                    for stretch in stretches(text, delivery.figures) {
                        match stretch {
                            Stretch::Text(text) => content += &escape(text),
                            Stretch::Figure(figure) => {
                                push_media(
                                    &mut content,
                                    "img",
                                    &Blob { mime: "image/png", bytes: figure.content.clone() },
                                    None,
                                );
                            }
                        }
                    }
                }
                OutPart::At(user) => content += &format!("<at id=\"{}\"/>", escape(&user.native())),
                OutPart::Image(stored)
                | OutPart::Sticker(stored)
                | OutPart::Voice(stored)
                | OutPart::Video(stored)
                | OutPart::Captioned(Captioned { media: stored, .. }) => {
                    let element = match stored.kind {
                        MediaKind::Image => "img",
                        MediaKind::Audio => "audio",
                        MediaKind::Video => "video",
                    };
                    push_media(&mut content, element, &media.original(&stored.hash).await?, None);
                }
                OutPart::File(file) => {
                    push_media(&mut content, "file", &media.original(&file.hash).await?, Some(&file.name))
                }
                OutPart::Forward(_) => return Err(PlatformError::Unsupported),
            }
        }
        Ok(content)
    }
}

fn push_media(content: &mut String, element: &str, blob: &Blob, title: Option<&str>) {
    let title = title.map(|title| format!(" title=\"{}\"", escape(title))).unwrap_or_default();
    // Writing to a string cannot fail.
    let _ = write!(content, "<{element}{title} src=\"data:{};base64,", blob.mime);
    BASE64_STANDARD.encode_string(&blob.bytes, content);
    content.push_str("\"/>");
}

#[async_trait]
impl Platform for Login {
    fn capabilities(&self) -> Capabilities {
        let (name, longest_message) = match &*self.platform {
            "discord" => ("Discord", 1900),
            "lark" | "feishu" => ("Feishu", 3500),
            "kook" => ("KOOK", 3500),
            "dingtalk" => ("DingTalk", 3500),
            "slack" => ("Slack", 3500),
            "matrix" => ("Matrix", 3500),
            "telegram" => ("Telegram", 3500),
            "qq" | "qqguild" | "qq-client" | "onebot" | "llonebot" => ("QQ", 1500),
            _ => ("", 1900),
        };
        Capabilities {
            longest_message,
            text: TextFormat::Plain(flatten),
            shows_figures: true,
            media: &[PartKind::Picture, PartKind::Voice, PartKind::Video, PartKind::File],
            stand_alone: &[PartKind::Voice, PartKind::Video, PartKind::File],
            unique_ids: true,
            is_public: true,
            ..Capabilities::named(name)
        }
    }

    async fn send(&self, delivery: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        let channel = self.channel_of(delivery.chat).await?;
        let mut params = json!({ "channel_id": channel });
        params["content"] = self.content_of(delivery).await?.into();
        if let Some(referrer) =
            delivery.in_reply_to.and_then(|id| self.referrers.get(&(delivery.chat.clone(), id.clone())))
        {
            params["referrer"] = referrer;
        }
        match &self.ask("message.create", &params).await?[0] {
            Value::Null => Err(PlatformError::Unconfirmed("the server lists no message as sent".into())),
            sent => Ok(sent["id"].as_str().and_then(|id| id.parse().ok())),
        }
    }

    async fn message(&self, chat: &ChatKey, id: &MessageId) -> Result<Excerpt, PlatformError> {
        self.quoted.get(chat, id)
    }

    async fn delete(&self, chat: &ChatKey, id: &MessageId) -> Result<(), PlatformError> {
        let params = json!({ "channel_id": self.channel_of(chat).await?, "message_id": id.to_string() });
        self.ask("message.delete", &params).await.map(drop)
    }

    async fn locate_file(&self, _chat: &ChatKey, file_id: &str) -> Result<Download, PlatformError> {
        self.server.download(file_id).await.map(Download::Bytes)
    }

    async fn locate_media(&self, attachment: &Attachment) -> Result<Download, PlatformError> {
        self.server.download(attachment.file.as_deref().ok_or(PlatformError::Unsupported)?).await.map(Download::Bytes)
    }
}
