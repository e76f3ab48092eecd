//! Works new messages and model calls into the search index and the reports.
//!
//! A commit only notes them as pending. They are digested in batches, and before any read that depends on them, which
//! costs a small part of updating a dozen indexes in every commit.

use liao_core::{
    ids::ChatId,
    message::{Message, Segment},
    search::Tokenizer,
};

use super::{chats, log, search, usage};
use crate::{
    index::words,
    sql::{Lock, Result, Row, Sql, params},
    transaction::Tx,
};

/// The most messages, and the most calls, of one step. Commits wait while it runs.
const STEP: usize = 1536;

/// Digests a batch, and says whether more may be pending.
pub(crate) fn step(tx: &mut Tx) -> Result<bool> {
    let (messages, calls) = batch(tx.sql)?;
    let more = messages.max(calls) == STEP;
    tx.known.untidy |= messages > 0;
    tx.known.undigested = if more { tx.known.undigested.saturating_sub(STEP) } else { 0 };
    Ok(more)
}

/// Merges a little of the word index, and says whether there may be more to merge.
pub(crate) fn tidy(tx: &mut Tx) -> Result<bool> {
    tx.known.untidy = words::tidy_step(tx.sql)?;
    Ok(tx.known.untidy)
}

/// Digests all that is pending. No other node digests until the transaction ends.
pub(crate) fn all(sql: &mut dyn Sql) -> Result<()> {
    while let (STEP, _) | (_, STEP) = batch(sql)? {
        while words::tidy_step(sql)? {}
    }
    Ok(())
}

/// Returns how many messages and how many calls it took.
fn batch(sql: &mut dyn Sql) -> Result<(usize, usize)> {
    sql.lock(Lock::Digest)?;
    Ok((messages(sql)?, usage::digest(sql, STEP)?))
}

/// A pending message's row, and the segments under which it is in the index, if it is.
fn read_pending(row: &dyn Row) -> Option<(i64, Option<Vec<Segment>>)> {
    Some((row.int(0), row.maybe_text(1).map(|_| row.json(1).unwrap_or_default())))
}

fn messages(sql: &mut dyn Sql) -> Result<usize> {
    let pending = sql.take_first(("pending_messages", "message"), "message, indexed", STEP, read_pending)?;
    let taken = pending.len();

    let messages = log::in_rows(sql, pending.iter().map(|(row, _)| *row))?;
    let with_message = |(row, indexed)| Some((row, indexed, messages.get(&row)?));
    let mut batch: Vec<(i64, Option<Vec<Segment>>, &Message)> = pending.into_iter().filter_map(with_message).collect();
    batch.sort_by(|a, b| (&a.2.chat, a.0).cmp(&(&b.2.chat, b.0)));

    let new = batch.iter().filter(|(_, indexed, _)| indexed.is_none());
    chats::count(sql, new.map(|(row, _, message)| (*row, *message)))?;
    let mut tokenizer = Tokenizer::default();
    for of_chat in batch.chunk_by(|a, b| a.2.chat == b.2.chat) {
        let chat = &of_chat[0].2.chat;
        let revised: Vec<_> =
            of_chat.iter().filter_map(|(row, indexed, _)| Some((*row, indexed.as_deref()?))).collect();
        forget(sql, chat, &revised)?;
        for (row, _, message) in of_chat {
            for hash in media_of(&message.segments) {
                let insert = "INSERT INTO media (hash, message) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
                sql.execute(insert, params![hash, *row])?;
            }
        }
        let texts = of_chat.iter().map(|(row, _, message)| (*row, &message.sender, &*message.segments));
        search::add(sql, &mut tokenizer, chat, texts)?;
    }
    Ok(taken)
}

/// Takes a chat's messages, each given as its row and the segments that were digested, out of the search index and the
/// list of media in use.
pub(crate) fn forget(sql: &mut dyn Sql, chat: &ChatId, messages: &[(i64, &[Segment])]) -> Result<()> {
    for (row, segments) in messages {
        for hash in media_of(segments) {
            sql.execute("DELETE FROM media WHERE hash = ?1 AND message = ?2", params![hash, *row])?;
        }
    }
    words::remove(sql, &chat.to_string(), &messages.iter().map(|(row, _)| *row).collect::<Vec<_>>())
}

/// The hashes of the stored media in `segments`, with what they quote and forward.
pub(crate) fn media_of(segments: &[Segment]) -> Vec<&str> {
    let hashes = segments.iter().flat_map(|segment| match segment {
        Segment::Media(attachment) => attachment.stored.iter().map(|media| media.hash.as_str()).collect(),
        other => other.excerpts().iter().flat_map(|excerpt| media_of(&excerpt.segments)).collect::<Vec<_>>(),
    });
    hashes.collect()
}
