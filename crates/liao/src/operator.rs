//! What the dashboard may do to the settings.

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, bail, ensure};
use liao_core::{
    async_trait,
    catalogue::{Language, Localize},
    ids::AccountId,
    plugin::Configurable,
    services::PersonaChoice,
};
use liao_mcp::{External, FormField, Manifest};
use liao_models::{Check, Depth, ProviderSettings, SuggestedModel, TaskSettings, presets, probe};
use liao_onebot::OneBot;
use liao_web::{
    AdminCode, Edit, ExternalSetting, Gateway, Model, Operator, PersonaSource, PlatformDraft, PlatformEntry,
    PluginTable, Preset, ProviderDraft, SettingsProblems, SettingsView,
};
use secrecy::SecretString;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    config::{Config, FILE_ONLY, PlatformTable, providers, set_key, table_name},
    editor::PersonaOf,
    first_admin::AdminCodes,
    live_config::LiveConfig,
    persona_library::NotAdded,
};

/// The [`Operator`] of a running bot.
pub(crate) struct SettingsOperator {
    live_config: Arc<LiveConfig>,
    admin_codes: AdminCodes,
    listener: OnceLock<Listener>,
}

struct Listener {
    address: SocketAddr,
    token: SecretString,
    refusal: watch::Receiver<Option<String>>,
}

impl SettingsOperator {
    pub fn new(live_config: Arc<LiveConfig>, admin_codes: AdminCodes) -> Self {
        Self { live_config, admin_codes, listener: OnceLock::new() }
    }

    /// Gateways can now dial in.
    pub fn listening(&self, onebot: &OneBot, token: SecretString) {
        self.listener.get_or_init(|| Listener { address: onebot.local_addr(), token, refusal: onebot.refusal() });
    }
}

fn external_settings(config: &Config, manifests: &[Manifest]) -> Vec<ExternalSetting> {
    let mut settings = Vec::new();
    for manifest in manifests {
        for FormField { key, schema, value } in manifest.form(&config.file.tree["plugins"][&manifest.name]) {
            settings.push(ExternalSetting { plugin: manifest.name.clone(), key, schema, value });
        }
    }
    settings
}

#[async_trait]
impl Operator for SettingsOperator {
    fn settings(&self) -> SettingsView {
        let config = self.live_config.config();
        let plugins = config.kinds().into_iter().map(|kind| PluginTable {
            name: kind.name.into(),
            enabled: config.is_on(kind.name),
            in_dashboard: kind.in_dashboard,
            schema: (kind.schema)(),
            table: config.file.tree["plugins"][kind.name].clone(),
        });
        let manifests = config.manifests(&self.live_config.home);
        let built_in = config.kinds().into_iter().map(|kind| (kind.name.to_owned(), config.is_on(kind.name)));
        let is_on = |name: &str| config.is_on(External::NAME) && config.file.tree["plugins"][name]["enable"] != false;
        SettingsView {
            installed: built_in.chain(manifests.iter().map(|it| (it.name.clone(), is_on(&it.name)))).collect(),
            providers: config.providers.iter().map(providers::view).collect(),
            tasks: config.task_lists(),
            plugins: plugins.collect(),
            external: external_settings(&config, &manifests),
        }
    }

    fn problems(&self) -> SettingsProblems {
        let live_config = &self.live_config;
        SettingsProblems {
            mistake: live_config.problem().map(|problem| problem.to_string()),
            awaiting_restart: live_config.awaiting_restart().into_iter().filter_map(|problem| problem.key).collect(),
            warnings: live_config.config().warnings.iter().map(ToString::to_string).collect(),
        }
    }

    async fn edit(&self, edits: Vec<Edit>) -> anyhow::Result<()> {
        let change = |tree: &mut Value| {
            let before = tree.clone();
            for Edit { mut path, value } in edits {
                if let [table, name, ..] = &mut path[..]
                    && table == "chats"
                {
                    *name = table_name(tree, &name.parse()?);
                }
                set_key(tree, &path, value)?;
            }
            for manifest in self.live_config.config().manifests(&self.live_config.home) {
                let table = &tree["plugins"][&manifest.name];
                if *table != before["plugins"][&manifest.name] {
                    manifest.settings_from(table)?;
                }
            }
            self.live_config.config().kinds().iter().try_for_each(|kind| kind.keep_switch(&before, tree))
        };
        self.live_config.edit(change).await
    }

    async fn set_persona(&self, persona: Option<&str>) -> anyhow::Result<()> {
        // A persona under `[chat]` would hide the bot's.
        if self.live_config.config().settings.chat.persona_file.is_some() {
            self.live_config.write_persona(PersonaOf::AllChats, persona).await?;
            if persona.is_some() {
                return Ok(());
            }
        }
        self.live_config.write_persona(PersonaOf::Bot, persona).await
    }

    async fn personas(&self) -> Vec<PersonaChoice> {
        self.live_config.choices_for(PersonaOf::Bot).await
    }

    async fn choose_persona(&self, file: &str) -> anyhow::Result<()> {
        let has_default = self.live_config.config().settings.chat.persona_file.is_some();
        self.live_config.choose(if has_default { PersonaOf::AllChats } else { PersonaOf::Bot }, file).await
    }

    async fn add_persona(&self, source: PersonaSource, language: Language) -> anyhow::Result<PersonaChoice> {
        let library = self.live_config.personas.clone();
        let add = move || match source {
            PersonaSource::Upload { name, bytes } => library.add(&name, &bytes),
            PersonaSource::RenamedCard { file, name, aliases, voice } => {
                library.add_renamed(&file, &name, &aliases.iter().map(String::as_str).collect::<Vec<_>>(), &voice)
            }
        };
        match tokio::task::spawn_blocking(add).await? {
            Ok(choice) => Ok(choice),
            Err(NotAdded::Refused(why)) => {
                bail!("{}{}", language.pick("这个文件", "This file "), why.localize(language))
            }
            Err(NotAdded::Failed(error)) => {
                bail!("{}{error}", language.pick("无法写入 personas/：", "Cannot write to personas/: "))
            }
        }
    }

    fn persona_with_names(&self, name: &str, aliases: &[&str], voice: &str, text: &str) -> String {
        liao_personas::with_header(name, aliases, voice, text)
    }

    fn presets(&self) -> Vec<Preset> {
        let model = |model: &SuggestedModel| Model {
            name: model.name.into(),
            inputs: if model.images { vec!["text".into(), "image".into()] } else { Vec::new() },
            ..Model::default()
        };
        let presets = presets().iter().map(|preset| Preset {
            name: preset.name.into(),
            title: preset.label.into(),
            protocol: preset.protocol.as_str().into(),
            base_url: preset.base_url.into(),
            models: preset.models.iter().map(model).collect(),
        });
        presets.collect()
    }

    async fn test_provider(&self, draft: &ProviderDraft) -> anyhow::Result<()> {
        let config = self.live_config.config();
        let provider: ProviderSettings = serde_json::from_value(providers::drafted(&config.file.tree, draft)?)?;
        let model = provider.models.first().context("name a model to try")?;
        let name = format!("{}/{}", provider.name, model.name);
        // A model's tasks say whether it is asked to talk, to embed, to draw and so on.
        let served = config.tasks.0.iter().filter(|(_, models)| models.contains(&name));
        let tasks = TaskSettings(served.map(|(task, _)| (task.clone(), vec![name.clone()])).collect());
        match probe(&[provider], &tasks, &name, Depth::Key).await?.key {
            Check::Failed(why) => bail!(why),
            Check::Passed | Check::Skipped => Ok(()),
        }
    }

    async fn save_provider(&self, draft: &ProviderDraft) -> anyhow::Result<()> {
        self.live_config.edit(|tree| providers::save(tree, draft)).await
    }

    async fn remove_provider(&self, name: &str) -> anyhow::Result<()> {
        self.live_config.edit(|tree| providers::remove(tree, name)).await
    }

    fn platforms(&self) -> Vec<PlatformEntry> {
        let config = self.live_config.config();
        let entries = config.platforms.iter();
        entries.map(|it| PlatformEntry { kind: it.table.kind.name().into(), account: it.settings.account() }).collect()
    }

    async fn save_platform(&self, draft: PlatformDraft) -> anyhow::Result<()> {
        ensure!(!draft.values.contains_key(FILE_ONLY), "`{FILE_ONLY}` can only be set in liao.toml");
        let table = PlatformTable { kind: serde_json::from_value(draft.kind.into())?, values: draft.values.into() };
        let change = |tree: &mut Value| {
            if draft.closes_onebot {
                set_key(tree, &["onebot", "enable"], false.into())?;
            }
            table.add_to(tree)
        };
        self.live_config.edit(change).await
    }

    async fn remove_platform(&self, account: &AccountId) -> anyhow::Result<()> {
        let config = self.live_config.config();
        let platform = config.platforms.iter().find(|platform| platform.settings.account() == *account);
        let table = &platform.context("no platform has that account")?.table;
        self.live_config.edit(|tree| table.remove_from(tree)).await
    }

    fn admin_codes(&self) -> anyhow::Result<Vec<AdminCode>> {
        self.admin_codes.vacant()
    }

    fn gateway(&self) -> Option<Gateway> {
        let Listener { address, token, refusal } =
            self.listener.get().filter(|_| self.live_config.config().uses_onebot())?;
        Some(Gateway { listen: *address, token: token.clone(), refusal: refusal.borrow().clone() })
    }
}
