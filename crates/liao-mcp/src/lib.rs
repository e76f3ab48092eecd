//! MCP servers and external plugins.
//!
//! [`Mcp`] offers the tools of MCP servers to the model. [`External`] loads each folder under `plugins/` as a plugin
//! that is an MCP server too, and so can be written in any language.

mod client;
mod external;
mod servers;
mod text;

pub use crate::{
    external::{
        External, ExternalSettings, FormField, Manifest, PLUGIN_TABLES, PluginTables, PluginTablesService,
        SLOW_COMMANDS, SlowCommands, check_plugin_name, protocol::protocol_schema,
    },
    servers::{Mcp, McpSettings, ServerSettings},
};
