//! `[[onebot.downstream]]`.

use std::{collections::HashSet, net::SocketAddr};

use liao_core::{ids::ChatKey, settings::BadSetting, tool::portable_name};
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use crate::socket::place;

/// `[[onebot.downstream]]`: a bot behind liao, such as NoneBot or AstrBot.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DownstreamSettings {
    /// Its reverse WebSocket, such as `ws://127.0.0.1:8080/onebot/v11/ws`.
    #[schemars(with = "String")]
    pub url: Url,
    /// The token that it asks of a gateway, if it asks for one.
    #[schemars(with = "Option<String>")]
    pub token: Option<SecretString>,
    /// What the log, the dashboard and the model call it. Without one, its host and port.
    pub name: Option<String>,
    /// If not empty, the only chats that it hears and acts in, such as `"group-30001"`.
    #[serde(default)]
    pub chats: Vec<ChatKey>,
    /// A message that starts with one of these is left to it, however long it takes.
    #[serde(default)]
    pub slow_prefixes: Vec<String>,
    /// Those of liao's own commands that it gets first. liao runs one only if it does not answer.
    #[serde(default = "only_help")]
    pub shared_commands: Vec<String>,
    /// Actions that it may use although they hand out the account's credentials, such as `"get_cookies"`.
    #[serde(default)]
    pub allow_actions: Vec<String>,
    /// Its commands that the model may run.
    #[serde(default)]
    pub tools: Vec<DownstreamTool>,
}

/// `[[onebot.downstream.tools]]`: a command of that bot's, as a tool.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DownstreamTool {
    /// In ASCII letters, digits and `_`. The model and `[permissions]` know the tool as `downstream__NAME`.
    pub name: String,
    /// Tells the model what the command does.
    pub description: String,
    /// What a person would type, such as `/jrrp`.
    pub command: String,
    /// Tells the model what to put after the command, if that takes anything.
    pub argument: Option<String>,
    /// How long the run waits for the answer.
    #[serde(default = "usual_wait")]
    pub wait_seconds: u64,
}

fn only_help() -> Vec<String> {
    vec!["/help".into()]
}

fn usual_wait() -> u64 {
    20
}

impl DownstreamSettings {
    /// What it is called.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_else(|| place(&self.url))
    }

    pub(super) fn covers(&self, chat: &ChatKey) -> bool {
        self.chats.is_empty() || self.chats.contains(chat)
    }

    pub(super) fn shares(&self, command: &str) -> bool {
        self.shared_commands.iter().any(|shared| shared.trim_start_matches('/').eq_ignore_ascii_case(command))
    }

    /// One of liao's own commands must be named in full: a prefix such as `/` does not give it away.
    pub(super) fn is_slow(&self, text: &str, command: Option<&str>) -> bool {
        self.slow_prefixes.iter().any(|prefix| match command {
            Some(command) => prefix.strip_prefix('/') == Some(command),
            None => text.starts_with(prefix),
        })
    }
}

impl DownstreamTool {
    pub(super) fn full_name(&self) -> String {
        format!("downstream__{}", self.name)
    }
}

/// Checks all values but the tokens. liao's own listener is at `listen`.
pub(crate) fn validate(bots: &[DownstreamSettings], listen: SocketAddr) -> Result<(), BadSetting> {
    let own_places =
        [listen.to_string(), format!("127.0.0.1:{}", listen.port()), format!("localhost:{}", listen.port())];
    let mut names = HashSet::new();
    let mut tool_names = HashSet::new();
    for bot in bots {
        let name = bot.name();
        let check = |holds: bool, key, problem: &str| match holds {
            true => Ok(()),
            false => Err(BadSetting { key, problem: format!("{problem} (in `{name}`)") }),
        };
        check(matches!(bot.url.scheme(), "ws" | "wss"), "downstream.url", "must start with ws:// or wss://")?;
        let is_own = own_places.iter().any(|own| own == place(&bot.url));
        check(!is_own, "downstream.url", "is where liao itself listens; give the other bot a port of its own")?;
        check(!name.trim().is_empty(), "downstream.name", "must not be empty")?;
        check(names.insert(name), "downstream.name", "must differ from the other bots' names")?;
        let all_have_text = bot.slow_prefixes.iter().all(|prefix| !prefix.trim().is_empty());
        check(all_have_text, "downstream.slow_prefixes", "must not hold an empty text")?;
        for tool in &bot.tools {
            let is_portable = !tool.name.is_empty() && portable_name(&tool.full_name()) == tool.full_name();
            check(is_portable, "downstream.tools.name", "must be a short name of ASCII letters, digits and `_`")?;
            check(tool_names.insert(&tool.name), "downstream.tools.name", "must differ from the other tools' names")?;
            check(!tool.command.trim().is_empty(), "downstream.tools.command", "must not be empty")?;
            check(
                (1..=300).contains(&tool.wait_seconds),
                "downstream.tools.wait_seconds",
                "must be between 1 and 300",
            )?;
        }
    }
    Ok(())
}
