//! What the dashboard may do to the settings.

use std::{
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, bail, ensure};
use liao_core::{Price, async_trait};
use liao_models::{Check, Depth, ModelSettings, ProviderSettings, SuggestedModel, TaskSettings, presets, probe};
use liao_web::{BuiltinPlugin, Edit, Gateway, Model, Operator, Preset, Provider, ProviderDraft, SettingsView};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use url::Url;

use crate::{BUILT_IN, config::set_key, in_force::InForce};

/// The keys of a model that the dashboard sets.
const MODEL_KEYS: [&str; 5] = ["name", "context_window", "max_tokens", "inputs", "price"];

/// The [`Operator`] of a running bot.
pub(crate) struct Desk {
    in_force: Arc<InForce>,
    gateway: OnceLock<Gateway>,
}

impl Desk {
    pub fn new(in_force: Arc<InForce>) -> Self {
        Self { in_force, gateway: OnceLock::new() }
    }

    /// Gateways can now dial in.
    pub fn listening(&self, listen: SocketAddr, token: SecretString) {
        self.gateway.get_or_init(|| Gateway { listen, token });
    }
}

#[async_trait]
impl Operator for Desk {
    fn settings(&self) -> SettingsView {
        let config = self.in_force.config();
        let plugins = BUILT_IN.iter().map(|kind| BuiltinPlugin {
            name: kind.name.into(),
            enabled: config.is_on(kind.name),
            schema: (kind.schema)(),
            table: config.file.tree["plugins"][kind.name].clone(),
        });
        SettingsView {
            problem: self.in_force.problem().map(|problem| problem.to_string()),
            providers: config.providers.iter().map(provider_view).collect(),
            tasks: config.task_lists(),
            plugins: plugins.collect(),
        }
    }

    async fn edit(&self, edits: Vec<Edit>) -> anyhow::Result<()> {
        self.in_force.edit(|tree| edits.into_iter().try_for_each(|edit| set_key(tree, &edit.path, edit.value))).await
    }

    async fn set_persona(&self, persona: Option<&str>) -> anyhow::Result<()> {
        // A persona under `[chat]` would hide the bot's.
        if self.in_force.config().settings.chat.persona_file.is_some() {
            self.in_force.write_persona(&["chat"], persona).await?;
            if persona.is_some() {
                return Ok(());
            }
        }
        self.in_force.write_persona(&["bot"], persona).await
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
        let table = drafted(&self.in_force.config().file.tree, draft)?;
        let provider: ProviderSettings = serde_json::from_value(table)?;
        let model = provider.models.first().context("name a model to try")?;
        let name = format!("{}/{}", provider.name, model.name);
        match probe(&[provider], &TaskSettings::default(), &name, Depth::Key).await?.key {
            Check::Failed(why) => bail!(why),
            Check::Passed | Check::Skipped => Ok(()),
        }
    }

    async fn save_provider(&self, draft: &ProviderDraft) -> anyhow::Result<()> {
        let save = |tree: &mut Value| {
            let (mut providers, table) = (list(&tree["providers"]).to_vec(), drafted(tree, draft)?);
            match providers.iter_mut().find(|provider| provider["name"] == draft.name) {
                Some(stored) => *stored = table,
                None => providers.push(table),
            }
            set_key(tree, &["providers"], providers.into())?;
            match draft.models.first().filter(|_| list(&tree["tasks"]["actor"]).is_empty()) {
                Some(model) => set_key(tree, &["tasks", "actor"], json!([format!("{}/{}", draft.name, model.name)])),
                None => Ok(()),
            }
        };
        self.in_force.edit(save).await
    }

    async fn remove_provider(&self, name: &str) -> anyhow::Result<()> {
        let remove = |tree: &mut Value| {
            let (gone, kept): (Vec<_>, Vec<_>) =
                list(&tree["providers"]).iter().cloned().partition(|provider| provider["name"] == name);
            ensure!(!gone.is_empty(), "there is no provider `{name}`");
            set_key(tree, &["providers"], if kept.is_empty() { Value::Null } else { kept.into() })
        };
        self.in_force.edit(remove).await
    }

    fn gateway(&self) -> Option<Gateway> {
        self.gateway.get().cloned()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn named<'a>(tables: &'a Value, name: &str) -> Option<&'a Value> {
    list(tables).iter().find(|table| table["name"] == name)
}

/// The table that a draft makes of the provider of its name. A new address inherits nothing that may be a credential.
fn drafted(tree: &Value, draft: &ProviderDraft) -> anyhow::Result<Value> {
    let stored = named(&tree["providers"], &draft.name);
    let mut table = match &draft.connection {
        None => stored.cloned().with_context(|| format!("the new provider `{}` needs an address", draft.name))?,
        Some(connection) => {
            let unmoved = stored.filter(|stored| stored["base_url"] == connection.base_url.trim()).cloned();
            let mut table =
                unmoved.unwrap_or_else(|| json!({ "name": draft.name, "base_url": connection.base_url.trim() }));
            table["protocol"] = connection.protocol.as_str().into();
            set_key(&mut table, &["api_key_env"], Value::Null)?;
            let key = Some(connection.api_key.expose_secret().trim()).filter(|key| !key.is_empty());
            set_key(&mut table, &["api_key"], key.into())?;
            table
        }
    };
    let moved = draft.connection.is_some() && stored.is_none_or(|stored| stored["base_url"] != table["base_url"]);
    let models = draft.models.iter().map(|model| {
        let mut kept = stored.and_then(|stored| named(&stored["models"], &model.name)).cloned().unwrap_or_default();
        let set = serde_json::to_value(model)?;
        for key in MODEL_KEYS.into_iter().chain(["headers", "extra_body"].into_iter().filter(|_| moved)) {
            set_key(&mut kept, &[key], set[key].clone())?;
        }
        Ok(kept)
    });
    table["models"] = models.collect::<anyhow::Result<_>>()?;
    Ok(table)
}

fn provider_view(provider: &ProviderSettings) -> Provider {
    Provider {
        name: provider.name.clone(),
        protocol: provider.protocol().as_str().into(),
        base_url: without_credentials(provider.address().unwrap_or_default()),
        has_key: provider.api_key_env.is_some() || !provider.api_key.as_slice().is_empty(),
        models: provider.models.iter().map(model_view).collect(),
    }
}

fn model_view(model: &ModelSettings) -> Model {
    let inputs = model.inputs.iter().flatten().filter_map(|input| json!(input).as_str().map(str::to_owned));
    Model {
        name: model.name.clone(),
        context_window: model.context_window,
        max_tokens: model.max_tokens,
        inputs: inputs.collect(),
        price: Some(model.price).filter(|price| *price != Price::default()),
    }
}

/// An address less its user, its password and its query.
fn without_credentials(address: &str) -> String {
    let plain = |url: Url| url.origin().ascii_serialization() + url.path().trim_end_matches('/');
    Url::parse(address).map(plain).unwrap_or_default()
}
