//! The plugin `mcp`: the tools of MCP servers.

mod confinement;
mod settings;
mod statuses;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use async_trait::async_trait;
use liao_core::plugin::{Configurable, Plugin, PluginContext};
use parking_lot::Mutex;
use tokio::task::JoinSet;

pub use self::settings::{McpSettings, ServerSettings};
use self::{
    settings::{Launcher, Server},
    statuses::Statuses,
};
use crate::client::{Links, Offer};

/// Offers the tools of MCP servers, each as `server__tool`. It connects in the background.
pub struct Mcp {
    servers: BTreeMap<String, Server>,
    file: Option<PathBuf>,
    links: Links,
    offers: Mutex<JoinSet<()>>,
}

impl Configurable for Mcp {
    const NAME: &str = "mcp";
    const OFFERS: &[&str] = &["search_tools"];
    const ON_BY_DEFAULT: bool = true;
    const IN_DASHBOARD: bool = false;
    type Settings = McpSettings;

    fn new(settings: McpSettings, home: &Path) -> anyhow::Result<Self> {
        let file = settings.servers_file.as_ref().map(|file| home.join(file));
        let servers = settings::servers(settings.servers, file.as_deref(), home)?;
        Ok(Self { servers, file, links: Links::default(), offers: Mutex::default() })
    }

    fn files(&self) -> Vec<PathBuf> {
        self.file.iter().cloned().collect()
    }
}

#[async_trait]
impl Plugin for Mcp {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let statuses = Statuses::new(context.bot.registry.clone(), self.servers.keys());
        if !self.servers.is_empty() {
            context.registrar.routes(statuses.clone().routes())?;
        }
        for (name, server) in &self.servers {
            let launcher = Launcher { server: server.clone(), sandbox: context.host.sandbox.clone() };
            let link = self.links.open(name, launcher, server.timeout());
            let offer = Offer::new(&context, name, link, server.timeout(), None);
            let name = name.clone();
            let statuses = statuses.clone();
            let loader = context.loader.clone();
            self.offers
                .lock()
                .spawn(offer.follow(move |problems| loader.report(Self::NAME, statuses.note(&name, problems))));
        }
        Ok(())
    }

    async fn close(&self) {
        let mut offers = std::mem::take(&mut *self.offers.lock());
        offers.shutdown().await;
        self.links.ended().await;
    }
}
