//! Loads and unloads plugins.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::Duration,
};

use liao_core::{
    async_trait,
    bot::Bot,
    host::Host,
    plugin::{Kv, OWN_PLUGIN, Plugin, PluginContext, PluginLoader, PluginStatus, Registrar},
    store::Store,
};
use parking_lot::Mutex;

use crate::services::{CHAT_CORE_PLUGIN, contain::contained};

const LOAD_DEADLINE: Duration = Duration::from_secs(60);
const CLOSE_DEADLINE: Duration = Duration::from_secs(10);

pub struct Plugins {
    this: Weak<Self>,
    bot: Arc<Bot>,
    store: Arc<dyn Store>,
    host: Host,
    /// Registers the engine's own service.
    own: Registrar,
    records: Mutex<BTreeMap<String, Record>>,
}

#[derive(Default)]
struct Record {
    loaded: Option<(Arc<dyn Plugin>, Registrar)>,
    problem: Option<String>,
}

impl Plugins {
    pub fn new(bot: Arc<Bot>, store: Arc<dyn Store>, host: Host, own: Registrar) -> Arc<Self> {
        Arc::new_cyclic(|this| Self { this: this.clone(), bot, store, host, own, records: Mutex::default() })
    }

    pub async fn unload_all(&self) {
        let names: Vec<_> = self.records.lock().keys().cloned().collect();
        futures::future::join_all(names.iter().map(|name| self.unload(name))).await;
        self.own.close();
    }
}

#[async_trait]
impl PluginLoader for Plugins {
    async fn load(&self, plugin: Arc<dyn Plugin>) -> anyhow::Result<()> {
        let name = plugin.name().to_owned();
        anyhow::ensure!(
            ![OWN_PLUGIN, CHAT_CORE_PLUGIN].contains(&name.as_str()),
            "the plugin name `{name}` is reserved"
        );
        let loader = self.this.upgrade().ok_or_else(|| anyhow::anyhow!("the engine has stopped"))?;
        self.unload(&name).await;
        let registrar = self.bot.registry.registrar(&name);
        let record = Record { loaded: Some((plugin.clone(), registrar.clone())), problem: None };
        self.records.lock().insert(name.clone(), record);
        let kv = Kv::new(self.store.clone(), &name);
        let context = PluginContext { registrar, bot: self.bot.clone(), kv, host: self.host.clone(), loader };
        let loaded = contained(LOAD_DEADLINE, plugin.load(context)).await;
        if let Err(error) = &loaded {
            self.unload(&name).await;
            self.report(&name, Some(format!("{error:#}")));
        }
        loaded
    }

    async fn unload(&self, name: &str) {
        let Some((plugin, registrar)) = self.records.lock().remove(name).and_then(|record| record.loaded) else {
            return;
        };
        registrar.close();
        let closed = contained(CLOSE_DEADLINE, async {
            plugin.close().await;
            Ok(())
        });
        if let Err(error) = closed.await {
            tracing::warn!("the plugin {name} did not close cleanly: {error}");
        }
    }

    fn report(&self, name: &str, problem: Option<String>) {
        let mut records = self.records.lock();
        records.entry(name.to_owned()).or_default().problem = problem;
        records.retain(|_, record| record.loaded.is_some() || record.problem.is_some());
    }

    fn statuses(&self) -> Vec<PluginStatus> {
        let components = self.bot.registry.snapshot();
        let signatures = components.signatures();
        let status = |(name, record): (&String, &Record)| PluginStatus {
            name: name.clone(),
            loaded: record.loaded.is_some(),
            problem: record.problem.clone(),
            components: signatures
                .iter()
                .filter(|signature| *signature.plugin == **name)
                .map(ToString::to_string)
                .collect(),
        };
        self.records.lock().iter().map(status).collect()
    }
}
