//! The plugin `external`: plugins in any language, each an MCP server in a folder.

mod components;
mod guards;
mod install;
mod known_tools;
mod launch;
mod manifest;
mod plugin;
pub mod protocol;
mod reconciler;
mod source;
mod tables;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use liao_core::plugin::{Configurable, Plugin, PluginContext, PluginLoader};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::{
    sync::watch,
    task::{JoinHandle, spawn_blocking},
};
use tokio_util::sync::{CancellationToken, DropGuard};

use self::{components::Common, reconciler::Reconciler, source::Scanner};
pub use self::{
    components::{SLOW_COMMANDS, SlowCommands, erase_stored},
    install::{Fetched, Installed, Installer, Origin, Wish},
    manifest::{FormField, Manifest, check_plugin_name},
    tables::{PLUGIN_TABLES, PluginTables, PluginTablesService},
};

/// The folder in the home that holds each plugin's data.
const DATA: &str = "plugin-data";

/// `[plugins.external]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExternalSettings {
    /// The folder whose folders are plugins.
    #[schemars(extend("default" = "plugins"))]
    pub load_from: PathBuf,
}

impl Default for ExternalSettings {
    fn default() -> Self {
        Self { load_from: "plugins".into() }
    }
}

impl ExternalSettings {
    /// Each plugin's folder, as `plugins/NAME`, with its manifest or what is wrong with that. It starts nothing.
    pub fn installed(&self, home: &Path) -> std::io::Result<Vec<(String, anyhow::Result<Manifest>)>> {
        let folders = source::subfolders(&home.join(&self.load_from))?;
        let with_manifest = folders.into_iter().filter(|folder| source::has_manifest(folder));
        Ok(with_manifest.map(|folder| (source::label(&folder), Manifest::read(&folder))).collect())
    }
}

/// Loads each folder that has a `plugin.toml` as a plugin of its own, and follows changes to them.
pub struct External {
    root: PathBuf,
    data: PathBuf,
    running: Mutex<Option<(DropGuard, JoinHandle<()>)>>,
}

impl Configurable for External {
    const NAME: &str = components::OWNER;
    const ON_BY_DEFAULT: bool = true;
    const IN_DASHBOARD: bool = false;
    type Settings = ExternalSettings;

    fn new(settings: ExternalSettings, home: &Path) -> anyhow::Result<Self> {
        let home = std::path::absolute(home)?;
        Ok(Self { root: home.join(settings.load_from), data: home.join(DATA), running: Mutex::default() })
    }
}

#[async_trait]
impl Plugin for External {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let tables = context.bot.registry.snapshot().service::<PluginTablesService>(PLUGIN_TABLES);
        let is_visitor = tables.as_ref().is_some_and(|tables| tables.borrow().is_visitor);
        let common = Common::register(&context, is_visitor)?;
        let mut follower = Follower {
            root: self.root.clone(),
            scanner: Scanner::new(self.root.clone()).into(),
            tables: tables.unwrap_or_else(|| watch::channel(PluginTables::default()).1),
            loader: context.loader.clone(),
            reconciler: Reconciler::new(context, self.data.clone(), common),
        };
        // Before this returns, so that the first message already meets the plugins' hooks.
        follower.update().await;
        let stop = CancellationToken::new();
        *self.running.lock() = Some((stop.clone().drop_guard(), tokio::spawn(follower.follow(stop))));
        Ok(())
    }

    async fn close(&self) {
        let Some((stop, follower)) = self.running.lock().take() else { return };
        drop(stop);
        let _ = follower.await;
    }
}

struct Follower {
    root: PathBuf,
    scanner: Arc<Scanner>,
    tables: PluginTablesService,
    loader: Arc<dyn PluginLoader>,
    reconciler: Reconciler,
}

impl Follower {
    async fn update(&mut self) {
        let tables = self.tables.borrow_and_update().clone();
        let scanner = self.scanner.clone();
        let found = spawn_blocking(move || scanner.scan()).await.unwrap_or_else(|panic| Err(panic.into()));
        let problem = match found {
            Ok(found) => {
                self.reconciler.reconcile(found, &tables).await;
                None
            }
            // The plugins stay as they are, guards included.
            Err(error) => {
                self.reconciler.cover_missing_guards(&tables);
                Some(format!("cannot read {}: {error}", self.root.display()))
            }
        };
        self.loader.report(External::NAME, problem);
    }

    async fn follow(mut self, stop: CancellationToken) {
        loop {
            tokio::select! {
                () = stop.cancelled() => return self.reconciler.close().await,
                () = self.scanner.changed() => {}
                () = self.reconciler.progress.notified() => {}
                Ok(()) = self.tables.changed() => {}
            }
            self.update().await;
        }
    }
}
