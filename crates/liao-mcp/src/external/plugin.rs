//! One version of a folder, as a plugin.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use liao_core::plugin::{Plugin, PluginContext};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use super::{components, protocol::CallerView, source::Source};
use crate::client::{Link, Offer};

/// A plugin whose process has been started. That ends when the plugin is unloaded and the last run has let go of it.
pub struct FolderPlugin {
    source: Arc<Source>,
    /// Until it is loaded.
    link: Mutex<Option<Link>>,
    offer: Mutex<JoinSet<()>>,
}

impl FolderPlugin {
    pub fn new(source: Arc<Source>, link: Link) -> Self {
        Self { source, link: Some(link).into(), offer: Mutex::default() }
    }
}

#[async_trait]
impl Plugin for FolderPlugin {
    fn name(&self) -> &str {
        &self.source.manifest.name
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let manifest = &self.source.manifest;
        let link = self.link.lock().take().context("it was loaded before")?;
        let left_out = components::register(manifest, &link, &context);
        let mut offer = Offer::new(&context, &manifest.name, link, manifest.timeout_ms.get(), Some(CallerView::meta))
            .without(manifest.named_tools().cloned().collect());
        let name = manifest.name.clone();
        let report = move |problems: Vec<String>| {
            let problems = [problems, left_out.clone()].concat();
            context.loader.report(&name, (!problems.is_empty()).then(|| problems.join("\n")));
        };
        report(offer.update());
        self.offer.lock().spawn(offer.follow(report));
        Ok(())
    }

    async fn close(&self) {
        let mut offer = std::mem::take(&mut *self.offer.lock());
        offer.shutdown().await;
    }
}
