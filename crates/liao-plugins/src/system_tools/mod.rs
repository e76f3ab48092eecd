//! The `system_tools` plugin.
