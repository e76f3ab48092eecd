//! AstrBot's connections to platforms that liao has too, and whose ids are whose.

use liao_core::ids::{AccountId, ChatKey, GroupId, Realm, ThreadId, UserId};
use serde_json::{Value, json};

use crate::{
    found::{Found, Platform},
    left::Why,
    values::{Loose, positive},
};

/// The type of a OneBot connection, which old sessions also have as its name.
pub const ONEBOT: &str = "aiocqhttp";
const TELEGRAM_API: &str = "https://api.telegram.org";
const OPENID_CHARS: usize = 32;

/// What a connection leads to.
#[derive(Clone, PartialEq, Eq)]
pub enum Link {
    /// AstrBot does not store its account.
    OneBot,
    Telegram(AccountId),
    QqOfficial(AccountId),
}

impl Link {
    /// The link of an entry of `platform`. One that is switched off must not go online in liao.
    pub fn of(entry: &Value) -> Result<Self, Why> {
        let number = |id: Option<i64>| id.filter(|_| entry["enable"] != false).ok_or(Why::Unused);
        let account = |written: String| written.parse().map_err(|_| Why::Unreadable);
        match entry["type"].text() {
            ONEBOT => Ok(Self::OneBot),
            "telegram" => {
                let bot = entry["telegram_token"].text().split_once(':').and_then(|(bot, _)| positive(bot));
                account(format!("telegram:{}", number(bot)?)).map(Self::Telegram)
            }
            "qq_official" | "qq_official_webhook" => {
                account(format!("qq.{}:bot", number(entry["appid"].number())?)).map(Self::QqOfficial)
            }
            _ => Err(Why::OtherPlatform),
        }
    }

    pub fn account(&self) -> Option<&AccountId> {
        match self {
            Self::OneBot => None,
            Self::Telegram(account) | Self::QqOfficial(account) => Some(account),
        }
    }

    fn realm(&self) -> Realm {
        self.account().map_or(Realm::ONEBOT, AccountId::realm)
    }

    /// The person, if `id` has the form that people's ids have here.
    pub fn person(&self, id: &str) -> Option<UserId> {
        let fits = match self {
            Self::OneBot | Self::Telegram(_) => positive(id).is_some(),
            Self::QqOfficial(_) => is_openid(id),
        };
        UserId::new(&self.realm(), id).ok().filter(|_| fits)
    }

    /// Likewise the group, or a topic of it, which is written `group#topic`.
    pub fn group(&self, id: &str) -> Option<ChatKey> {
        let (id, topic) = id.split_once('#').map_or((id, None), |(id, topic)| (id, Some(topic)));
        let fits = match self {
            Self::OneBot => positive(id).is_some(),
            Self::Telegram(_) => id.strip_prefix('-').and_then(positive).is_some(),
            Self::QqOfficial(_) => is_openid(id),
        };
        let group = GroupId::new(&self.realm(), id).ok().filter(|_| fits)?;
        match topic {
            Some(topic) => Some(ChatKey::Thread(group, ThreadId::new(topic).ok()?)),
            None => Some(ChatKey::Group(group)),
        }
    }
}

/// The guilds that liao does not serve have numbers instead.
fn is_openid(id: &str) -> bool {
    id.len() == OPENID_CHARS && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// An id that may be written as a number.
pub fn written(id: &Value) -> String {
    id.as_i64().map_or_else(|| id.text().to_owned(), |number| number.to_string())
}

pub fn read(settings: &Value, found: &mut Found) {
    for entry in settings["platform"].items() {
        let name = entry["id"].text();
        match Link::of(entry) {
            Ok(Link::OneBot) => {}
            Ok(Link::Telegram(account)) => {
                let mut table = json!({ "token": entry["telegram_token"].text() });
                let api = entry["telegram_api_base_url"].text().trim_end_matches('/').trim_end_matches("/bot");
                if !["", TELEGRAM_API].contains(&api) {
                    table["api_url"] = api.into();
                }
                found.platforms.push(Platform { key: "telegram", account, table });
            }
            // Its address is the operator's to choose.
            Ok(Link::QqOfficial(_)) if entry["type"] == "qq_official_webhook" => {
                found.leave(name, Why::SetUpAnew("qq-official"));
            }
            Ok(Link::QqOfficial(account)) => {
                let table = json!({ "app_id": written(&entry["appid"]), "secret": entry["secret"].text() });
                found.platforms.push(Platform { key: "qq_official", account, table });
            }
            Err(why) => found.leave(name, why),
        }
    }
}
