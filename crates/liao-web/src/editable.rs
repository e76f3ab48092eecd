//! The allow-list: every key of `liao.toml` that the web may read and change. All others need the file.

use liao_core::{
    bot::Bot,
    catalogue::Language,
    ids::ChatKey,
    model::Task,
    permissions::{Level, Rule},
    settings::{BotSettings, ChatSettings, Limits, Settings},
    tool::{portable_schema, schema_of},
};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::{Edit, PluginTable, SettingsView};

/// The plugin whose tools reach the machine. It can be switched off here, and nothing else.
const SYSTEM_TOOLS: &str = "system_tools";

const BOT: &[&str] = &["name", "aliases", "language", "time_zone"];
const CHAT: &[&str] = &[
    "mode",
    "actor_task_name",
    "shadow",
    "talkativeness.unprompted_per_hour",
    "talkativeness.max_share",
    "talkativeness.quiet_hours",
    "enable_sub_agent_collaboration",
    "enable_cooldown",
    "native_multimodal",
    "voice_replies",
    "enable_llm_stream",
    "wake_prefixes",
    "follow_ups.enable",
    "knowledge",
    "welcome",
    "welcome_in_persona",
    "working_sign_seconds",
    "debounce_ms",
    "history_lines",
    "learn",
    "split.enable",
    "typing.enable",
];
/// For all chats at once, these are set under `[limits]`.
const ONE_CHAT: &[&str] = &["daily_cost", "daily_tokens"];
const LIMITS: &[&str] = &[
    "enable",
    "daily_cost",
    "chat_daily_cost",
    "user_daily_cost",
    "learning_share",
    "strangers_share",
    "daily_tokens",
    "chat_daily_tokens",
    "user_daily_tokens",
    "daily_pictures",
    "user_daily_pictures",
    "daily_speech_chars",
    "user_daily_speech_chars",
    "user_per_minute",
    "chat_per_minute",
    "sends_per_minute",
    "loop_guard_turns",
    "max_age_minutes",
    "allow_groups",
    "deny_groups",
    "allow_users",
    "allow_private",
    "deny_users",
    "blocked_words",
    "trace_days",
];

/// A setting that can be changed.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Field {
    /// Its key.
    path: Vec<String>,
    /// The JSON Schema of its value.
    schema: Value,
    /// Its value now.
    value: Value,
    /// For one chat's setting, whether that chat's table sets it. Null puts it back to the default.
    own: bool,
}

impl Field {
    fn new(path: Vec<String>, schema: Value, value: Value) -> Self {
        Self { path, schema, value, own: false }
    }
}

/// A tool or a command, and who may use it.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Permission {
    /// Its key under `[permissions]`. A command's starts with `/`.
    name: String,
    /// The plugin that brings it.
    plugin: String,
    /// What it does.
    description: String,
    /// The rule in force. Without one it is denied.
    rule: Option<Rule>,
    /// Whether the rule can be changed here.
    editable: bool,
}

/// Whether being an admin gives a way into the machine, so that the web must not make anyone one. A table that is
/// switched off counts: the web can switch it off, and what it did meanwhile would outlast that.
pub(crate) fn admins_reach_machine(view: &SettingsView) -> bool {
    view.plugins.iter().any(|plugin| plugin.name == SYSTEM_TOOLS && !plugin.table.is_null())
}

/// Every listed setting but those of single chats and permissions.
pub(crate) fn fields(settings: &Settings, view: &SettingsView) -> Vec<Field> {
    let admins = (!admins_reach_machine(view)).then_some(&"admins");
    let mut fields = pick::<BotSettings>(&["bot"], BOT.iter().chain(admins), &settings.bot);
    fields.extend(pick::<ChatSettings>(&["chat"], CHAT, &settings.chat));
    fields.extend(pick::<Limits>(&["limits"], LIMITS, &settings.limits));
    fields.extend(Task::BUILT_IN.iter().map(Task::as_str).map(|task| {
        let models = view.tasks.get(task).cloned().unwrap_or_default();
        Field::new(path(&["tasks"], task), json!({ "type": "array", "items": { "type": "string" } }), models.into())
    }));
    fields.extend(view.plugins.iter().flat_map(plugin_fields));
    fields.extend(view.external.iter().map(|setting| {
        Field::new(path(&["plugins", &setting.plugin], &setting.key), setting.schema.clone(), setting.value.clone())
    }));
    fields
}

pub(crate) fn chat_fields(settings: &Settings, key: &ChatKey) -> Vec<Field> {
    let fields =
        pick::<ChatSettings>(&["chats", &key.to_string()], CHAT.iter().chain(ONE_CHAT), settings.for_chat(key));
    let own_keys = settings.chats.get(key).map_or(&[][..], |table| &table.own_keys);
    fields.into_iter().map(|field| Field { own: own_keys.contains(&field.path[2..].join(".")), ..field }).collect()
}

fn path(table: &[&str], key: &str) -> Vec<String> {
    table.iter().copied().chain(key.split('.')).map(str::to_owned).collect()
}

fn pick<'a, T: JsonSchema + Serialize>(
    table: &[&str],
    keys: impl IntoIterator<Item = &'a &'a str>,
    values: &T,
) -> Vec<Field> {
    let schema = portable_schema(&schema_of::<T>());
    let values = json!(values);
    let field = |key: &&str| {
        let schema = key.split('.').fold(&schema, |schema, name| &schema["properties"][name]);
        let value = key.split('.').fold(&values, |value, name| &value[name]);
        Field::new(path(table, key), schema.clone(), value.clone())
    };
    keys.into_iter().map(field).collect()
}

/// Of a plugin's table, only switches and numbers are listed: those hold no path, no address and no key.
fn plugin_fields(plugin: &PluginTable) -> Vec<Field> {
    let field = |key: &str, schema, value| Field::new(path(&["plugins", &plugin.name], key), schema, value);
    let switch = field("enable", json!({ "type": "boolean" }), plugin.enabled.into());
    if plugin.name == SYSTEM_TOOLS {
        return Vec::from_iter(plugin.enabled.then_some(switch));
    }
    if !plugin.in_dashboard {
        return Vec::new();
    }
    let schema = portable_schema(&plugin.schema);
    let plain = |(_, schema): &(_, &Value)| matches!(schema["type"].as_str(), Some("boolean" | "integer" | "number"));
    let rest =
        schema["properties"].as_object().into_iter().flatten().filter(plain).map(|(key, schema)| {
            field(key, schema.clone(), plugin.table.get(key).unwrap_or(&schema["default"]).clone())
        });
    [switch].into_iter().chain(rest).collect()
}

/// Every tool and command. Only their exact names are keys, since a pattern could stand for a system tool.
pub(crate) fn permissions(bot: &Bot, language: Language) -> Vec<Permission> {
    let components = bot.registry.snapshot();
    let settings = bot.settings();
    let tools = components.tools.iter().map(|tool| {
        let spec = &tool.item.spec;
        let default = spec.default_rule.as_ref();
        // An entry under `[chat]` would hide a change that is made here.
        let of_chats = settings.chat.permissions.entry_for(spec);
        Permission {
            name: spec.name.clone(),
            plugin: tool.signature.plugin.to_string(),
            description: spec.description.clone(),
            rule: of_chats.or(settings.permissions.entry_for(spec)).or(default).cloned(),
            // A tool that comes restricted to admins may reach the machine, as one that saves files does.
            editable: &*tool.signature.plugin != SYSTEM_TOOLS
                && default.is_none_or(|rule| rule.level != Level::Admin)
                && of_chats.is_none(),
        }
    });
    let commands = components.commands.iter().map(|command| {
        let spec = &command.item.0;
        let name = format!("/{}", spec.name);
        let default = Rule { level: spec.default_level, ..Rule::ANYONE };
        let of_chats = settings.chat.permissions.named(&name);
        Permission {
            rule: Some(of_chats.or(settings.permissions.named(&name)).cloned().unwrap_or(default)),
            name,
            plugin: command.signature.plugin.to_string(),
            description: language.pick(&spec.help_zh, &spec.help_en).clone(),
            editable: of_chats.is_none(),
        }
    });
    tools.chain(commands).collect()
}

/// The first of `edits` that the web may not make.
pub(crate) fn refused<'a>(edits: &'a [Edit], bot: &Bot, view: &SettingsView) -> Option<&'a Edit> {
    let settings = bot.settings();
    let fields = fields(&settings, view);
    let permissions = permissions(bot, settings.bot.language);
    let allowed = |edit: &&Edit| match &edit.path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["plugins", SYSTEM_TOOLS, "enable"] => edit.value == false && admins_reach_machine(view),
        ["permissions", name] => permissions.iter().any(|entry| entry.name == *name && entry.editable),
        ["chats", key, rest @ ..] => {
            key.parse().is_ok_and(|parsed: ChatKey| parsed.to_string() == *key)
                && CHAT.iter().chain(ONE_CHAT).any(|listed| listed.split('.').eq(rest.iter().copied()))
        }
        _ => fields.iter().any(|field| field.path == edit.path),
    };
    edits.iter().find(|edit| !allowed(edit))
}
