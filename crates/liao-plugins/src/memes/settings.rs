//! `[plugins.memes]`.

use schemars::JsonSchema;
use serde::Deserialize;

/// The name of the plugin.
pub(super) const PLUGIN: &str = "memes";

/// `[plugins.memes]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemesSettings {
    /// Whether pictures that the platform does not mark as stickers can be archived. They stay in their chat.
    pub allow_photos: bool,
    /// A sticker is collected once two or more members of a group have posted it this often, from 2 to 8; with 0, never.
    pub collect_after: usize,
    /// The most stickers in all.
    pub max_stickers: usize,
    /// The most that one chat adds.
    pub max_per_chat: usize,
    /// How many the prompt lists.
    pub listed: usize,
}

impl Default for MemesSettings {
    fn default() -> Self {
        Self { allow_photos: false, collect_after: 3, max_stickers: 500, max_per_chat: 100, listed: 8 }
    }
}
