//! Changing one chat's settings from a command or the dashboard.

use std::{fs, path::Path, sync::Arc};

use anyhow::ensure;
use liao_core::{ChatEditor, ChatEditorService, ChatKey, Plugin, PluginContext, async_trait};
use serde_json::Value;

use crate::{
    config::{Problem, read_text, set_key},
    home::{PERSONAS, write_private},
    in_force::InForce,
};

const PERSONA_FILE: &str = "persona_file";

/// The plugin that offers the [`ChatEditor`], and their tables to external plugins.
pub(crate) struct Editor(pub Arc<InForce>);

#[async_trait]
impl Plugin for Editor {
    fn name(&self) -> &str {
        "settings"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        context.registrar.service("plugin_tables", self.0.plugin_tables.subscribe())?;
        Ok(context.registrar.service::<ChatEditorService>("chat_editor", self.0.clone())?)
    }
}

#[async_trait]
impl ChatEditor for InForce {
    async fn set(&self, chat: ChatKey, path: &[&str], value: Value) -> anyhow::Result<()> {
        ensure!(!path.is_empty(), "no key is named");
        // Whoever can name the file can have the bot read out any file, `liao.toml` included.
        ensure!(path[0] != PERSONA_FILE || value.is_null(), "`{PERSONA_FILE}` can only be set in liao.toml itself");
        let chat = chat.to_string();
        self.edit(|tree| set_key(tree, &[&["chats", &chat], path].concat(), value)).await
    }

    async fn set_persona(&self, chat: ChatKey, persona: Option<&str>) -> anyhow::Result<()> {
        self.write_persona(&["chats", &chat.to_string()], persona).await
    }

    fn persona_choices(&self, chat: ChatKey) -> Vec<String> {
        let entries = fs::read_dir(self.home.path().join(PERSONAS)).into_iter().flatten().flatten();
        // A link could lead to any file.
        let files = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()));
        let texts = files.filter(|entry| read_text(&entry.path()).is_ok());
        let mut names: Vec<_> = texts.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        names.retain(|name| !name.starts_with('.') && written_for(name).is_none_or(|owner| owner == chat));
        names.sort();
        names
    }

    async fn choose_persona(&self, chat: ChatKey, name: &str) -> anyhow::Result<()> {
        ensure!(self.persona_choices(chat).iter().any(|choice| choice == name), "there is no such persona");
        let file = format!("{PERSONAS}/{name}");
        self.edit(|tree| set_key(tree, &["chats", &chat.to_string(), PERSONA_FILE], file.into())).await
    }

    fn model_choices(&self) -> Vec<String> {
        self.config().model_choices()
    }
}

impl InForce {
    /// Sets the persona of a table. Its file is overwritten only if no other table shares it, and a chat's only if it
    /// was written for that chat.
    pub async fn write_persona(&self, table: &[&str], persona: Option<&str>) -> anyhow::Result<()> {
        let key = [table, &[PERSONA_FILE]].concat();
        let Some(persona) = persona.filter(|text| !text.trim().is_empty()) else {
            return self.edit(|tree| set_key(tree, &key, Value::Null)).await;
        };
        // Settings that are broken would refuse the edit only after the persona is written.
        self.reload().await.map_err(Problem::without_place)?;
        self.edit(|tree| {
            let named = key.iter().fold(&*tree, |table, step| &table[step]).as_str();
            let is_its_own = |file: &&str| match table {
                ["chats", chat] => written_for(file).is_some_and(|owner| owner.to_string() == *chat),
                _ => true,
            };
            let own = named.filter(is_its_own).filter(|file| users_of(tree, self.home.path(), file) == 1);
            let own = own.map(str::to_owned);
            let file = own.unwrap_or_else(|| unused_file(tree, self.home.path(), table[table.len() - 1]));
            write_private(&self.home.path().join(&file), &format!("{}\n", persona.trim_end()))?;
            set_key(tree, &key, file.into())
        })
        .await
    }
}

/// The chat after which [`unused_file`] has named `file`.
fn written_for(file: &str) -> Option<ChatKey> {
    let stem = Path::new(file).file_stem()?.to_str()?;
    stem.parse().ok().or_else(|| stem.rsplit_once('-')?.0.parse().ok())
}

/// The first of `personas/KEY.md`, `personas/KEY-2.md` and so on that is no table's persona.
fn unused_file(tree: &Value, home: &Path, key: &str) -> String {
    let mut file = format!("{PERSONAS}/{key}.md");
    let mut number = 1;
    while home.join(&file).exists() && users_of(tree, home, &file) > 0 {
        number += 1;
        file = format!("{PERSONAS}/{key}-{number}.md");
    }
    file
}

/// How many tables name `file` as their persona.
fn users_of(tree: &Value, home: &Path, file: &str) -> usize {
    let real = |file: &str| home.join(file).canonicalize().ok();
    let chats = tree["chats"].as_object().into_iter().flat_map(|chats| chats.values());
    let named = chats.chain([&tree["bot"], &tree["chat"]]).filter_map(|table| table[PERSONA_FILE].as_str());
    named.filter(|other| real(other) == real(file)).count()
}
