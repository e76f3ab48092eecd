//! `[[qq_official]]`.

use std::net::SocketAddr;

use liao_core::{ids::AccountId, settings::BadSetting};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use url::Url;

/// `[[qq_official]]`: one bot of QQ's developer console.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct QqOfficialSettings {
    /// Its AppID.
    #[serde(deserialize_with = "number_or_text")]
    #[schemars(with = "String")]
    pub app_id: String,
    /// Its AppSecret.
    #[schemars(with = "String")]
    pub secret: SecretString,
    /// The address of QQ's API, which also hands out the tokens.
    #[serde(default = "default_api_url")]
    pub api_url: String,
    /// Where to listen for QQ's webhook, behind an HTTPS proxy of yours. If unset, liao dials QQ's WebSocket gateway.
    pub webhook_listen: Option<SocketAddr>,
}

fn default_api_url() -> String {
    QqOfficialSettings::API_URL.into()
}

fn number_or_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        other => other.to_string(),
    })
}

impl QqOfficialSettings {
    /// QQ's own API.
    pub const API_URL: &str = "https://api.bot.qq.com";

    /// Checks each value.
    pub fn validate(&self) -> Result<(), BadSetting> {
        let is_number = (1..=20).contains(&self.app_id.len()) && self.app_id.bytes().all(|byte| byte.is_ascii_digit());
        BadSetting::unless(is_number, "app_id", "must be the digits of the AppID")?;
        let secret = self.secret.expose_secret();
        let is_secret = !secret.is_empty() && secret.bytes().all(|byte| byte.is_ascii_graphic());
        BadSetting::unless(is_secret, "secret", "must be the AppSecret, without spaces")?;
        let is_http = Url::parse(&self.api_url).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
        BadSetting::unless(is_http, "api_url", "must start with https:// or http://")
    }

    /// The bot's account. Each app has ids of its own for people and groups, and so a realm of its own.
    pub fn account(&self) -> AccountId {
        format!("qq.{}:bot", self.app_id).parse().unwrap_or_default()
    }
}
