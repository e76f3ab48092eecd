//! The built-in plugins of liao, one module each. They use only what `liao-core` gives every plugin.

pub mod actions;
pub mod agents;
pub mod commands;
pub mod compaction;
pub mod documents;
pub mod drawing;
pub mod history;
pub mod intents;
pub mod knowledge;
pub mod media;
pub mod memes;
pub mod memory;
pub mod moderation;
pub mod reactions;
pub mod requests;
pub mod schedules;
pub mod skills;
pub mod speech;
pub mod system_tools;
pub mod web_search;
pub mod welcome;

mod borrowed_words;
mod catalogue;
mod embedding;
#[cfg(test)]
mod fixtures;
mod fresh_media;
mod local_time;
mod long_text;
mod new_id;
mod offered_in;
mod passages;
mod platform_media;
mod prompt_text;
mod requester;
mod scalar;

use liao_core::keyed_locks;
