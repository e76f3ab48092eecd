//! Changes and deletes messages, with all that hangs on them.

use std::collections::BTreeSet;

use liao_core::message::{Message, Segment};

use crate::{
    index::vectors,
    runner::Runner,
    sql::{Result, Sql, params},
    tables::{digest, log, marks},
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
    let messages = log::in_rows(sql, rows.iter().copied())?;
    let mut edits: Vec<_> =
        messages.iter().filter_map(|(row, message)| Some((*row, message, edit(message)?))).collect();
    edits.sort_by_key(|(_, message, _)| &message.chat);
    for of_chat in edits.chunk_by(|a, b| a.1.chat == b.1.chat) {
        let chat = &of_chat[0].1.chat;
        let positions: Vec<_> = of_chat.iter().map(|(_, message, _)| message.seq.0).collect();
        vectors::remove(sql, &chat.to_string(), &positions)?;
        let deleted = of_chat.iter().filter(|(.., edit)| matches!(edit, Edit::Delete | Edit::DeleteAndMark));
        digest::forget(sql, chat, &deleted.map(|(row, message, _)| (*row, &*message.segments)).collect::<Vec<_>>())?;
    }
    let mut media = Vec::new();
    for (row, message, edit) in edits {
        media.extend(digest::media_of(&message.segments).into_iter().map(str::to_owned));
        if let (Edit::DeleteAndMark, Some(id)) = (&edit, &message.id) {
            marks::mark_message(sql, &message.chat, id)?;
        }
        match edit {
            Edit::Blank => log::blank(sql, message)?,
            Edit::Delete | Edit::DeleteAndMark => sql.execute("DELETE FROM messages WHERE id = ?1", params![row])?,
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
