//! `[bot]`, `[chat]` and `[chats]`, resolved into what the engine sees.

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use liao_core::{
    catalogue::{Language, Localize},
    ids::ChatKey,
    settings::{BotSettings, ChatSettings, Limits, Persona, Settings, lay_over},
};
use liao_personas::BadPersona;
use serde_json::{Value, json};

use super::{
    problem::{Fault, table, typed},
    stamps::Stamps,
    zone,
};
use crate::persona_library::read_persona;

/// Reads the tables that core owns, and the persona files that they name.
pub(super) fn resolve(tree: &Value, home: &Path, stamps: &mut Stamps) -> Result<Settings, Fault> {
    let bot: BotSettings = table(tree, "bot")?;
    if bot.name.trim().is_empty() {
        return Err(Fault::at("bot.name", "must not be empty"));
    }
    let limits: Limits = table(tree, "limits")?;
    limits.validate().map_err(|bad| Fault::from(bad).within(&["limits"]))?;

    let mut personas = Personas { home, stamps, read: HashMap::new() };
    let persona = personas.named(bot.persona_file.as_deref()).map_err(|fault| fault.within(&["bot"]))?;
    let persona = persona.unwrap_or_default();
    let mut chat_from = |table: &Value, own_keys| -> Result<Arc<ChatSettings>, Fault> {
        let mut chat = ChatSettings { own_keys, ..typed(table)? };
        chat.validate()?;
        chat.persona = personas.named(chat.persona_file.as_deref())?.unwrap_or_else(|| persona.clone());
        Ok(Arc::new(chat))
    };

    let defaults = Value::Object(table(tree, "chat")?);
    let chat = chat_from(&defaults, Vec::new()).map_err(|fault| fault.within(&["chat"]))?;
    let tables = chat_tables(tree)?;
    let mut chats = HashMap::new();
    // Groups come before threads, so a group's fault is reported at its own table.
    for (key, ChatTable { name, values }) in &tables {
        let mut layered = defaults.clone();
        if let Some(group) = key.thread().and_then(|_| tables.get(&key.without_thread())) {
            lay_over(&mut layered, group.values.clone());
        }
        // Each table keeps only its own permissions, since a nearer pattern comes before a farther name.
        layered["permissions"] = json!({});
        lay_over(&mut layered, values.clone());
        let settings = chat_from(&layered, dotted_keys(values)).map_err(|fault| fault.within(&["chats", name]))?;
        chats.insert(key.clone(), settings);
    }
    Ok(Settings { time_zone: zone::resolve(&bot)?, bot, chat, chats, limits, permissions: table(tree, "permissions")? })
}

/// A table under `[chats]`.
struct ChatTable {
    /// Its name as the file spells it.
    name: String,
    values: Value,
}

fn chat_tables(tree: &Value) -> Result<BTreeMap<ChatKey, ChatTable>, Fault> {
    let mut tables = BTreeMap::new();
    for (name, values) in table::<serde_json::Map<String, Value>>(tree, "chats")? {
        let fault = |message: String| Fault::at("", message).within(&["chats", &name]);
        let with_realm = "an id of another platform has its realm in front, as in [chats.\"group-telegram:-100\"]";
        let key = name.parse::<ChatKey>().map_err(|error| fault(error.to_string()).suggest(with_realm))?;
        if tables.contains_key(&key) {
            return Err(fault(format!("is a second table for {key}")));
        }
        tables.insert(key, ChatTable { name, values });
    }
    Ok(tables)
}

/// The name of a chat's table: as the file spells it, if it has one.
pub(crate) fn table_name(tree: &Value, chat: &ChatKey) -> String {
    let mut names = tree["chats"].as_object().into_iter().flat_map(|tables| tables.keys());
    let written = names.find(|name| name.parse::<ChatKey>().is_ok_and(|key| key == *chat));
    written.cloned().unwrap_or_else(|| chat.to_string())
}

/// The keys of a table, and those of the tables within it.
fn dotted_keys(table: &Value) -> Vec<String> {
    let mut keys = Vec::new();
    for (key, value) in table.as_object().into_iter().flatten() {
        keys.push(key.clone());
        keys.extend(dotted_keys(value).iter().map(|inner| format!("{key}.{inner}")));
    }
    keys
}

/// Reads each persona file once, however many chats share it.
struct Personas<'a> {
    home: &'a Path,
    stamps: &'a mut Stamps,
    read: HashMap<PathBuf, Persona>,
}

impl Personas<'_> {
    fn named(&mut self, file: Option<&Path>) -> Result<Option<Persona>, Fault> {
        let Some(path) = file.map(|file| self.home.join(file)) else { return Ok(None) };
        if !self.read.contains_key(&path) {
            self.stamps.note(&path);
            let persona = read_persona(&path).map_err(|why| fault(&path, &why))?;
            self.read.insert(path.clone(), persona);
        }
        Ok(self.read.get(&path).cloned())
    }
}

fn fault(path: &Path, why: &BadPersona) -> Fault {
    Fault::at("persona_file", format!("{} {}", path.display(), why.localize(Language::En)))
}
