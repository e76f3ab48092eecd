//! The tables of external plugins, which the program hands over as a service.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tokio::sync::watch;

/// The signature under which the program registers its [`PluginTablesService`], before it loads the plugin `external`.
pub const PLUGIN_TABLES: &str = "settings:service:plugin_tables";

/// The type of the service [`PLUGIN_TABLES`]. Without it, plugins have empty tables.
pub type PluginTablesService = watch::Receiver<PluginTables>;

/// What the settings say about external plugins.
#[derive(Clone, Default, PartialEq)]
pub struct PluginTables {
    /// The tables under `[plugins]` that belong to no Rust plugin.
    pub tables: BTreeMap<String, Value>,
    /// The names of the Rust plugins, also of those that are off or load later.
    pub reserved: BTreeSet<String>,
    /// Whether another liao may be serving the same home, and so runs the cron entries.
    pub is_visitor: bool,
}
