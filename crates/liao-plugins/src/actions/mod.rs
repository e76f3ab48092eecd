//! The `actions` plugin.
