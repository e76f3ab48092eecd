//! MCP servers and external plugins.
//!
//! [`Mcp`] offers the tools of MCP servers to the model. [`External`] loads each folder under `plugins/` as a plugin
//! that is an MCP server too, and so can be written in any language.

mod client;
mod external;
mod servers;
mod text;

pub use crate::{
    client::prefix_of,
    external::{
        External, ExternalSettings, Fetched, FormField, Installed, Installer, Manifest, Origin, PLUGIN_TABLES,
        PluginTables, PluginTablesService, SLOW_COMMANDS, SlowCommands, Wish, check_plugin_name, erase_stored,
        protocol::protocol_schema,
    },
    servers::{Mcp, McpSettings, ServerSettings},
};
