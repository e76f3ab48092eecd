//! What is wrong with a plugin, gathered from its parts.

use std::{collections::BTreeMap, sync::Arc};

use liao_core::plugin::PluginLoader;
use parking_lot::Mutex;

pub struct Problems {
    plugin: String,
    loader: Arc<dyn PluginLoader>,
    /// By the part that has them. None once the plugin is unloaded, when the name may be its successor's.
    known: Mutex<Option<BTreeMap<String, String>>>,
}

impl Problems {
    pub fn new(plugin: &str, loader: Arc<dyn PluginLoader>) -> Self {
        Self { plugin: plugin.into(), loader, known: Some(BTreeMap::new()).into() }
    }

    /// Sets or clears the problem of one part.
    pub fn set(&self, part: &str, problem: Option<String>) {
        let mut known = self.known.lock();
        let Some(known) = known.as_mut().filter(|known| known.get(part) != problem.as_ref()) else { return };
        known.remove(part);
        known.extend(problem.map(|problem| (part.to_owned(), problem)));
        let lines: Vec<_> = known.values().map(String::as_str).collect();
        self.loader.report(&self.plugin, (!lines.is_empty()).then(|| lines.join("\n")));
    }

    /// Notes how a call went that no person or run waited for, whose failure would otherwise show only in the log.
    pub fn note_call(&self, part: &str, result: anyhow::Result<()>) {
        let problem = result.err().map(|error| format!("{part} failed: {error:#}"));
        problem.iter().for_each(|problem| tracing::warn!("{}: {problem}", self.plugin));
        self.set(part, problem);
    }

    /// Notes how a hook's latest call went. The engine logs a failure, and goes on without the hook.
    pub fn note_hook<T>(&self, tool: &str, result: anyhow::Result<T>) -> anyhow::Result<T> {
        let problem = result.as_ref().err().map(|error| format!("the latest call of `{tool}` failed: {error:#}"));
        self.set(&format!("{tool} as a hook"), problem);
        result
    }

    pub fn close(&self) {
        *self.known.lock() = None;
        self.loader.report(&self.plugin, None);
    }
}
