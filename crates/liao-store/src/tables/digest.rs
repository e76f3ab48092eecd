//! Works new messages and model calls into the search index and the reports.
//!
//! A commit only notes them as pending. They are digested in batches, and before any read that depends on them, which
//! costs a small part of updating a dozen indexes in every commit.

use std::collections::HashMap;

use liao_core::{
    ids::Seq,
    message::{Message, Segment},
};

use super::{chats, log, search, usage};
use crate::{
    sql::{Lock, Result, Row, Sql, params},
    transaction::Tx,
};

/// The most messages, and the most calls, of one step. Commits wait while it runs.
const STEP: usize = 1024;

/// Digests a batch, and says whether more may be pending.
pub(crate) fn step(tx: &mut Tx) -> Result<bool> {
    let more = batch(tx.sql)?;
    tx.known.undigested = if more { tx.known.undigested.saturating_sub(STEP) } else { 0 };
    Ok(more)
}

/// Digests all that is pending. No other node digests until the transaction ends.
pub(crate) fn all(sql: &mut dyn Sql) -> Result<()> {
    while batch(sql)? {}
    Ok(())
}

fn batch(sql: &mut dyn Sql) -> Result<bool> {
    sql.lock(Lock::Digest)?;
    Ok(messages(sql)?.max(usage::digest(sql, STEP)?) == STEP)
}

/// A pending message's row, and the segments under which it is in the index, if it is.
fn read_pending(row: &dyn Row) -> Option<(i64, Option<Vec<Segment>>)> {
    Some((row.int(0), row.maybe_text(1).map(|_| row.json(1).unwrap_or_default())))
}

fn messages(sql: &mut dyn Sql) -> Result<usize> {
    let take = "DELETE FROM pending_messages
        WHERE message IN (SELECT message FROM pending_messages ORDER BY message LIMIT ?1) RETURNING message, indexed";
    let pending = sql.rows(take, params![STEP], read_pending)?;
    let taken = pending.len();

    let mut messages = log::in_rows(sql, pending.iter().map(|(row, _)| *row))?;
    let mut numbers = HashMap::new();
    let mut batch = Vec::with_capacity(taken);
    for (row, indexed) in pending {
        let Some(message) = messages.remove(&row) else { continue };
        let chat = match numbers.get(&message.chat) {
            Some(number) => *number,
            None => *numbers.entry(message.chat.clone()).insert_entry(chats::number(sql, &message.chat)?).get(),
        };
        batch.extend(chat.map(|chat| (search::Place { chat, row }, indexed, message)));
    }
    // SQLite writes out its index whenever a place is lower than the one before.
    batch.sort_by_key(|(place, ..)| *place);

    let new = batch.iter().filter(|(_, indexed, _)| indexed.is_none());
    chats::count(sql, new.map(|(place, _, message)| (place.row, message)))?;
    for (place, indexed, message) in &batch {
        if let Some(segments) = indexed {
            forget(sql, *place, &Message { segments: segments.clone(), ..message.clone() })?;
        }
        for hash in media_of(&message.segments) {
            let insert = "INSERT INTO media (hash, message) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
            sql.execute(insert, params![hash, place.row])?;
        }
    }
    batch.iter().try_for_each(|(place, _, message)| search::add(sql, *place, message))?;
    Ok(taken)
}

/// Fills an empty index with what the digest had put into it, and tells how many messages it has been through.
pub(crate) fn rebuild_index(sql: &mut dyn Sql, progress: impl Fn(u64)) -> Result<()> {
    let pending = sql.rows("SELECT message, indexed FROM pending_messages", &[], read_pending)?;
    let mut pending: HashMap<_, _> = pending.into_iter().collect();
    let mut done = 0;
    for (chat, name) in
        sql.rows("SELECT id, chat FROM chats ORDER BY id", &[], |row| Some((row.int(0), row.chat(1)?)))?
    {
        let mut after = Seq(i64::MIN);
        while let messages @ [_, ..] = &mut *log::after(sql, &name, after, 1000)? {
            for (row, message) in messages {
                after = message.seq;
                done += 1;
                match pending.remove(row) {
                    Some(None) => continue,
                    Some(Some(indexed)) => message.segments = indexed,
                    None => {}
                }
                search::add(sql, search::Place { chat, row: *row }, message)?;
            }
            progress(done);
        }
    }
    Ok(())
}

/// Takes a message, as it was digested, out of the search index and the list of media in use.
pub(crate) fn forget(sql: &mut dyn Sql, place: search::Place, message: &Message) -> Result<()> {
    for hash in media_of(&message.segments) {
        sql.execute("DELETE FROM media WHERE hash = ?1 AND message = ?2", params![hash, place.row])?;
    }
    search::remove(sql, place, message)
}

/// The hashes of the stored media in `segments`, with what they quote and forward.
pub(crate) fn media_of(segments: &[Segment]) -> Vec<&str> {
    let hashes = segments.iter().flat_map(|segment| match segment {
        Segment::Media(attachment) => attachment.stored.iter().map(|media| media.hash.as_str()).collect(),
        other => other.excerpts().iter().flat_map(|excerpt| media_of(&excerpt.segments)).collect::<Vec<_>>(),
    });
    hashes.collect()
}
