//! The MCP client that servers and external plugins share.

mod connection;
mod content;
mod handshake;
mod link;
mod names;
mod process;
mod secrets;
mod tools;

use std::{fs, path::Path};

use anyhow::Context;

pub(crate) use self::{
    connection::{Dialer, Endpoint},
    content::{Content, store_media},
    link::{Link, Links, State},
    names::{PREFIX_RULE, is_prefix},
    process::command,
    secrets::Secrets,
    tools::Offer,
};

/// A text file, less the byte order mark that some editors put first.
pub(crate) fn read_text(path: &Path) -> anyhow::Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
