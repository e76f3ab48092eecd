//! Settings that are tried on a chat without being saved.

use anyhow::anyhow;
use liao_core::{ids::ChatKey, settings::Settings};
use serde_json::{Map, Value};

use super::{Config, chats, rewrite::set_key, stamps::Stamps};
use crate::Home;

/// The settings as they would be with `changes` in the chat's table. Each has a key of `[chat]`, such as
/// `talkativeness.max_share`, and a null takes the key out.
pub fn trial_settings(
    config: &Config,
    home: &Home,
    chat: &ChatKey,
    changes: &Map<String, Value>,
) -> anyhow::Result<Settings> {
    let mut tree = config.file.tree.clone();
    let table = chats::table_name(&tree, chat);
    for (key, value) in changes {
        let key = key.strip_prefix("chat.").unwrap_or(key);
        let path: Vec<_> = ["chats", &table].into_iter().chain(key.split('.')).collect();
        set_key(&mut tree, &path, value.clone())?;
    }
    chats::resolve(&tree, home.path(), &mut Stamps::default()).map_err(|fault| {
        let key = fault.path.get(2..).unwrap_or_default().join(".");
        let suggestion = fault.suggestion.map(|suggestion| format!("; {suggestion}"));
        anyhow!("`{key}`: {}{}", fault.message, suggestion.unwrap_or_default())
    })
}
