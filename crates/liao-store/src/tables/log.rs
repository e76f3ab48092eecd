//! The log of messages.

use std::collections::HashMap;

use liao_core::{
    erasure::Sources,
    ids::{ChatId, MessageId, Seq, ShortId},
    message::{Message, Origin, Segment, Sender},
    outcome::{AbortedBy, Attention, Cause, Outcome},
};
use serde_json::to_string as json;

use crate::{
    ids,
    sql::{Result, Row, Sql, among, params},
};

macro_rules! columns {
    () => {
        "chat, seq, platform_id, at, speaker, attention, addressed, run, outcome, author, segments, id, history, sources,
        speaker_text, platform_text"
    };
}

/// The columns that [`read`] and [`read_with_id`] take, how many they are, and the start of a query for them.
pub(crate) const COLUMNS: &str = columns!();
pub(crate) const COLUMN_COUNT: usize = 16;
pub(crate) const SELECT: &str = concat!("SELECT ", columns!(), " FROM messages");

/// The stored form of an attention. Queries and partial indexes spell these numbers out.
fn attention(outcome: &Outcome) -> i64 {
    match outcome.attention() {
        Attention::Screening => 0,
        Attention::Due => 1,
        Attention::Held => 2,
        Attention::Context => 3,
        Attention::Done => 4,
        Attention::Hidden => 5,
    }
}

/// Stands in for an outcome that cannot be read, with the same attention.
fn stand_in(attention: i64) -> Outcome {
    match attention {
        0 => Outcome::Received,
        1 => Outcome::Waiting,
        2 => Outcome::ProviderFailed { cause: Cause::Unreadable },
        3 => Outcome::NotAddressed,
        4 => Outcome::Passed,
        _ => Outcome::Aborted { by: AbortedBy::Store, reason: Cause::Unreadable },
    }
}

/// A message. Parts that cannot be read get stand-ins: a message that was left out would stay due for ever.
pub(crate) fn read(row: &dyn Row) -> Option<Message> {
    let (name, role, origin) = row.json(9).unwrap_or((String::new(), Default::default(), Origin::Simulated));
    Some(Message {
        chat: row.chat(0)?,
        seq: Seq(row.int(1)),
        id: ids::read_message_id(row, 2, 15),
        at: row.time(3),
        sender: Sender { id: ids::read_person(row, 4, 14), name, role },
        origin,
        segments: row.json(10).unwrap_or_else(|| vec![Segment::Described { text: "unreadable message".into() }]),
        addressed: row.int(6) != 0,
        outcome: row.json(8).unwrap_or_else(|| stand_in(row.int(5))),
        earlier: row.maybe_text(12).unwrap_or_default().lines().flat_map(serde_json::from_str).collect(),
        run: row.maybe_int(7).map(Seq),
        sources: row.json(13).unwrap_or_default(),
    })
}

/// A message and the id of its row.
pub(crate) fn read_with_id(row: &dyn Row) -> Option<(i64, Message)> {
    Some((row.int(11), read(row)?))
}

/// The columns `sources` and `linked`.
fn source_columns(sources: &Sources) -> Result<(Option<String>, Option<bool>)> {
    let stored = (!sources.is_empty()).then(|| json(sources)).transpose()?;
    Ok((stored, (!sources.from.is_empty()).then_some(true)))
}

pub(crate) fn append(sql: &mut dyn Sql, message: &Message) -> Result<()> {
    let Message { chat, seq, id, at, sender, origin, segments, addressed, outcome, run, sources, earlier: _ } = message;
    let (sources, linked) = source_columns(sources)?;
    let author = json(&(&sender.name, sender.role, origin))?;
    sql.execute(
        "INSERT INTO messages
         (account, chat, seq, platform_id, at, speaker, attention, addressed, run, outcome, author, segments, sources,
          linked, speaker_text, platform_text)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16)",
        params![
            chat.account.short(),
            chat,
            *seq,
            id.as_ref().map(MessageId::short),
            *at,
            sender.id.short(),
            attention(outcome),
            *addressed,
            *run,
            json(outcome)?,
            author,
            json(segments)?,
            sources,
            linked,
            ids::person_text(&sender.id),
            id.as_ref().and_then(ids::message_text),
        ],
    )?;
    let pending = sql.dialect().pick(
        "INSERT INTO pending_messages (message) VALUES (last_insert_rowid())",
        "INSERT INTO pending_messages (message) VALUES (lastval())",
    );
    sql.execute(pending, &[])
}

/// Has a message indexed anew. Call it before its segments change.
pub(crate) fn reindex(sql: &mut dyn Sql, chat: &ChatId, seq: Seq) -> Result<()> {
    // The update changes nothing, but locks the row against another node's digest.
    sql.execute(
        "INSERT INTO pending_messages (message, indexed) SELECT id, segments FROM messages WHERE chat = ?1 AND seq = ?2
         ON CONFLICT (message) DO UPDATE SET indexed = pending_messages.indexed",
        params![chat, seq],
    )
}

pub(crate) fn revise(sql: &mut dyn Sql, message: &Message) -> Result<()> {
    if let Some(quoted) = message.sources.from.first()
        && !at(sql, &message.chat, quoted.0)?.is_some_and(|quoted| quoted.is_visible())
    {
        let mut unquoted = message.clone();
        unquoted.unquote();
        return revise(sql, &unquoted);
    }
    let Message { chat, seq, segments, addressed, outcome, sources, .. } = message;
    let (sources, linked) = source_columns(sources)?;
    reindex(sql, chat, *seq)?;
    sql.execute(
        "UPDATE messages SET attention = ?3, outcome = ?4, addressed = ?5, segments = ?6, sources = ?8, linked = ?9
         WHERE chat = ?1 AND seq = ?2 AND outcome <> ?7",
        params![
            chat,
            *seq,
            attention(outcome),
            json(outcome)?,
            *addressed,
            json(segments)?,
            json(&Outcome::TakenBack)?,
            sources,
            linked
        ],
    )
}

/// An outcome that says more than "on its way" joins the history, one a line, when one of another kind replaces it.
pub(crate) fn set_outcome(
    sql: &mut dyn Sql,
    chat: &ChatId,
    seqs: &[Seq],
    to: &Outcome,
    run: Option<Seq>,
) -> Result<()> {
    // For a list after `IN`, SQLite would build a temporary table each time.
    let update = r#"UPDATE messages SET attention = ?3, outcome = ?4, run = coalesce(?5, run), history = CASE
            WHEN outcome = '{"kind":"received"}' THEN history
            WHEN outcome = '{"kind":"waiting"}' THEN history
            WHEN outcome = '{"kind":"sending"}' THEN history
            WHEN outcome = '{"kind":"sent"}' THEN history
            WHEN outcome LIKE ?6 THEN history
            ELSE coalesce(history, '') || outcome || ?7 END
        WHERE chat = ?1 AND seq = ?2 AND outcome <> '{"kind":"recalled"}'
            AND NOT (attention = 5 AND segments = '[]')"#;
    let chat = chat.to_string();
    let outcome = json(to)?;
    let same_kind = format!("{}%", outcome.split([',', '}']).next().unwrap_or_default());
    seqs.iter()
        .try_for_each(|seq| sql.execute(update, params![&chat, *seq, attention(to), &outcome, run, &same_kind, "\n"]))
}

pub(crate) fn add_earlier(sql: &mut dyn Sql, chat: &ChatId, seqs: &[Seq], outcome: &Outcome) -> Result<()> {
    let update = "UPDATE messages SET history = coalesce(history, '') || ?3 WHERE chat = ?1 AND seq = ?2";
    let line = json(outcome)? + "\n";
    seqs.iter().try_for_each(|seq| sql.execute(update, params![chat, *seq, &line]))
}

pub(crate) fn keep_unread(sql: &mut dyn Sql, chat: &ChatId, seq: Seq) -> Result<()> {
    sql.execute("UPDATE messages SET attention = 3 WHERE chat = ?1 AND seq = ?2", params![chat, seq])
}

/// The position of the newest message with a platform id. The `+ 0` keeps the planner from walking the whole chat.
const NEWEST_WITH_ID: &str = "(SELECT max(seq + 0) FROM messages
    WHERE chat = ?1 AND platform_id = ?2 AND coalesce(platform_text, '') = coalesce(?3, ''))";

pub(crate) fn take_back(sql: &mut dyn Sql, chat: &ChatId, id: &MessageId) -> Result<()> {
    let update = format!(
        "UPDATE messages SET attention = 5, outcome = ?4 WHERE chat = ?1 AND seq = {NEWEST_WITH_ID} AND attention < 4"
    );
    sql.execute(&update, params![chat, id.short(), ids::message_text(id), json(&Outcome::TakenBack)?])
}

/// Empties and hides a message. It keeps its outcome, unless that was yet to be settled.
pub(crate) fn blank(sql: &mut dyn Sql, message: &Message) -> Result<()> {
    let outcome = if message.outcome.is_open() { &Outcome::TakenBack } else { &message.outcome };
    reindex(sql, &message.chat, message.seq)?;
    sql.execute(
        "UPDATE messages SET attention = 5, outcome = ?3, segments = '[]', sources = NULL, linked = NULL
         WHERE chat = ?1 AND seq = ?2",
        params![&message.chat, message.seq, json(outcome)?],
    )
}

pub(crate) fn by_platform_id(sql: &mut dyn Sql, chat: &ChatId, id: &MessageId) -> Result<Option<Message>> {
    let query = format!("{SELECT} WHERE chat = ?1 AND seq = {NEWEST_WITH_ID}");
    sql.row(&query, params![chat, id.short(), ids::message_text(id)], read)
}

pub(crate) fn by_short_id(sql: &mut dyn Sql, chat: &ChatId, id: ShortId) -> Result<Option<Message>> {
    let newest = "(SELECT max(seq + 0) FROM messages WHERE chat = ?1 AND platform_id = ?2)";
    sql.row(&format!("{SELECT} WHERE chat = ?1 AND seq = {newest}"), params![chat, id], read)
}

pub(crate) fn at(sql: &mut dyn Sql, chat: &ChatId, seq: Seq) -> Result<Option<Message>> {
    sql.row(&format!("{SELECT} WHERE chat = ?1 AND seq = ?2"), params![chat, seq], read)
}

/// A chat's next messages after a position, with the ids of their rows.
pub(crate) fn after(sql: &mut dyn Sql, chat: &ChatId, seq: Seq, limit: usize) -> Result<Vec<(i64, Message)>> {
    sql.rows(
        &format!("{SELECT} WHERE chat = ?1 AND seq > ?2 ORDER BY seq LIMIT ?3"),
        params![chat, seq, limit],
        read_with_id,
    )
}

/// The messages in these rows, by the row's id.
pub(crate) fn in_rows(sql: &mut dyn Sql, ids: impl Iterator<Item = i64>) -> Result<HashMap<i64, Message>> {
    let mut messages = HashMap::with_capacity(ids.size_hint().0);
    let (listed, list) = among(sql.dialect(), "id", ids, 1);
    sql.each(&format!("{SELECT} WHERE {listed}"), &[list], &mut |row| {
        messages.extend(read_with_id(row));
        Ok(())
    })?;
    Ok(messages)
}

pub(crate) fn unread(
    sql: &mut dyn Sql,
    chat: &ChatId,
    cursor: Seq,
    due: usize,
    context: usize,
) -> Result<Vec<Message>> {
    let query = format!(
        "SELECT * FROM ({SELECT} WHERE chat = ?1 AND attention <= 1 ORDER BY seq LIMIT ?3) due UNION ALL
         SELECT * FROM ({SELECT} WHERE chat = ?1 AND attention = 2 AND seq > ?2 ORDER BY seq DESC LIMIT ?3) held UNION ALL
         SELECT * FROM ({SELECT} WHERE chat = ?1 AND attention = 3 AND seq > ?2 ORDER BY seq DESC LIMIT ?4) context"
    );
    let mut messages = sql.rows(&query, params![chat, cursor, due, context], read)?;
    messages.sort_by_key(|message| message.seq);
    Ok(messages)
}
