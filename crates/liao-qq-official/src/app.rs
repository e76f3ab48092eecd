//! One app, and what both ways of receiving its events share.

use std::sync::Arc;

use liao_core::{
    ids::{AccountId, ChatKey, Realm},
    platform::{PlatformError, PlatformParts, Presence, QuotedMessages, Troubles},
};
use parking_lot::Mutex;

use crate::{api::Api, codes::ApiError, handles::Handles, sequence::Sequence, settings::QqOfficialSettings};

pub struct App {
    pub parts: PlatformParts,
    pub api: Api,
    pub account: AccountId,
    pub realm: Realm,
    pub handles: Handles,
    pub sequence: Sequence,
    pub quoted: QuotedMessages,
    /// The bot has another id in every group, so its name is all that it is known by.
    name: Mutex<Option<String>>,
}

impl App {
    pub async fn open(settings: &QqOfficialSettings, parts: PlatformParts, troubles: Arc<Troubles>) -> Self {
        let account = settings.account();
        Self {
            api: Api::new(settings, parts.network.clone(), troubles),
            handles: Handles::load(parts.kv.clone(), format!("{}/handles/", settings.app_id)).await,
            sequence: Sequence::new(parts.kv.clone(), format!("{}/msg_seq", settings.app_id)),
            quoted: QuotedMessages::default(),
            name: Mutex::default(),
            realm: account.realm(),
            account,
            parts,
        }
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.name.lock().as_deref() == Some(name)
    }

    pub fn set_name(&self, presence: &Presence, name: Option<&str>) {
        if let Some(name) = name {
            *self.name.lock() = Some(name.to_owned());
            presence.name(name);
        }
    }

    /// Asks for the bot's name, unless it is known.
    pub async fn learn_name(&self, presence: &Presence) -> Result<(), ApiError> {
        if self.name.lock().is_none() {
            self.set_name(presence, self.api.get("/users/@me").await?["username"].as_str());
        }
        Ok(())
    }

    /// The path of a chat in the API.
    pub fn path_of(&self, chat: &ChatKey) -> Result<String, PlatformError> {
        let (kind, realm, openid) = match chat {
            ChatKey::Group(group) => ("groups", group.realm(), group.native()),
            ChatKey::Private(person) => ("users", person.realm(), person.native()),
            ChatKey::Thread(..) => return Err(PlatformError::Refused("QQ has no threads".into())),
        };
        match realm == self.realm && is_openid(&openid) {
            true => Ok(format!("/v2/{kind}/{openid}")),
            false => Err(PlatformError::Refused(format!("{chat} is no chat of this app's"))),
        }
    }
}

/// Whether it can stand in a path or a tag.
pub fn is_openid(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}
