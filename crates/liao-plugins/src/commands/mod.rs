//! The `commands` plugin.
