//! Knowledge bases: each folder under `knowledge/` is one, and a chat answers from those that its settings name.
//!
//! `sync` and `reading` turn files into stored passages. `search` finds them, for `unasked` and `tool`.

mod bases;
mod citing;
mod crawl;
mod error;
mod folder;
mod front_matter;
mod ledger;
mod names;
mod pieces;
mod reading;
mod relevance;
mod report;
mod robots;
mod routes;
mod search;
mod sync;
mod tool;
mod unasked;
mod uploads;
mod vectors;
mod watcher;

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use liao_core::{
    async_trait,
    pipeline::{Event, HookOptions, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::task::AbortOnDropHandle;

pub use self::{
    bases::Bases,
    crawl::{Crawl, Crawled},
    error::KnowledgeError,
    folder::FOLDER,
    names::BaseName,
    report::{BaseReport, FileReport, FoundReport, PassageReport, Reading},
    search::{Findings, Found, Searcher},
    sync::{OnProgress, ReadingProgress, Syncer},
    watcher::attached,
};
use self::{
    routes::Api,
    tool::SearchKnowledge,
    unasked::Unasked,
    watcher::{Watcher, WatcherHandle},
};

/// Leaves room for two searches that each wait for a slow embedding model and a slow reranker.
const SEARCH_DEADLINE: Duration = Duration::from_secs(25);

/// `[plugins.knowledge]`. A chat's bases are set with `knowledge` in its own table.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct KnowledgeSettings {}

/// The `knowledge` plugin.
pub struct Knowledge {
    home: PathBuf,
    watching: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Configurable for Knowledge {
    const NAME: &str = "knowledge";
    const ON_BY_DEFAULT: bool = true;
    const OFFERS: &[&str] = &[tool::NAME];
    type Settings = KnowledgeSettings;

    fn new(_: KnowledgeSettings, home: &Path) -> anyhow::Result<Self> {
        Ok(Self { home: home.to_owned(), watching: Mutex::default() })
    }
}

#[async_trait]
impl Plugin for Knowledge {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, host, loader, .. } = context;
        let bases = Bases::new(&self.home, bot.knowledge.clone(), host.documents, bot.clock);
        let searcher = Searcher::new(bot.knowledge.clone(), bot.models.clone());
        let watcher = WatcherHandle::new();
        let unasked = Unasked { searcher: searcher.clone(), watcher: watcher.clone(), log: bot.log.clone() };
        // After new messages are admitted, and before compaction measures the context.
        let options = HookOptions { deadline: SEARCH_DEADLINE, ..Priority::LOW.into() };
        registrar.hook("passages", Event::TurnStart, options, unasked.clone())?;
        registrar.expertise(unasked)?;
        registrar.tool(SearchKnowledge(searcher.clone()))?;
        let api = Api { bases: bases.clone(), searcher, watcher: watcher.clone(), settings: bot.settings.clone() };
        registrar.routes(routes::routes(api))?;
        let report = move |problem| loader.report(Self::NAME, problem);
        let watching = Watcher::new(bases, bot, Box::new(report), watcher).run();
        *self.watching.lock() = Some(AbortOnDropHandle::new(tokio::spawn(watching)));
        Ok(())
    }

    async fn close(&self) {
        self.watching.lock().take();
    }
}
