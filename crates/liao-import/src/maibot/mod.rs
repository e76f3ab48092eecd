//! MaiBot: `config/*.toml`, `data/MaiBot.db`, and its long-term memory. Version 1.0 renamed most tables and columns.

mod chats;
mod lists;
mod memory;
mod models;
mod stickers;

use std::rc::Rc;

use liao_core::ids::{AccountId, ChatKey};
use serde_json::{Value, json};

use crate::{
    database::Database,
    found::{Found, Persona},
    left::Why,
    request::Request,
    values::{self, Loose, names_in, positive},
};

const SETTINGS: &str = "bot_config.toml";
/// MaiBot's name for OneBot.
const QQ: &str = "qq";

/// Settings that are not brought over, each with the page on what liao has instead.
const OTHER_SETTINGS: [(&str, Option<&str>); 6] = [
    ("keyword_reaction.keyword_rules", Some("memory")),
    ("keyword_reaction.regex_rules", Some("memory")),
    ("message_receive.ban_words", None),
    ("message_receive.ban_msgs_regex", None),
    ("personality.multiple_reply_style", None),
    ("personality.states", None),
];

pub fn read(request: &Request) -> anyhow::Result<Found> {
    // The second of each is where its compose file puts them.
    let config = request.folder_with(SETTINGS, &["config", "docker-config/mmc"])?;
    let data = request.folder_with("MaiBot.db", &["data", "data/MaiMBot"]);
    let settings = values::read(&config.join(SETTINGS))?;
    let mut found = Found::default();
    let data = data.unwrap_or_else(|_| {
        found.leave("data/MaiBot.db", Why::Unreadable);
        request.folder.join("data")
    });
    let plugins = [request.folder.join("plugins"), data.join("plugins")];

    read_settings(&settings, &mut found);
    models::read(&values::read(&config.join("model_config.toml"))?, &settings, &mut found);
    lists::read(&request.folder, &config, &plugins, &mut found)?;

    let given = request.accounts.first().map(|account| account.id.clone());
    let account = settings["bot"]["qq_account"].number().map(AccountId::onebot).or(given);
    let database = Rc::new(Database::open(&data.join("MaiBot.db"))?);
    let chats = chats::read(&database, account, &request.zone, &mut found)?;
    memory::read(&data, &settings, &database, &chats, &request.zone, &mut found)?;
    stickers::read(&data, &database, &chats, &mut found)?;

    for table in ["expressions", "expression", "chat_history"] {
        let counted = database.rows(table, &format!("SELECT count(*) AS count FROM {table}"))?;
        found.leave(table, Why::Entries(counted.first().and_then(|row| row["count"].as_u64()).unwrap_or(0) as usize));
    }
    let is_plugin = |name: &String| name != "hello_world_plugin" && !name.to_lowercase().contains("adapter");
    for name in plugins.iter().flat_map(|folder| names_in(folder)).filter(is_plugin) {
        found.leave(name, Why::MaiBotPlugin);
    }
    Ok(found)
}

fn read_settings(settings: &Value, found: &mut Found) {
    let name = settings["bot"]["nickname"].text();
    found.set("bot.name", name);
    found.add("bot.aliases", settings["bot"]["alias_names"].texts());
    found.set("chat.mode", "companion");
    let admins = settings["plugin"]["permission"].texts().into_iter();
    found.add("bot.admins", Vec::from_iter(admins.filter_map(|admin| positive(admin.trim_start_matches("qq:")))));

    // MaiBot writes the bot's name before the personality, which so starts with a verb.
    let personality = &settings["personality"];
    if !personality["personality"].text().is_empty() {
        let text = format!("{name}{}\n\n{}\n", personality["personality"].text(), personality["reply_style"].text());
        found.personas.push(Persona { name: name.into(), text, is_default: true, chats: Vec::new() });
    }
    let prompts = settings["chat"]["reply_style"]["chat_prompts"].or_else(&settings["chat"]["chat_prompts"]);
    for (chat, prompt) in
        prompts.or_else(&settings["experimental"]["chat_prompts"]).items().iter().filter_map(prompt_of)
    {
        let key = if chat.is_group() { "theme_guide.group" } else { "theme_guide.private" };
        found.set_in(&chat, key, prompt.into());
    }

    for server in settings["mcp"]["servers"].items() {
        let mut server = server.clone();
        if server["authorization"]["mode"] == "bearer" {
            let mut headers = server["headers"].as_object().cloned().unwrap_or_default();
            let token = server["authorization"]["bearer_token"].text();
            headers.insert("Authorization".into(), json!(format!("Bearer {token}")));
            server["headers"] = headers.into();
        }
        let is_on = server["enabled"] != false && settings["mcp"]["enable"] != false;
        found.add_server(server["name"].text(), &server, is_on);
    }

    for (key, page) in OTHER_SETTINGS {
        if !key.split('.').fold(settings, |table, key| &table[key]).items().is_empty() {
            found.leave(key, page.map_or(Why::NoCounterpart, Why::SetUpAnew));
        }
    }
    found.leave("talk_value", Why::SetUpAnew("modes"));
}

/// A chat's own prompt. Before 1.0 it is written `qq:30001:group:the prompt`.
fn prompt_of(entry: &Value) -> Option<(ChatKey, &str)> {
    let fields = ["platform", "item_id", "rule_type", "prompt"].map(|key| entry[key].text());
    let fields = entry.as_str().map_or(fields.to_vec(), |text| text.splitn(4, ':').collect());
    let [QQ, id, kind, prompt] = fields[..] else { return None };
    Some((format!("{kind}-{id}").parse().ok()?, prompt))
}
