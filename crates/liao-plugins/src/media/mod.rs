//! The `media` plugin.
