//! `[bot]`, `[chat]` and `[chats]`, resolved into what the engine sees.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use liao_core::{BotSettings, ChatKey, ChatSettings, Limits, Persona, Settings, lay_over};
use serde_json::Value;

use super::{
    file::read_text,
    problem::{Fault, typed},
    stamps::Stamps,
    table, zone,
};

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
    let mut chats = HashMap::new();
    for (name, own) in table::<serde_json::Map<String, Value>>(tree, "chats")? {
        let within = |fault: Fault| fault.within(&["chats", &name]);
        let key: ChatKey = name.parse().map_err(|error| within(Fault::at("", error)))?;
        let mut both = defaults.clone();
        let own_keys = dotted_keys(&own);
        lay_over(&mut both, own);
        if chats.insert(key, chat_from(&both, own_keys).map_err(within)?).is_some() {
            return Err(within(Fault::at("", format!("is a second table for {key}"))));
        }
    }
    Ok(Settings { time_zone: zone::resolve(&bot)?, bot, chat, chats, limits, permissions: table(tree, "permissions")? })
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
            let text =
                read_text(&path).map_err(|why| Fault::at("persona_file", format!("{} {why}", path.display())))?;
            self.read.insert(path.clone(), Persona::new(&text));
        }
        Ok(self.read.get(&path).cloned())
    }
}
