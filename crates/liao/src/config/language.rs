//! `bot.language` alone, so that a mistake in the settings is told in their language.

use liao_core::{catalogue::Language, message::without_bom};
use serde::Deserialize;
use serde_json::Value;

use super::SettingsFile;
use crate::Home;

/// The language that a home's settings name, however wrong the rest of them is.
pub fn written_language(home: &Home) -> Option<Language> {
    let path = home.settings_file();
    if let Ok(file) = SettingsFile::read(&path) {
        return Language::deserialize(&file.tree["bot"]["language"]).ok();
    }
    let text = std::fs::read_to_string(path).ok()?;
    let mut lines = without_bom(&text).lines().filter_map(|line| toml_edit::de::from_str::<Value>(line).ok());
    lines.find_map(|line| Language::deserialize(&line.get("bot").unwrap_or(&line)["language"]).ok())
}
