//! The full-text index: FTS5 on SQLite, a `tsvector` on PostgreSQL.

use std::{cmp::Reverse, collections::HashMap};

use liao_core::{Message, MessageQuery, Segment, UserId, clip, describe};

use super::{
    chats,
    log::{self, Filter},
};
use crate::{
    sql::{Dialect, Result, Sql, params},
    terms,
};

/// How much of a message is indexed, in characters. PostgreSQL takes a megabyte of terms.
const INDEXED_CHARS: usize = 50_000;
/// How many terms of a query count.
const QUERY_TERMS: usize = 32;
/// How many messages with only some of the terms are weighed, shared among the terms.
const CANDIDATES: usize = 1500;
const ROW_BITS: u32 = 36;
const ROW_MASK: i64 = (1 << ROW_BITS) - 1;

/// Where a message lies in the index. A chat's messages lie together, so that a search reads no other chat's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Place {
    /// The chat's [`chats::number`].
    pub chat: i64,
    /// The id of the message's row.
    pub row: i64,
}

impl Place {
    fn rowid(self) -> i64 {
        self.chat << ROW_BITS | self.row.min(ROW_MASK)
    }
}

/// A term that no text yields, which stands for a number.
fn tag(mark: char, number: i64) -> String {
    format!("{mark}{:x}", number as u64)
}

fn speaker_tag(speaker: UserId) -> String {
    tag('§', speaker.0)
}

/// PostgreSQL's index cannot skip to a chat's places, so there the chat is a term too.
fn chat_tag(chat: i64) -> String {
    tag('¶', chat)
}

/// What a message says itself. What it quotes is found where it was said.
fn own_text(message: &Message) -> String {
    let own: Vec<_> =
        message.segments.iter().filter(|segment| !matches!(segment, Segment::Quote(_))).cloned().collect();
    terms::fold(&clip(&describe(&own), INDEXED_CHARS))
}

fn document(message: &Message) -> String {
    terms::of_message(&own_text(message)) + &speaker_tag(message.sender.id)
}

pub(crate) fn add(sql: &mut dyn Sql, place: Place, message: &Message) -> Result<()> {
    let terms = document(message);
    match sql.dialect() {
        Dialect::Sqlite => {
            sql.execute("INSERT INTO search (rowid, terms) VALUES (?1, ?2)", params![place.rowid(), terms])
        }
        Dialect::Postgres => sql.execute(
            "INSERT INTO search (rowid, terms) VALUES (?1, array_to_tsvector(string_to_array(?2, ' ')))
             ON CONFLICT (rowid) DO UPDATE SET terms = excluded.terms",
            params![place.rowid(), terms + " " + &chat_tag(place.chat)],
        ),
    }
}

pub(crate) fn remove(sql: &mut dyn Sql, place: Place, message: &Message) -> Result<()> {
    match sql.dialect() {
        Dialect::Sqlite => sql.execute(
            "INSERT INTO search (search, rowid, terms) VALUES ('delete', ?1, ?2)",
            params![place.rowid(), document(message)],
        ),
        Dialect::Postgres => sql.execute("DELETE FROM search WHERE rowid = ?1", params![place.rowid()]),
    }
}

/// The messages with all of the terms of `text`, newest first; then those with the rarest of them.
pub(crate) fn find(sql: &mut dyn Sql, query: &MessageQuery, text: &str) -> Result<Vec<Message>> {
    let text = terms::fold(text);
    let terms = terms::of_query(&text, QUERY_TERMS);
    let Some(chat) = chats::number(sql, query.chat)?.filter(|_| !terms.is_empty()) else { return Ok(Vec::new()) };
    let search = Search { filter: Filter::new(sql, query)?, chat, speaker: query.speaker };

    let complete = search.rows_with(sql, &terms, query.limit)?;
    let mut found = load(sql, &complete)?;
    found.sort_by_key(|message| Reverse(message.seq));
    if terms.len() > 1 && complete.len() < query.limit {
        let each = (CANDIDATES / terms.len()).max(query.limit);
        let mut scores = HashMap::<i64, f64>::new();
        for term in &terms {
            let rows = search.rows_with(sql, &[term], each)?;
            let rarity = (1.0 + each as f64 / rows.len() as f64).ln();
            rows.into_iter().for_each(|row| *scores.entry(row).or_default() += rarity);
        }
        complete.iter().for_each(|row| _ = scores.remove(row));
        let mut ranked: Vec<_> = scores.into_iter().collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
        let best: Vec<_> = ranked.into_iter().map(|(row, _)| row).take(query.limit - complete.len()).collect();
        found.extend(load(sql, &best)?);
    }
    Ok(found)
}

fn load(sql: &mut dyn Sql, rows: &[i64]) -> Result<Vec<Message>> {
    let mut messages = log::in_rows(sql, rows.iter().copied())?;
    Ok(rows.iter().filter_map(|row| messages.remove(row)).collect())
}

struct Search<'a> {
    filter: Filter<'a>,
    chat: i64,
    speaker: Option<UserId>,
}

impl Search<'_> {
    /// The newest rows that hold all of `terms` and pass the filter.
    fn rows_with(&self, sql: &mut dyn Sql, terms: &[&str], limit: usize) -> Result<Vec<i64>> {
        let dialect = sql.dialect();
        let tags = self.speaker.map(speaker_tag).into_iter().chain(dialect.pick(None, Some(chat_tag(self.chat))));
        let terms = terms.iter().map(|term| term.to_string()).chain(tags);
        let quoted: Vec<_> = terms.map(|term| dialect.pick(format!("\"{term}\""), format!("'{term}'"))).collect();
        let (matches, and) = dialect.pick(("search MATCH ?9", " AND "), ("terms @@ ?9::text::tsquery", " & "));
        let query = format!(
            "SELECT messages.id FROM search CROSS JOIN messages
             WHERE {matches} AND search.rowid BETWEEN ?10 AND ?11 AND messages.id = search.rowid & {ROW_MASK} AND {}
             ORDER BY search.rowid DESC LIMIT ?12",
            Filter::CONDITIONS
        );
        let place = |row| Place { chat: self.chat, row }.rowid();
        let (first, last) = self.filter.rows;
        let params = self.filter.params(params![quoted.join(and), place(first), place(last), limit]);
        sql.rows(&query, &params, |row| row.maybe_int(0))
    }
}
