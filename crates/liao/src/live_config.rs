//! The settings in force, kept in step with their files.

use std::{sync::Arc, time::Duration};

use liao_core::{
    host::Sandbox,
    plugin::{Configurable, Plugin},
    settings::Settings,
};
use liao_engine::Engine;
use liao_mcp::{External, PluginTables};
use liao_models::Router;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::watch;

use crate::{
    Home,
    config::{Config, Problem, SettingsFile, Stamps},
    persona_library::PersonaLibrary,
};

const POLL: Duration = Duration::from_millis(500);
/// How long changed files must stay as they are, so that one that is being written is not read.
const SETTLE: Duration = Duration::from_millis(100);

/// A change that the program makes to the settings each time they are read.
pub(crate) type Adjust = Box<dyn Fn(&mut Settings) + Send + Sync>;

/// The last good settings, and the parts of the bot that follow them.
pub(crate) struct LiveConfig {
    pub home: Home,
    pub personas: Arc<PersonaLibrary>,
    pub engine: Engine,
    pub plugin_tables: watch::Sender<PluginTables>,
    /// Changes each time that new settings are in force.
    pub applied: watch::Sender<()>,
    router: Arc<Router>,
    sandbox: Arc<dyn Sandbox>,
    adjust: Adjust,
    /// The file's values at the start.
    started: Value,
    config: Mutex<Arc<Config>>,
    /// Why the files are not in force.
    problem: Mutex<Option<Problem>>,
    changing: tokio::sync::Mutex<()>,
}

impl LiveConfig {
    pub fn new(
        home: Home,
        config: Config,
        engine: Engine,
        router: Arc<Router>,
        sandbox: Arc<dyn Sandbox>,
        adjust: Adjust,
    ) -> Self {
        let started = config.file.tree.clone();
        let reserved = config.kinds().iter().map(|kind| kind.name.to_owned()).collect();
        let plugin_tables =
            watch::Sender::new(PluginTables { tables: config.external.clone(), reserved, is_visitor: false });
        let config = Mutex::new(Arc::new(config));
        Self {
            personas: Arc::new(PersonaLibrary::of(&home)),
            home,
            engine,
            plugin_tables,
            applied: watch::Sender::default(),
            router,
            sandbox,
            adjust,
            started,
            config,
            problem: Mutex::default(),
            changing: Default::default(),
        }
    }

    pub fn config(&self) -> Arc<Config> {
        self.config.lock().clone()
    }

    /// Why the files are not in force.
    pub fn problem(&self) -> Option<Problem> {
        self.problem.lock().clone()
    }

    /// The keys that are read only at the start, and have changed since.
    pub fn awaiting_restart(&self) -> Vec<Problem> {
        self.config().awaiting_restart(&self.started)
    }

    /// Loads a plugin. Its failure is its status and harms nothing else.
    pub async fn load(&self, plugin: Arc<dyn Plugin>) {
        if let Err(error) = self.engine.plugins().load(plugin.clone()).await {
            tracing::error!("the plugin {} did not load: {error:#}", plugin.name());
        }
    }

    /// Applies each change to the files, until it is dropped.
    pub async fn follow(self: Arc<Self>) {
        loop {
            tokio::time::sleep(POLL).await;
            let config = self.config();
            let seen = config.stamps.now();
            // What mends broken settings may be a file that the good ones never named.
            if seen == config.stamps && self.problem.lock().is_none() {
                continue;
            }
            tokio::time::sleep(SETTLE).await;
            let known = self.problem.lock().clone();
            if seen.now() == seen
                && let Err(problem) = self.reload().await
                && known.as_ref() != Some(&problem)
            {
                tracing::error!("the last good settings stay in force: {problem}");
            }
        }
    }

    /// Reads the files again and applies them, if they are good.
    pub async fn reload(&self) -> Result<(), Problem> {
        let _alone = self.changing.lock().await;
        self.read_and_apply().await
    }

    /// Changes the file's values, checks them, saves them and applies them.
    pub async fn edit(&self, change: impl FnOnce(&mut Value) -> anyhow::Result<()>) -> anyhow::Result<()> {
        let _alone = self.changing.lock().await;
        let file = SettingsFile::read(&self.home.settings_file())?;
        let mut tree = file.tree.clone();
        change(&mut tree)?;
        let running = self.config();
        let checked = Config::check(&self.home, &running.kinds(), file.with_tree(&tree)?, Stamps::default())
            .and_then(|config| config.may_follow(&running).map(|()| config));
        // The line is one of a file that is never written, and the path is no business of a chat's.
        checked.map_err(Problem::without_place)?.file.save()?;
        Ok(self.read_and_apply().await?)
    }

    async fn read_and_apply(&self) -> Result<(), Problem> {
        let old = self.config();
        let new = Config::load_with(&self.home, &old.kinds()).and_then(|new| {
            new.may_follow(&old)?;
            if ["providers", "tasks"].iter().any(|name| new.file.tree[name] != old.file.tree[name]) {
                self.router.reconfigure(&new.providers, &new.tasks).map_err(|bad| new.file.locate(bad.into()))?;
            }
            Ok(new)
        });
        *self.problem.lock() = new.as_ref().err().cloned();
        let new = new?;

        new.host.private_files.iter().for_each(|file| self.sandbox.hide(file));
        let mut settings = new.settings.clone();
        (self.adjust)(&mut settings);
        self.engine.set_settings(settings);
        self.plugin_tables.send_modify(|external| external.tables = new.external.clone());
        for (wanted, _) in new.plugins.iter().zip(&old.plugins).filter(|(wanted, running)| !wanted.is_like(running)) {
            match &wanted.plugin {
                Some(plugin) => {
                    // No run may begin between the old folders' guards and the new ones'.
                    let _at_once = (wanted.kind.name == External::NAME).then(|| self.engine.bot().registry.hold());
                    self.load(plugin.clone()).await;
                }
                None => self.engine.plugins().unload(wanted.kind.name).await,
            }
        }
        for warning in new.warnings.iter().chain(&new.awaiting_restart(&self.started)) {
            tracing::warn!("{}", new.settings.bot.language.translate(&warning.to_string()));
        }
        *self.config.lock() = Arc::new(new);
        self.applied.send_replace(());
        tracing::info!("applied the changed settings");
        Ok(())
    }
}
