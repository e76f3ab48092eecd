//! The stickers that MaiBot has registered.

use std::{
    cmp::Reverse,
    path::{Path, PathBuf},
};

use liao_core::ids::ChatId;

use super::chats::Chats;
use crate::{
    database::Database,
    found::{Found, Sticker},
    left::Why,
    values::Loose,
};

pub fn read(data: &Path, database: &Database, chats: &Chats, found: &mut Found) -> anyhow::Result<()> {
    let mut rows = match database.has("emoji")? {
        true => database.table("emoji")?,
        false => database.rows("images", "SELECT * FROM images WHERE upper(image_type) = 'EMOJI'")?,
    };
    rows.retain(|row| row["is_registered"].is_on() && !row["is_banned"].is_on());
    rows.sort_by_key(|row| Reverse(row["usage_count"].or_else(&row["query_count"]).as_i64()));
    let Some(account) = chats.by_session.values().next().map(|chat| &chat.account) else {
        found.leave("emoji", Why::NoChat(rows.len()));
        return Ok(());
    };
    for row in rows {
        let Some(file) = file_in(data, row["full_path"].text()) else {
            found.leave(row["full_path"].text(), Why::Unreadable);
            continue;
        };
        let description = row["description"].text().trim_start_matches("[表情包：").trim_end_matches(']');
        // Since 1.0 the description is itself a list of moods.
        let moods = row["emotion"].as_str().unwrap_or(description).split([',', '，', '、']);
        found.stickers.push(Sticker {
            chat: ChatId::private(account.clone(), account.as_user()),
            file,
            description: description.into(),
            tags: moods.map(|mood| mood.trim().to_owned()).collect(),
        });
    }
    if !found.stickers.is_empty() {
        found.set("plugins.memes.enable", true);
    }
    Ok(())
}

/// The stored path may be one of a container, or of Windows. Only a file within `data` is taken.
fn file_in(data: &Path, stored: &str) -> Option<PathBuf> {
    let stored = format!("/{}", stored.replace('\\', "/"));
    let file = data.join(stored.rsplit_once("/data/")?.1).canonicalize().ok()?;
    (file.starts_with(data.canonicalize().ok()?) && file.is_file()).then_some(file)
}
