//! What a plugin's process is given.

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, bail};
use async_trait::async_trait;
use liao_core::{
    host::Sandbox,
    plugin::Registry,
    services::{API_ACCESS, ApiAccessService},
};
use rmcp::model::Tool;
use serde_json::Value;
use tokio::time::{sleep, timeout};

use super::{known_tools::KnownTools, source::Source};
use crate::client::{Dialer, Endpoint, Secrets, command};

const TOKEN_VARIABLE: &str = "LIAO_API_TOKEN";

/// How long a plugin that asks for the API waits for the web server, which may start after it.
const API_WAIT: Duration = Duration::from_secs(10);

/// Starts a plugin's process.
pub struct Launcher {
    pub source: Arc<Source>,
    pub data: PathBuf,
    pub known_tools: KnownTools,
    pub registry: Registry,
    pub sandbox: Arc<dyn Sandbox>,
}

/// A token that ends with its process.
struct Grant {
    api: ApiAccessService,
    token: String,
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.api.revoke(&self.token);
    }
}

impl Launcher {
    async fn grant(&self) -> anyhow::Result<Grant> {
        let api = timeout(API_WAIT, async {
            loop {
                if let Some(api) = self.registry.snapshot().service::<ApiAccessService>(API_ACCESS) {
                    return api;
                }
                sleep(Duration::from_millis(10)).await;
            }
        });
        let api = api.await.ok().context("the plugin asks for the API, but the web server is not running")?;
        let manifest = &self.source.manifest;
        let token = api.grant(&manifest.name, &manifest.api);
        if !manifest.actions.is_empty() {
            api.allow_actions(&token, &manifest.actions);
        }
        Ok(Grant { token, api })
    }
}

#[async_trait]
impl Dialer for Launcher {
    async fn endpoint(&self) -> anyhow::Result<(Endpoint, Secrets)> {
        let Source { folder, manifest, settings, .. } = &*self.source;
        let (program, args) = manifest.command.split_first().context("`command` is empty")?;
        fs::create_dir_all(&self.data).with_context(|| format!("cannot create {}", self.data.display()))?;
        let mut command = command(program, args, folder);
        command.env("LIAO_SETTINGS", serde_json::to_string(settings)?).env("LIAO_DATA_DIR", &self.data);
        let uses_api = !manifest.api.is_empty() || !manifest.actions.is_empty();
        let grant = if uses_api { Some(self.grant().await?) } else { None };
        let mut named: Vec<_> = settings.iter().flat_map(|(name, value)| texts(name, value)).collect();
        let declared_secrets = settings.iter().filter(|(name, _)| manifest.settings.is_secret(name));
        named.extend(declared_secrets.flat_map(|(_, value)| texts("secret", value)));
        if let Some(Grant { api, token }) = &grant {
            named.push((TOKEN_VARIABLE.to_owned(), token.clone()));
            command.env("LIAO_API_URL", api.url()).env(TOKEN_VARIABLE, token);
        }
        let readable = [folder.clone()];
        let writable = [self.data.clone()];
        self.sandbox.confine_plugin(&mut command, &readable, &writable).context("cannot confine the plugin")?;
        let secrets = Secrets::new(&named, []);
        Ok((Endpoint::Stdio { command, lease: grant.map(|grant| Box::new(grant) as _) }, secrets))
    }

    fn check(&self, tools: &[Tool]) -> anyhow::Result<()> {
        match self.source.manifest.named_tools().find(|name| tools.iter().all(|tool| tool.name != **name)) {
            Some(missing) => bail!("plugin.toml names the tool `{missing}`, which the plugin does not have"),
            None => Ok(()),
        }
    }

    fn idle_limit(&self) -> Option<Duration> {
        self.source.manifest.idle_limit()
    }

    fn known_tools(&self) -> Option<Vec<Tool>> {
        self.idle_limit().and_then(|_| self.known_tools.read())
    }

    fn note_tools(&self, tools: &[Tool]) {
        if self.idle_limit().is_some() {
            self.known_tools.write(tools);
        }
    }
}

/// Every text in the setting `name`, each with the name that it stands under, since any of them may be a key.
fn texts(name: &str, value: &Value) -> Vec<(String, String)> {
    match value {
        Value::String(text) => vec![(name.to_owned(), text.clone())],
        Value::Array(values) => values.iter().flat_map(|value| texts(name, value)).collect(),
        Value::Object(values) => values.iter().flat_map(|(inner, value)| texts(inner, value)).collect(),
        _ => Vec::new(),
    }
}
