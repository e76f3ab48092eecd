//! `[[satori]]`.

use liao_core::{ids::AccountId, settings::BadSetting};
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::{Position, Url};

/// `[[satori]]`: one Satori server, with all of its logins.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SatoriSettings {
    /// Its address, such as `http://127.0.0.1:5140/satori` for Koishi.
    #[schemars(with = "String")]
    pub url: Url,
    /// Its token, if it has one.
    #[schemars(with = "Option<String>")]
    pub token: Option<SecretString>,
}

impl SatoriSettings {
    /// Checks each value.
    pub fn validate(&self) -> Result<(), BadSetting> {
        let is_address = matches!(self.url.scheme(), "http" | "https" | "ws" | "wss");
        BadSetting::unless(is_address, "url", "must start with https:// or http://")?;
        let is_token = |token: &SecretString| token.expose_secret().bytes().all(|byte| byte.is_ascii_graphic());
        BadSetting::unless(self.token.iter().all(is_token), "token", "must be ASCII, without spaces")
    }

    /// What stands for the server in the status while none of its logins is known. Theirs are `satori.PLATFORM:ID`.
    pub fn account(&self) -> AccountId {
        format!("satori:{}", &self.url[Position::BeforeHost..Position::AfterPort]).parse().unwrap_or_default()
    }

    /// The address below which the API lies. People also paste that of the events.
    pub(crate) fn base(&self) -> String {
        let url = &self.url[..Position::AfterPath];
        let url = url.strip_prefix("ws").map_or_else(|| url.to_owned(), |rest| format!("http{rest}"));
        format!("{}/v1", url.trim_end_matches('/').trim_end_matches("/events").trim_end_matches("/v1"))
    }
}
