//! Changes and deletes messages, with all that hangs on them.

use std::collections::BTreeSet;

use liao_core::message::{Message, Segment};

use crate::{
    runner::Runner,
    sql::{Result, Sql, params},
    tables::{chats, digest, log, marks, search::Place},
};

/// How many messages one transaction erases.
const MESSAGES: usize = 64;

pub(super) enum Edit {
    Delete,
    /// Deletes it, and keeps it from being fetched from a gateway.
    DeleteAndMark,
    /// Keeps only who wrote it, when, and what became of it.
    Blank,
    Replace(Vec<Segment>),
}

/// Edits messages, with their index entries and vectors. Returns the media that they held.
pub(super) async fn edit_messages(
    runner: &Runner,
    rows: &[i64],
    edit: impl Fn(&Message) -> Option<Edit> + Clone + Send + 'static,
) -> Result<BTreeSet<String>> {
    let mut media = BTreeSet::new();
    for rows in rows.chunks(MESSAGES).map(<[i64]>::to_vec) {
        let edit = edit.clone();
        media.extend(runner.write(move |tx| edit_rows(tx.sql, &rows, &edit)).await?);
    }
    Ok(media)
}

fn edit_rows(sql: &mut dyn Sql, rows: &[i64], edit: impl Fn(&Message) -> Option<Edit>) -> Result<Vec<String>> {
    digest::all(sql)?;
    let mut media = Vec::new();
    for (row, message) in log::in_rows(sql, rows.iter().copied())? {
        let (Some(edit), Some(chat)) = (edit(&message), chats::number(sql, &message.chat)?) else { continue };
        media.extend(digest::media_of(&message.segments).into_iter().map(str::to_owned));
        sql.execute("DELETE FROM vectors WHERE chat = ?1 AND seq = ?2", params![&message.chat, message.seq])?;
        if let (Edit::DeleteAndMark, Some(id)) = (&edit, &message.id) {
            marks::mark_message(sql, &message.chat, id)?;
        }
        match edit {
            Edit::Blank => log::blank(sql, &message)?,
            Edit::Delete | Edit::DeleteAndMark => {
                digest::forget(sql, Place { chat, row }, &message)?;
                sql.execute("DELETE FROM messages WHERE id = ?1", params![row])?;
            }
            Edit::Replace(segments) => {
                log::reindex(sql, &message.chat, message.seq)?;
                let update = "UPDATE messages SET segments = ?2, sources = NULL, linked = NULL WHERE id = ?1";
                sql.execute(update, params![row, serde_json::to_string(&segments)?])?;
            }
        }
    }
    digest::all(sql)?;
    Ok(media)
}
