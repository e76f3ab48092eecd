//! Erasing for good. Readers find the rows, and the writer removes them a few at a time, between other commits.

pub(crate) mod marks;
pub(crate) mod retention;
pub(crate) mod trace;
mod traced;

use std::{collections::BTreeSet, sync::Arc};

use liao_core::{Erasure, ErasureCause, Message, Segment, StoreError};

use crate::{
    runner::Runner,
    sql::{Dialect, Result, Sql, params},
    tables::{chats, digest, log, search::Place},
    writer::Kind,
};

/// How many messages one transaction erases.
const MESSAGES: usize = 64;

/// Erases, and returns the hashes of the media that no remaining message holds.
pub(crate) async fn erase(runner: &Runner, what: Erasure) -> Result<Vec<String>> {
    // Emptying the write-ahead log holds up all commits, so it is not done for each message or each chat that expires.
    let (media, empties_log) = match what {
        Erasure::Traced(erased) => {
            let of_person = matches!(erased.cause, ErasureCause::Person(_));
            (traced::erase(runner, Arc::from(erased)).await?, of_person)
        }
        Erasure::MessagesBefore(moment) => match retention::erase_messages(runner, moment).await? {
            Some(media) => (media, true),
            None => return Ok(Vec::new()),
        },
        Erasure::TracesBefore(moment) => return retention::erase_traces(runner, moment).await.map(|()| Vec::new()),
    };
    if empties_log && let Err(error) = runner.submit(Kind::Alone, |tx| empty_write_ahead_log(tx.sql)).await {
        tracing::warn!(%error, "erased text stays in the write-ahead log until that is next reused");
    }
    if media.is_empty() {
        return Ok(Vec::new());
    }
    runner
        .report(move |sql| {
            let held = "SELECT message FROM media WHERE hash = ?1 LIMIT 1";
            let unheld = |hash: &String| sql.number(held, params![hash]).map(|row| row.is_none().then(|| hash.clone()));
            media.iter().map(unheld).filter_map(Result::transpose).collect()
        })
        .await
}

/// SQLite's log still holds the pages as they were.
fn empty_write_ahead_log(sql: &mut dyn Sql) -> Result<()> {
    // A checkpoint that is blocked says so in its row, not with an error.
    if sql.dialect() == Dialect::Sqlite && sql.number("PRAGMA wal_checkpoint(TRUNCATE)", &[])? == Some(1) {
        return Err(StoreError::Failed("a backup or another long read is using it".into()));
    }
    Ok(())
}

enum Edit {
    Delete,
    /// Deletes it, and keeps it from being fetched from a gateway.
    DeleteAndMark,
    /// Keeps only who wrote it, when, and what became of it.
    Blank,
    Replace(Vec<Segment>),
}

/// Edits messages, with their index entries and vectors. Returns the media that they held.
async fn edit_messages(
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
