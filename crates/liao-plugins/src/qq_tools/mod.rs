//! The `qq_tools` plugin.
