//! `[[telegram]]`.

use liao_core::{ids::AccountId, settings::BadSetting};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

/// `[[telegram]]`: one bot on Telegram.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TelegramSettings {
    /// The token from @BotFather.
    #[schemars(with = "String")]
    pub token: SecretString,
    /// The Bot API's address, or that of a relay. Whoever runs it sees the token.
    #[serde(default = "default_api_url")]
    pub api_url: String,
    /// A proxy such as `http://127.0.0.1:7890` or `socks5h://127.0.0.1:1080`. If unset, `HTTPS_PROXY` applies.
    #[schemars(with = "Option<String>")]
    pub proxy: Option<SecretString>,
}

fn default_api_url() -> String {
    TelegramSettings::API_URL.into()
}

impl TelegramSettings {
    /// Telegram's own Bot API.
    pub const API_URL: &str = "https://api.telegram.org";

    /// Checks each value.
    pub fn validate(&self) -> Result<(), BadSetting> {
        let has_scheme = |url: &str, schemes: &[&str]| Url::parse(url).is_ok_and(|url| schemes.contains(&url.scheme()));
        BadSetting::unless(
            self.bot_id().is_some(),
            "token",
            "must be the digits, the colon and the letters that @BotFather gave",
        )?;
        let is_http = has_scheme(&self.api_url, &["http", "https"]);
        BadSetting::unless(is_http, "api_url", "must start with https:// or http://")?;
        let is_proxy =
            |proxy: &SecretString| has_scheme(proxy.expose_secret(), &["http", "https", "socks5", "socks5h"]);
        let problem = "must start with http://, https://, socks5:// or socks5h://";
        BadSetting::unless(self.proxy.iter().all(is_proxy), "proxy", problem)
    }

    /// The bot's account, which is known from its token.
    pub fn account(&self) -> AccountId {
        format!("telegram:{}", self.bot_id().unwrap_or_default()).parse().unwrap_or_default()
    }

    fn bot_id(&self) -> Option<u64> {
        let (id, secret) = self.token.expose_secret().split_once(':')?;
        let is_secret = !secret.is_empty() && secret.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        id.parse().ok().filter(|_| is_secret)
    }
}
