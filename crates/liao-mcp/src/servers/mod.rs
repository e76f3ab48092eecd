//! The plugin `mcp`: the tools of MCP servers.

mod settings;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use liao_core::plugin::{Configurable, Plugin, PluginContext};
use parking_lot::Mutex;
use tokio::task::JoinSet;

use self::settings::Server;
pub use self::settings::{McpSettings, ServerSettings};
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
        let by_server = Arc::new(Mutex::new(BTreeMap::new()));
        for (name, server) in &self.servers {
            let link = self.links.open(name, server.clone(), server.timeout());
            let offer = Offer::new(&context, name, link, server.timeout(), None);
            let name = name.clone();
            let by_server = by_server.clone();
            let loader = context.loader.clone();
            self.offers.lock().spawn(offer.follow(move |problems| {
                let mut by_server = by_server.lock();
                by_server.insert(name.clone(), problems.iter().map(|problem| format!("{name}: {problem}")).collect());
                let all: Vec<String> = by_server.values().flat_map(Vec::clone).collect();
                loader.report(Self::NAME, (!all.is_empty()).then(|| all.join("\n")));
            }));
        }
        Ok(())
    }

    async fn close(&self) {
        let mut offers = std::mem::take(&mut *self.offers.lock());
        offers.shutdown().await;
        self.links.ended().await;
    }
}
