//! The `web_search` plugin.
