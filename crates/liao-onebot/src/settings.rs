//! `[onebot]`.

use std::{
    net::{Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::Duration,
};

use liao_core::settings::BadSetting;
use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use crate::downstream::{self, DownstreamSettings};

/// `[onebot]`: the connections to gateways.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OneBotSettings {
    /// Whether OneBot is used and its port open. If unset, it is where this table is written or no other platform is.
    pub enable: Option<bool>,
    /// Where gateways dial in.
    pub listen: SocketAddr,
    /// What gateways must present. It cannot be empty.
    #[schemars(with = "String")]
    pub token: SecretString,
    /// Gateways that liao dials.
    pub forward: Vec<ForwardSettings>,
    /// Bots behind liao, such as NoneBot or AstrBot, which liao dials as a gateway would.
    pub downstream: Vec<DownstreamSettings>,
    /// Whether messages that were missed while disconnected are fetched from the gateway's history.
    pub catch_up: bool,
    /// How long the gateway has to answer an action, beside one second for each 256 KiB sent.
    pub timeout_seconds: u64,
    /// A connection on which nothing arrives for this long, not even the answer to a ping, is dropped.
    pub silence_seconds: u64,
    /// A folder that the gateway sees under the same absolute path. Files and large pictures are then sent through it.
    pub shared_folder: Option<PathBuf>,
}

impl Default for OneBotSettings {
    fn default() -> Self {
        Self {
            enable: None,
            listen: (Ipv4Addr::LOCALHOST, 6700).into(),
            token: SecretString::default(),
            forward: Vec::new(),
            downstream: Vec::new(),
            catch_up: true,
            timeout_seconds: 30,
            silence_seconds: 90,
            shared_folder: None,
        }
    }
}

/// `[[onebot.forward]]`: a gateway's WebSocket server.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForwardSettings {
    /// Its address, such as `ws://127.0.0.1:3001/`.
    #[schemars(with = "String")]
    pub url: Url,
    /// Its token, if that is not `onebot.token`.
    #[schemars(with = "Option<String>")]
    pub token: Option<SecretString>,
}

impl OneBotSettings {
    /// Checks each value.
    pub fn validate(&self) -> Result<(), BadSetting> {
        let check = BadSetting::unless;
        let check_token = |key, token: &SecretString| {
            let token = token.expose_secret();
            check(!token.is_empty(), key, "must not be empty: whoever connects can speak as any admin")?;
            check(token.bytes().all(|byte| byte.is_ascii_graphic()), key, "must be ASCII, without spaces")
        };
        check_token("token", &self.token)?;
        for target in &self.forward {
            check(matches!(target.url.scheme(), "ws" | "wss"), "forward.url", "must start with ws:// or wss://")?;
            target.token.iter().try_for_each(|token| check_token("forward.token", token))?;
        }
        downstream::validate(&self.downstream, self.listen)?;
        for token in self.downstream.iter().flat_map(|bot| &bot.token).map(ExposeSecret::expose_secret) {
            let is_usable = !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic());
            check(
                is_usable,
                "downstream.token",
                "must be ASCII, without spaces; leave it out if the bot asks for none",
            )?;
        }
        for (key, seconds) in [("timeout_seconds", self.timeout_seconds), ("silence_seconds", self.silence_seconds)] {
            check((1..=3600).contains(&seconds), key, "must be between 1 and 3600")?;
        }
        check(self.shared_folder.iter().all(|path| path.is_absolute()), "shared_folder", "must be an absolute path")
    }

    pub(crate) fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds)
    }

    pub(crate) fn silence(&self) -> Duration {
        Duration::from_secs(self.silence_seconds)
    }
}
