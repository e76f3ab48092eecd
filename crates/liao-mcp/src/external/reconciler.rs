//! Keeps the loaded plugins in step with their folders and tables.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use anyhow::{Context, bail, ensure};
use liao_core::plugin::{PluginContext, RESERVED_PLUGINS};
use serde_json::Value;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;

use super::{
    components::Common,
    guards::Guards,
    known_tools::KnownTools,
    launch::Launcher,
    plugin::FolderPlugin,
    source::{Found, Source, label},
    tables::PluginTables,
};
use crate::client::{Link, Links, State};

/// The external plugins that are loaded, and the versions that are about to replace them.
pub struct Reconciler {
    context: PluginContext,
    data: PathBuf,
    common: Common,
    links: Links,
    loaded: BTreeMap<String, Version>,
    /// A version takes over only once it answers, so an edit costs no run its hooks, and a broken one changes nothing.
    successors: BTreeMap<String, (Version, AbortOnDropHandle<()>)>,
    /// Notified when the state of a successor changes.
    pub progress: Arc<Notify>,
    /// What is wrong with folders, by [`label`].
    problems: BTreeMap<String, String>,
    guards: Guards,
}

struct Version {
    source: Arc<Source>,
    link: Link,
}

impl Reconciler {
    pub fn new(context: PluginContext, data: PathBuf, common: Common) -> Self {
        let guards = Guards::new(&context, &data);
        Self {
            context,
            data,
            common,
            guards,
            links: Links::default(),
            loaded: BTreeMap::new(),
            successors: BTreeMap::new(),
            progress: Arc::default(),
            problems: BTreeMap::new(),
        }
    }

    /// Loads, replaces and unloads plugins. It waits for no process.
    pub async fn reconcile(&mut self, found: Vec<Found>, tables: &PluginTables) {
        self.guards.note(&found);
        let mut problems = BTreeMap::new();
        let wanted = self.wanted(found, tables, &mut problems);
        let at_once = self.context.bot.registry.hold();
        self.change_to(wanted, &mut problems).await;
        self.cover_missing_guards(tables);
        drop(at_once);
        self.report(problems);
    }

    /// Stands in for each guard that should be loaded and is not.
    pub fn cover_missing_guards(&mut self, tables: &PluginTables) {
        let _at_once = self.context.bot.registry.hold();
        self.guards.stand_in(|folder, name| {
            let is_off = tables.tables.get(name).is_some_and(|table| table["enable"] == false);
            let is_loaded = self.loaded.iter().any(|(known, it)| known == name || label(&it.source.folder) == folder);
            !is_off && !is_loaded
        });
    }

    /// Unloads every plugin, and waits briefly for the processes.
    pub async fn close(mut self) {
        let at_once = self.context.bot.registry.hold();
        self.change_to(BTreeMap::new(), &mut BTreeMap::new()).await;
        drop(at_once);
        self.report(BTreeMap::new());
        self.common.stop();
        self.links.ended().await;
    }

    async fn change_to(&mut self, wanted: BTreeMap<String, Arc<Source>>, problems: &mut BTreeMap<String, String>) {
        self.successors.retain(|name, (successor, _)| wanted.get(name) == Some(&successor.source));
        for (name, _) in self.loaded.extract_if(.., |name, _| !wanted.contains_key(name)).collect::<Vec<_>>() {
            self.context.loader.unload(&name).await;
            tracing::info!("unloaded the plugin {name}");
        }
        for (name, source) in wanted {
            let label = label(&source.folder);
            if let Err(error) = self.advance(name, source).await {
                problems.insert(label, format!("{error:#}"));
            }
        }
    }

    /// The versions that should be loaded, by name. For a folder that has become unusable it is the loaded one.
    fn wanted(
        &self,
        mut found: Vec<Found>,
        tables: &PluginTables,
        problems: &mut BTreeMap<String, String>,
    ) -> BTreeMap<String, Arc<Source>> {
        let loaded_from = |folder: &PathBuf| self.loaded.values().map(|it| &it.source).find(|it| it.folder == *folder);
        // A copy of a folder does not take the name from the original.
        found.sort_by_key(|found| loaded_from(&found.folder).is_none());
        let mut wanted = BTreeMap::new();
        for found in found {
            let label = label(&found.folder);
            let last_good = loaded_from(&found.folder);
            let source = self.source(found, tables, &wanted).unwrap_or_else(|error| {
                let stays = if last_good.is_some() { "the last good version stays: " } else { "" };
                problems.insert(label, format!("{stays}{}", format!("{error:#}").trim_end()));
                last_good.cloned()
            });
            if let Some(source) = source {
                wanted.entry(source.manifest.name.clone()).or_insert(source);
            }
        }
        wanted
    }

    /// What a folder and its table come to; none if the plugin is switched off.
    fn source(
        &self,
        Found { folder, manifest, stamps }: Found,
        tables: &PluginTables,
        others: &BTreeMap<String, Arc<Source>>,
    ) -> anyhow::Result<Option<Arc<Source>>> {
        let manifest = manifest?;
        let name = &manifest.name;
        if let Some(other) = others.get(name) {
            bail!("the name `{name}` is taken by {}", label(&other.folder));
        }
        let is_foreign = || self.context.loader.statuses().iter().any(|it| it.loaded && it.name == *name);
        let is_reserved = RESERVED_PLUGINS.contains(&name.as_str()) || tables.reserved.contains(name);
        let is_taken = is_reserved || !self.loaded.contains_key(name) && is_foreign();
        ensure!(!is_taken, "the name `{name}` is taken by a built-in plugin");
        let table = tables.tables.get(name).unwrap_or(&Value::Null);
        let enable = table.get("enable").map_or(Some(true), Value::as_bool);
        if !enable.with_context(|| format!("`plugins.{name}.enable` must be true or false"))? {
            return Ok(None);
        }
        let settings = manifest.settings_from(table)?;
        Ok(Some(Arc::new(Source { folder, manifest, stamps, settings })))
    }

    /// Takes the next step towards having `source` loaded.
    async fn advance(&mut self, name: String, source: Arc<Source>) -> anyhow::Result<()> {
        let Some(loaded) = self.loaded.get(&name) else {
            // Its hooks apply from now on, and wait for the process.
            return self.load(name, self.start(source)).await;
        };
        if loaded.source == source {
            return Ok(());
        }
        let (successor, follower) = self.successors.remove(&name).unwrap_or_else(|| {
            let successor = self.start(source);
            let mut state = successor.link.watch();
            let progress = self.progress.clone();
            let follower = tokio::spawn(async move {
                while state.changed().await.is_ok() {
                    progress.notify_one();
                }
            });
            (successor, AbortOnDropHandle::new(follower))
        });
        let waiting = match (successor.link.state(), loaded.link.state()) {
            (State::Up(_) | State::Asleep(_), _) | (_, State::Down(_)) => return self.load(name, successor).await,
            (State::Starting, _) => Ok(()),
            (State::Down(problem), _) => Err(anyhow::anyhow!("the last good version stays: {problem}")),
        };
        self.successors.insert(name, (successor, follower));
        waiting
    }

    fn start(&self, source: Arc<Source>) -> Version {
        let name = &source.manifest.name;
        let launcher = Launcher {
            source: source.clone(),
            data: self.data.join(name),
            known_tools: KnownTools::new(&self.data, &source),
            registry: self.context.bot.registry.clone(),
            sandbox: self.context.host.sandbox.clone(),
        };
        Version { link: self.links.open(name, launcher, source.manifest.longest_call()), source }
    }

    async fn load(&mut self, name: String, version: Version) -> anyhow::Result<()> {
        self.loaded.remove(&name);
        let plugin = FolderPlugin::new(version.source.clone(), version.link.clone(), self.common.clone());
        self.context.loader.load(Arc::new(plugin)).await?;
        tracing::info!("loaded the plugin {name} {}", version.source.manifest.version);
        self.loaded.insert(name, version);
        Ok(())
    }

    fn report(&mut self, problems: BTreeMap<String, String>) {
        for label in self.problems.keys().filter(|label| !problems.contains_key(*label)) {
            self.context.loader.report(label, None);
        }
        for (label, problem) in problems.iter().filter(|(label, it)| self.problems.get(*label) != Some(it)) {
            tracing::warn!("{label}: {problem}");
            self.context.loader.report(label, Some(problem.clone()));
        }
        self.problems = problems;
    }
}
