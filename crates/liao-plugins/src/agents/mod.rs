//! The `agents` plugin.
