//! The menu of commands that Telegram shows beside the keyboard.

use liao_core::{bot::Bot, message::clip, permissions::Level};
use serde_json::{Value, json};

const MOST_COMMANDS: usize = 100;
const DESCRIPTION_CHARS: usize = 250;

/// The parameters of `setMyCommands`. Everyone sees the menu, so it has the commands that are for everyone.
pub fn of(bot: &Bot) -> Value {
    let language = bot.settings().bot.language;
    let components = bot.registry.snapshot();
    let is_name = |name: &str| {
        (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_')
    };
    let specs = components.commands.iter().map(|command| &command.item.0);
    let listed = specs.filter(|spec| spec.default_level == Level::Anyone && is_name(&spec.name)).take(MOST_COMMANDS);
    let commands = listed.map(|spec| {
        let help = language.pick(&spec.help_zh, &spec.help_en).trim();
        let description = if help.is_empty() { &spec.name } else { help };
        json!({ "command": spec.name, "description": clip(description, DESCRIPTION_CHARS) })
    });
    json!({ "commands": commands.collect::<Vec<_>>() })
}
