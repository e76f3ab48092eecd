//! The `intents` plugin.
