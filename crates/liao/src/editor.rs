//! Changing one chat's settings from a command or the dashboard.

use std::{path::Path, sync::Arc};

use anyhow::{anyhow, ensure};
use liao_core::{
    async_trait,
    catalogue::Localize,
    ids::ChatKey,
    plugin::{Plugin, PluginContext},
    services::{ChatEditor, ChatEditorService, PersonaChoice},
};
use serde_json::Value;

use crate::{
    config::{Problem, set_key, table_name},
    home::{PERSONAS, write_private},
    live_config::LiveConfig,
    persona_files::{file_name, is_numbered, stem_for, written_for},
    persona_library::read_persona,
};

const PERSONA_FILE: &str = "persona_file";

/// The plugin that offers the [`ChatEditor`], and their tables to external plugins.
pub(crate) struct Editor(pub Arc<LiveConfig>);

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
impl ChatEditor for LiveConfig {
    async fn set(&self, chat: &ChatKey, path: &[&str], value: Value) -> anyhow::Result<()> {
        ensure!(!path.is_empty(), "no key is named");
        // Whoever can name the file can have the bot read out any file, `liao.toml` included.
        ensure!(path[0] != PERSONA_FILE || value.is_null(), "`{PERSONA_FILE}` can only be set in liao.toml itself");
        self.edit(|tree| set_in_chat(tree, chat, path, value)).await
    }

    async fn set_persona(&self, chat: &ChatKey, persona: Option<&str>) -> anyhow::Result<()> {
        self.write_persona(PersonaOf::Chat(chat), persona).await
    }

    async fn persona_choices(&self, chat: &ChatKey) -> Vec<PersonaChoice> {
        self.choices_for(PersonaOf::Chat(chat)).await
    }

    async fn choose_persona(&self, chat: &ChatKey, file: &str) -> anyhow::Result<()> {
        self.choose(PersonaOf::Chat(chat), file).await
    }

    fn model_choices(&self) -> Vec<String> {
        self.config().model_choices()
    }
}

fn set_in_chat(tree: &mut Value, chat: &ChatKey, path: &[&str], value: Value) -> anyhow::Result<()> {
    let name = table_name(tree, chat);
    set_key(tree, &[&["chats", &name], path].concat(), value)
}

/// A table that can name a persona.
#[derive(Clone, Copy)]
pub(crate) enum PersonaOf<'a> {
    /// `[bot]`.
    Bot,
    /// `[chat]`.
    AllChats,
    /// A table under `[chats]`.
    Chat(&'a ChatKey),
}

impl PersonaOf<'_> {
    /// The way to its `persona_file`.
    fn key(self, tree: &Value) -> Vec<String> {
        match self {
            Self::Bot => vec!["bot".into(), PERSONA_FILE.into()],
            Self::AllChats => vec!["chat".into(), PERSONA_FILE.into()],
            Self::Chat(chat) => vec!["chats".into(), table_name(tree, chat), PERSONA_FILE.into()],
        }
    }

    /// What a file that is written for it is named after.
    fn stem(self) -> String {
        match self {
            Self::Bot => "bot".into(),
            Self::AllChats => "chat".into(),
            Self::Chat(chat) => stem_for(chat),
        }
    }

    /// What is in the library stays as it is, and so does a card.
    fn may_overwrite(self, home: &Path, file: &str) -> bool {
        let path = home.join(file);
        let is_own = match self {
            Self::Chat(_) => written_for(file) == Some(self.stem()),
            _ if !path.starts_with(home.join(PERSONAS)) => true,
            _ => path.file_stem().and_then(|stem| stem.to_str()).is_some_and(|stem| is_numbered(stem, &self.stem())),
        };
        is_own && !read_persona(&path).is_ok_and(|persona| persona.card.is_some())
    }
}

impl LiveConfig {
    /// The personas in `personas/`, less those that were written for another chat.
    pub async fn choices_for(&self, table: PersonaOf<'_>) -> Vec<PersonaChoice> {
        let library = self.personas.clone();
        let mut choices = tokio::task::spawn_blocking(move || library.list()).await.unwrap_or_default();
        let own = table.stem();
        choices.retain(|choice| written_for(&choice.file).is_none_or(|owner| owner == own));
        choices
    }

    /// Gives a table one of its choices.
    pub async fn choose(&self, table: PersonaOf<'_>, file: &str) -> anyhow::Result<()> {
        let language = self.config().settings.bot.language;
        let is_choice = self.choices_for(table).await.iter().any(|choice| choice.file == file);
        ensure!(is_choice, language.pick("personas/ 里没有这个人设", "there is no such persona in personas/"));
        self.edit(|tree| set_key(tree, &table.key(tree), format!("{PERSONAS}/{file}").into())).await
    }

    /// Sets the persona of a table. Its file is overwritten only if it is the table's own and no other shares it.
    pub async fn write_persona(&self, table: PersonaOf<'_>, persona: Option<&str>) -> anyhow::Result<()> {
        let Some(persona) = persona.filter(|text| !text.trim().is_empty()) else {
            return self.edit(|tree| set_key(tree, &table.key(tree), Value::Null)).await;
        };
        let language = self.config().settings.bot.language;
        liao_personas::read(persona.as_bytes())
            .map_err(|why| anyhow!("{}{}", language.pick("这个人设", "the persona "), why.localize(language)))?;
        // Settings that are broken would refuse the edit only after the persona is written.
        self.reload().await.map_err(Problem::without_place)?;
        self.edit(|tree| {
            let key = table.key(tree);
            let named = key.iter().fold(&*tree, |table, step| &table[step]).as_str();
            let own = named.filter(|file| {
                table.may_overwrite(self.home.path(), file) && users_of(tree, self.home.path(), file) == 1
            });
            let file = own.map_or_else(|| unused_file(tree, self.home.path(), &table.stem()), str::to_owned);
            write_private(&self.home.path().join(&file), &format!("{}\n", persona.trim_end()))?;
            set_key(tree, &key, file.into())
        })
        .await
    }
}

/// The first of the files named after `stem` that is no table's persona.
fn unused_file(tree: &Value, home: &Path, stem: &str) -> String {
    let mut number = 1;
    loop {
        let file = format!("{PERSONAS}/{}", file_name(stem, number));
        if !home.join(&file).exists() || users_of(tree, home, &file) == 0 {
            return file;
        }
        number += 1;
    }
}

/// How many tables name `file` as their persona.
fn users_of(tree: &Value, home: &Path, file: &str) -> usize {
    let real = |file: &str| home.join(file).canonicalize().ok();
    let chats = tree["chats"].as_object().into_iter().flat_map(|chats| chats.values());
    let named = chats.chain([&tree["bot"], &tree["chat"]]).filter_map(|table| table[PERSONA_FILE].as_str());
    named.filter(|other| real(other) == real(file)).count()
}
