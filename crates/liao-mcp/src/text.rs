//! Reading text files.

use std::{fs, path::Path};

use anyhow::Context;

/// A file that the operator wrote.
pub fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(liao_core::message::without_bom(&text).to_owned())
}
