//! MCP servers and external plugins.
