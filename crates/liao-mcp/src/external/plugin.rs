//! One version of a folder, as a plugin.

use std::sync::Arc;

use anyhow::Context;
use async_trait::async_trait;
use liao_core::plugin::{Plugin, PluginContext};
use parking_lot::Mutex;

use super::{
    components::{Common, Components},
    source::Source,
};
use crate::client::Link;

/// A plugin with a link to its process. That ends when the plugin is unloaded and the last run has let go of it.
pub struct FolderPlugin {
    source: Arc<Source>,
    common: Common,
    /// Until it is loaded.
    link: Mutex<Option<Link>>,
    components: Mutex<Option<Components>>,
}

impl FolderPlugin {
    pub fn new(source: Arc<Source>, link: Link, common: Common) -> Self {
        Self { source, common, link: Some(link).into(), components: Mutex::default() }
    }
}

#[async_trait]
impl Plugin for FolderPlugin {
    fn name(&self) -> &str {
        &self.source.manifest.name
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let link = self.link.lock().take().context("it was loaded before")?;
        *self.components.lock() = Some(Components::register(self.source.clone(), link, context, self.common.clone()));
        Ok(())
    }

    async fn close(&self) {
        let components = self.components.lock().take();
        if let Some(components) = components {
            components.close().await;
        }
    }
}
