//! The `memes` plugin.
