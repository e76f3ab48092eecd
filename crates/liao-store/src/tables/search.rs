//! The full-text index: FTS5 on SQLite, a `tsvector` on PostgreSQL.

use std::{cmp::Reverse, collections::HashMap};

use liao_core::{
    ids::UserId,
    message::{Message, Segment, clip, describe},
    search_terms,
    store::MessageQuery,
};

use super::{chats, filter::Filter};
use crate::sql::{Dialect, Result, Sql, Value, params};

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

/// People can share it. A [`Filter`] tells them apart.
fn speaker_tag(speaker: &UserId) -> String {
    tag('§', speaker.short().0)
}

/// PostgreSQL's index cannot skip to a chat's places, so there the chat is a term too.
fn chat_tag(chat: i64) -> String {
    tag('¶', chat)
}

/// What a message says itself. What it quotes is found where it was said.
fn own_text(message: &Message) -> String {
    let own: Vec<_> =
        message.segments.iter().filter(|segment| !matches!(segment, Segment::Quote(_))).cloned().collect();
    search_terms::fold(&clip(&describe(&own), INDEXED_CHARS))
}

/// A message's terms. SQLite takes a message out of the index by making them again, so a change to anything that goes
/// into them, the wording of [`describe`] included, needs a migration that rebuilds the index.
fn document(message: &Message) -> String {
    search_terms::of_message(&own_text(message)) + &speaker_tag(&message.sender.id)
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
    if sql.dialect() == Dialect::Sqlite {
        return rank(sql, query, text);
    }
    // A common term is best found by walking back through the chat, and a rare one by sorting its few matches.
    let plan_each = "SET LOCAL enable_sort = on; SET LOCAL plan_cache_mode = force_custom_plan";
    let found = sql.begin().and_then(|()| sql.script(plan_each)).and_then(|()| rank(sql, query, text));
    sql.rollback();
    found
}

fn rank(sql: &mut dyn Sql, query: &MessageQuery, text: &str) -> Result<Vec<Message>> {
    let text = search_terms::fold(text);
    let terms = search_terms::of_query(&text, QUERY_TERMS);
    let Some(chat) = chats::number(sql, &query.chat)?.filter(|_| !terms.is_empty()) else { return Ok(Vec::new()) };
    let search = Search { filter: Filter::new(sql, query)?, chat, speaker: query.speaker.as_ref() };

    let complete = search.passing_rows(sql, &terms, query.limit)?;
    let mut found = search.load(sql, &complete)?;
    found.sort_by_key(|message| Reverse(message.seq));
    if terms.len() == 1 || complete.len() == query.limit {
        return Ok(found);
    }
    let each = (CANDIDATES / terms.len()).max(query.limit);
    // Looking up every candidate is the costly part. It can wait unless the newest are likely to be filtered out.
    let look_up = query.before.is_some() || query.until.is_some();
    let mut scores = HashMap::<i64, f64>::new();
    for term in &terms {
        let rows = if look_up { search.passing_rows(sql, &[term], each) } else { search.rows(sql, &[term], each) }?;
        let rarity = (1.0 + each as f64 / rows.len() as f64).ln();
        rows.into_iter().for_each(|row| *scores.entry(row).or_default() += rarity);
    }
    complete.iter().for_each(|row| _ = scores.remove(row));
    let mut ranked: Vec<_> = scores.keys().copied().collect();
    ranked.sort_by(|a, b| scores[b].total_cmp(&scores[a]).then(b.cmp(a)));
    for rows in ranked.chunks(query.limit) {
        found.extend(search.load(sql, rows)?);
        if found.len() >= query.limit {
            break;
        }
    }
    found.truncate(query.limit);
    Ok(found)
}

struct Search<'a> {
    filter: Filter<'a>,
    chat: i64,
    speaker: Option<&'a UserId>,
}

impl Search<'_> {
    /// The condition for holding all of `terms`, which takes the four parameters from `first` on, and those.
    fn holding(&self, dialect: Dialect, terms: &[&str], limit: usize, first: usize) -> (String, [Value<'static>; 4]) {
        let tags = self.speaker.map(speaker_tag).into_iter().chain(dialect.pick(None, Some(chat_tag(self.chat))));
        let terms = terms.iter().map(|term| term.to_string()).chain(tags);
        let quoted: Vec<_> = terms.map(|term| dialect.pick(format!("\"{term}\""), format!("'{term}'"))).collect();
        let [wanted, low, high, most] = std::array::from_fn(|n| format!("?{}", first + n));
        let matches = dialect.pick(format!("search MATCH {wanted}"), format!("terms @@ {wanted}::text::tsquery"));
        let place = |row| Place { chat: self.chat, row }.rowid().into();
        let (lowest, highest) = self.filter.rows;
        (
            format!("{matches} AND search.rowid BETWEEN {low} AND {high} ORDER BY search.rowid DESC LIMIT {most}"),
            [quoted.join(dialect.pick(" AND ", " & ")).into(), place(lowest), place(highest), limit.into()],
        )
    }

    /// The newest rows that hold all of `terms`.
    fn rows(&self, sql: &mut dyn Sql, terms: &[&str], limit: usize) -> Result<Vec<i64>> {
        let (holding, params) = self.holding(sql.dialect(), terms, limit, 1);
        sql.rows(&format!("SELECT rowid FROM search WHERE {holding}"), &params, |row| Some(row.int(0) & ROW_MASK))
    }

    /// The newest rows that hold all of `terms` and pass the filter.
    fn passing_rows(&self, sql: &mut dyn Sql, terms: &[&str], limit: usize) -> Result<Vec<i64>> {
        let (holding, params) = self.holding(sql.dialect(), terms, limit, 10);
        let query = format!(
            "SELECT messages.id FROM search CROSS JOIN messages
             WHERE messages.id = search.rowid & {ROW_MASK} AND {} AND {holding}",
            Filter::CONDITIONS
        );
        sql.rows(&query, &self.filter.params(&params), |row| row.maybe_int(0))
    }

    fn load(&self, sql: &mut dyn Sql, rows: &[i64]) -> Result<Vec<Message>> {
        let mut messages = self.filter.among(sql, rows.iter().copied())?;
        Ok(rows.iter().filter_map(|row| messages.remove(row)).collect())
    }
}
