//! Text on its way into a prompt.

use std::path::Path;

use anyhow::{Context, ensure};
use liao_core::message::{escape_lines, without_bom};

/// An operator's prompt file, however their editor saved it.
pub(crate) fn read(path: &Path) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let text = without_bom(&text).trim().replace("\r\n", "\n");
    ensure!(!text.is_empty(), "{} is empty", path.display());
    Ok(text)
}

/// Untrusted text that can neither forge a speaker's line nor close the tag that it stands in.
pub(crate) fn fenced(text: &str) -> String {
    escape_lines(text).replace("</", "<\\/")
}
