//! `liao.toml`. Each crate and each plugin owns the type of its table; this module reads them and says what is wrong.

mod builtin;
mod chat_doubts;
mod chats;
mod file;
mod first;
mod knowledge;
mod language;
mod list_layout;
mod lists;
mod platforms;
mod plugins;
mod problem;
pub(crate) mod providers;
mod rewrite;
mod skills;
mod stamps;
mod store;
mod trial;
mod zone;

use std::collections::BTreeMap;

use liao_core::{model::Task, plugin::Configurable, settings::Settings};
use liao_host::HostSettings;
use liao_mcp::{External, ExternalSettings, Manifest, Mcp};
use liao_models::{ProviderSettings, TaskSettings};
use liao_onebot::OneBotSettings;
use liao_store::{Location, StoreSettings};
use liao_web::WebSettings;
use serde_json::{Map, Value};

pub use self::{
    builtin::BUILT_IN,
    first::{FirstModel, FirstSettings},
    language::written_language,
    platforms::{ConfiguredPlatform, PlatformKind, PlatformSettings, PlatformTable},
    plugins::PluginKind,
    problem::Problem,
    store::{adopt_store, read_store},
    trial::trial_settings,
    zone::{default_time_zone, time_zone_named},
};
use self::{
    chat_doubts::ChatDoubts,
    problem::{Fault, table, typed},
};
pub(crate) use self::{
    chats::table_name,
    file::SettingsFile,
    platforms::{FILE_ONLY, is_within},
    plugins::Configured,
    rewrite::set_key,
    stamps::Stamps,
};
use crate::Home;

const TABLES: [&str; 16] = [
    "bot",
    "onebot",
    "qq_official",
    "telegram",
    "satori",
    "web",
    "providers",
    "tasks",
    "store",
    "chat",
    "chats",
    "limits",
    "permissions",
    "fetch",
    "media",
    "plugins",
];
/// The tables that are read only at the start.
const START_TABLES: [&str; 5] = ["onebot", "web", "store", "fetch", "media"];
const TOKEN_TABLES: [&str; 2] = ["onebot", "web"];

/// Settings that have passed every check.
#[derive(Clone)]
pub struct Config {
    /// `[bot]`, `[chat]`, `[chats]`, `[limits]` and `[permissions]`.
    pub settings: Settings,
    /// `[onebot]`.
    pub onebot: OneBotSettings,
    /// `[[qq_official]]`, `[[telegram]]` and `[[satori]]`.
    pub platforms: Vec<ConfiguredPlatform>,
    /// `[web]`.
    pub web: WebSettings,
    /// `[[providers]]`.
    pub providers: Vec<ProviderSettings>,
    /// `[tasks]`.
    pub tasks: TaskSettings,
    /// `[store]`.
    pub store: StoreSettings,
    /// `[fetch]` and `[media]`.
    pub host: HostSettings,
    /// The tables under `[plugins]` that belong to no Rust plugin.
    pub external: BTreeMap<String, Value>,
    /// What is allowed but probably not meant.
    pub warnings: Vec<Problem>,
    pub(crate) plugins: Vec<Configured>,
    pub(crate) file: SettingsFile,
    /// Every file that went into it.
    pub(crate) stamps: Stamps,
}

impl Config {
    /// Reads and checks a home's settings. It changes nothing, and a token that has yet to be generated is empty.
    pub fn load(home: &Home) -> Result<Self, Problem> {
        Self::load_with(home, BUILT_IN)
    }

    /// Likewise, for a bot that has these kinds of plugins: [`BUILT_IN`], and those of an embedder.
    pub fn load_with(home: &Home, kinds: &[PluginKind]) -> Result<Self, Problem> {
        let path = home.settings_file();
        let stamps = Stamps::from_iter([&path]);
        Self::check(home, kinds, SettingsFile::read(&path)?, stamps)
    }

    pub(crate) fn check(
        home: &Home,
        kinds: &[PluginKind],
        file: SettingsFile,
        stamps: Stamps,
    ) -> Result<Self, Problem> {
        Self::resolve(home, kinds, &file, stamps).map_err(|fault| file.locate(lists::explain(fault, &file.tree)))
    }

    fn resolve(home: &Home, kinds: &[PluginKind], file: &SettingsFile, mut stamps: Stamps) -> Result<Self, Fault> {
        let tree = &file.tree;
        if let Some(name) = keys(tree).find(|name| !TABLES.contains(name)) {
            return Err(Fault::at("", "unknown table or key").within(&[name]).suggest_among(name, &TABLES));
        }
        for name in TOKEN_TABLES {
            let problem = match tree[name]["token"].as_str() {
                Some(token) if token.trim().is_empty() => "must not be empty",
                Some(token) if !token.bytes().all(|byte| byte.is_ascii_graphic()) => "must be ASCII, without spaces",
                _ => continue,
            };
            let fault = Fault::at("token", problem).within(&[name]);
            return Err(fault.suggest("remove the line, and liao generates a token when it starts"));
        }
        let mut external: Map<String, Value> = table(tree, "plugins")?;
        let plugins = kinds.iter().map(|kind| kind.configure(external.remove(kind.name), home.path()));
        let plugins = plugins.collect::<Result<Vec<_>, _>>()?;
        plugins.iter().for_each(|plugin| stamps.include(&plugin.files));
        let host = ["fetch", "media"].into_iter().filter_map(|name| Some((name, tree.get(name)?.clone())));
        let mut config = Self {
            settings: chats::resolve(tree, home.path(), &mut stamps)?,
            onebot: table(tree, "onebot")?,
            platforms: platforms::resolve(tree)?,
            web: table(tree, "web")?,
            providers: table(tree, "providers")?,
            tasks: table(tree, "tasks")?,
            store: table(tree, "store")?,
            host: typed(&host.collect())?,
            external: external.into_iter().collect(),
            warnings: Vec::new(),
            plugins,
            file: file.clone(),
            stamps,
        };
        liao_models::validate(&config.providers, &config.tasks)?;
        config.check_chats_models()?;
        config.check_onebot()?;
        let database = config
            .store
            .location(home.path())
            .map_err(|error| Fault::at("store.url", error.to_string().trim_start_matches("store.url ")))?;
        config.host.private_files.push(home.settings_file());
        if let Location::Sqlite(path) = database {
            config.host.private_files.push(path);
        }
        let servers_file = tree["plugins"][Mcp::NAME]["servers_file"].as_str();
        config.host.private_files.extend(servers_file.map(|file| home.path().join(file)));
        config.warnings = config.doubts(home).into_iter().map(|fault| file.locate(fault)).collect();
        Ok(config)
    }

    fn check_onebot(&self) -> Result<(), Fault> {
        let mut onebot = self.onebot.clone();
        if self.file.tree["onebot"]["token"].is_null() {
            onebot.token = "yet-to-be-generated".into();
        }
        onebot.validate().map_err(|bad| Fault::from(bad).within(&["onebot"]))
    }

    fn check_chats_models(&self) -> Result<(), Fault> {
        let choices = self.model_choices();
        let choices: Vec<&str> = choices.iter().map(String::as_str).collect();
        // In order, so that a group's fault is not laid at the door of one of its threads.
        let own: BTreeMap<_, _> = self.settings.chats.iter().collect();
        let own = own.into_iter().map(|(key, chat)| (Some(table_name(&self.file.tree, key)), chat));
        for (name, chat) in [(None, &self.settings.chat)].into_iter().chain(own) {
            for (key, task) in
                [("actor_task_name", &chat.actor_task_name), ("sub_actor_task_name", &chat.sub_actor_task_name)]
            {
                let falls_back =
                    matches!(task, Task::Actor | Task::Gate | Task::Worker | Task::Utility | Task::Learning);
                if !falls_back && !choices.contains(&task.as_str()) {
                    let fault = Fault::at(key, format!("`{task}` is no task and no model"));
                    let fault = match &name {
                        Some(name) => fault.within(&["chats", name]),
                        None => fault.within(&["chat"]),
                    };
                    return Err(fault.suggest_among(task.as_str(), &choices));
                }
            }
        }
        Ok(())
    }

    fn doubts(&self, home: &Home) -> Vec<Fault> {
        let mut doubts = lists::run_together(&self.file.tree);
        // Only its plugin knows what an external table means, a task's models have been found to exist, and
        // a base that does not is named below.
        doubts.retain(|doubt| match &doubt.path[..] {
            [table, name, ..] if table == "plugins" => !self.external.contains_key(name),
            [.., list, _] if list == "knowledge" => false,
            path => path[0] != "tasks",
        });
        if !matches!(self.store.location(home.path()), Ok(Location::Postgres)) {
            doubts.extend(knowledge::missing(&self.settings, home));
        }
        if !self.has_model() {
            let fault = Fault::at("tasks.actor", "no model is set, so the bot cannot answer");
            doubts.push(fault.suggest("set one up in the dashboard, or add [[providers]] and name a model here"));
        }
        for name in self.tasks.0.keys().filter(|task| matches!(task, Task::Named(_))).map(Task::as_str) {
            let is_near = |known: &Task| strsim::osa_distance(&name.to_lowercase(), known.as_str()) <= 1;
            if let Some(known) = Task::BUILT_IN.into_iter().find(is_near) {
                let fault = Fault::at("", "is taken for a task of your own").within(&["tasks", name]);
                doubts.push(fault.suggest(format!("did you mean `{known}`?")));
            }
        }
        for plugin in &self.plugins {
            doubts.extend(
                plugin.problems.iter().map(|problem| Fault::at("", problem).within(&["plugins", plugin.kind.name])),
            );
        }
        doubts.extend(skills::unknown(&self.file.tree, home));
        let mut installed = Vec::new();
        for (folder, manifest) in self.external_settings().installed(home.path()).unwrap_or_default() {
            match manifest {
                Ok(manifest) => {
                    let wrong = manifest.settings_from(&self.file.tree["plugins"][&manifest.name]).err();
                    doubts.extend(wrong.map(|error| Fault::at("plugins", format!("{folder} cannot load: {error:#}"))));
                    installed.push(manifest.name);
                }
                Err(error) => doubts.push(Fault::at("plugins", format!("{folder} cannot load: {error:#}"))),
            }
        }
        let has_external = !installed.is_empty();
        doubts.extend(
            ChatDoubts { tree: &self.file.tree, settings: &self.settings, plugins: &self.plugins, has_external }.all(),
        );
        let known: Vec<&str> =
            self.plugins.iter().map(|plugin| plugin.kind.name).chain(installed.iter().map(String::as_str)).collect();
        for name in self.external.keys().filter(|name| !installed.contains(name)) {
            let fault = Fault::at("", "no such plugin is installed").within(&["plugins", name]);
            doubts.push(fault.suggest_among(name, &known));
        }
        doubts
    }

    /// The kinds of plugins that it was read for.
    pub(crate) fn kinds(&self) -> Vec<PluginKind> {
        self.plugins.iter().map(|plugin| plugin.kind).collect()
    }

    /// `[plugins.external]`.
    pub fn external_settings(&self) -> ExternalSettings {
        let external = self.plugins.iter().find(|plugin| plugin.kind.name == External::NAME);
        external.and_then(|plugin| typed(&plugin.table).ok()).unwrap_or_default()
    }

    /// The manifests that can be read, less any that has a Rust plugin's name and so is never loaded.
    pub(crate) fn manifests(&self, home: &Home) -> Vec<Manifest> {
        let installed = self.external_settings().installed(home.path()).unwrap_or_default();
        let is_free = |manifest: &Manifest| self.plugins.iter().all(|plugin| plugin.kind.name != manifest.name);
        installed.into_iter().filter_map(|(_, manifest)| manifest.ok()).filter(is_free).collect()
    }

    /// Whether the Rust plugin of this name is switched on.
    pub fn is_on(&self, plugin: &str) -> bool {
        self.plugins.iter().any(|wanted| wanted.kind.name == plugin && wanted.plugin.is_some())
    }

    /// Whether OneBot's gateways are let in.
    pub fn uses_onebot(&self) -> bool {
        self.onebot.enable.unwrap_or(self.platforms.is_empty() || self.file.tree.get("onebot").is_some())
    }

    /// Whether any model is set to talk.
    pub fn has_model(&self) -> bool {
        !self.tasks.actors(&self.providers).is_empty()
    }

    /// The lists under `[tasks]` that are not empty.
    pub fn task_lists(&self) -> BTreeMap<String, Vec<String>> {
        let set = self.tasks.0.iter().filter(|(_, models)| !models.is_empty());
        set.map(|(task, models)| (task.to_string(), models.clone())).collect()
    }

    /// What a chat's `actor_task_name` may be: each task that has models, and each `provider/model`.
    pub fn model_choices(&self) -> Vec<String> {
        self.task_lists().into_keys().chain(self.model_names()).collect()
    }

    /// Every model, as `provider/model`.
    pub fn model_names(&self) -> impl Iterator<Item = String> {
        self.providers
            .iter()
            .flat_map(|provider| provider.models.iter().map(move |model| format!("{}/{}", provider.name, model.name)))
    }

    /// Generates the tokens that the file lacks and writes them into it. Returns whether the gateway's is new.
    pub(crate) fn generate_tokens(&mut self, home: &Home) -> anyhow::Result<bool> {
        let missing: Vec<_> = self.missing_tokens().collect();
        if !missing.is_empty() {
            let mut tree = self.file.tree.clone();
            for name in &missing {
                let mut token = [0; 16];
                getrandom::fill(&mut token).map_err(|error| anyhow::anyhow!("cannot generate a token: {error}"))?;
                set_key(&mut tree, &[name, "token"], hex::encode(token).into())?;
            }
            self.file.with_tree(&tree)?.save()?;
            *self = Self::load_with(home, &self.kinds())?;
        }
        Ok(missing.contains(&"onebot"))
    }

    fn missing_tokens(&self) -> impl Iterator<Item = &'static str> {
        let needed = TOKEN_TABLES.into_iter().filter(|&name| name != "onebot" || self.uses_onebot());
        needed.filter(|&name| self.file.tree[name]["token"].is_null())
    }

    /// Checks that these settings can follow `running`. A file that has lost a token may be only half written.
    pub(crate) fn may_follow(&self, running: &Self) -> Result<(), Problem> {
        let Some(name) = self.missing_tokens().find(|&name| !running.file.tree[name]["token"].is_null()) else {
            return Ok(());
        };
        let fault = Fault::at("token", "is missing").within(&[name]);
        Err(self.file.locate(fault.suggest("put it back, or restart liao to have a new one generated")))
    }

    /// The keys that differ from those that liao was `started` with, and are read only at the start.
    pub(crate) fn awaiting_restart(&self, started: &Value) -> Vec<Problem> {
        let mut waiting = Vec::new();
        // OneBot's port is closed at once.
        for name in START_TABLES.into_iter().filter(|&name| name != "onebot" || self.uses_onebot()) {
            let now = &self.file.tree[name];
            let then = &started[name];
            let removed = keys(then).filter(|key| now.get(key).is_none());
            for key in keys(now).chain(removed).filter(|&key| now[key] != then[key]) {
                waiting.push(self.file.locate(Fault::at("", "this change needs a restart").within(&[name, key])));
            }
        }
        waiting
    }
}

fn keys(table: &Value) -> impl Iterator<Item = &str> {
    table.as_object().into_iter().flat_map(Map::keys).map(String::as_str)
}
