//! Which messages pass a query.

use std::{collections::HashMap, ops::RangeInclusive};

use liao_core::{
    ids::{Seq, UserId},
    message::Message,
    store::MessageQuery,
};

use super::{
    chats,
    log::{SELECT, read},
};
use crate::{
    ids,
    sql::{Result, Sql, Value, among, params},
};

/// The conditions of a [`MessageQuery`] other than its chat, text and limit.
pub(crate) struct Filter<'a> {
    query: &'a MessageQuery,
    /// The lowest and highest row that can pass. They narrow a query by time, for which there is no index.
    pub rows: (i64, i64),
}

impl<'a> Filter<'a> {
    /// The conditions on a row of `messages`. They take the first nine parameters.
    pub const CONDITIONS: &'static str = "messages.id + 0 BETWEEN ?1 AND ?2 AND messages.seq < ?3 AND messages.seq > ?9
        AND at BETWEEN ?4 AND ?5 AND (speaker = ?6 AND coalesce(speaker_text, '') = ?7 OR ?6 IS NULL)
        AND (?8 = 1 OR attention BETWEEN 1 AND 4)";

    /// Likewise, for rows that are listed. They keep the planner from walking the chat instead.
    pub fn conditions_on_listed() -> String {
        Self::CONDITIONS.replace("messages.seq", "messages.seq + 0")
    }

    pub fn new(sql: &mut dyn Sql, query: &'a MessageQuery) -> Result<Self> {
        let timed = query.since.or(query.until).is_some();
        let rows =
            if timed { chats::rows_between(sql, Some(&query.chat), query.since, query.until)? } else { (0, i64::MAX) };
        Ok(Self { query, rows })
    }

    /// The lowest and highest row that can pass, by position as well as by time.
    pub fn narrowed_rows(&self, sql: &mut dyn Sql) -> Result<RangeInclusive<i64>> {
        // Rows follow positions, but for a few that were committed out of turn.
        let mut outermost = |bound: Option<Seq>, extreme: &str, side: &str, order: &str| {
            let nearest =
                format!("SELECT id FROM messages WHERE chat = ?1 AND seq {side} ?2 ORDER BY seq {order} LIMIT 16");
            let query = format!("SELECT {extreme}(id) FROM ({nearest}) nearest");
            bound.map_or(Ok(None), |bound| sql.number(&query, params![&self.query.chat, bound]))
        };
        let lowest = outermost(self.query.after, "min", ">", "ASC")?.unwrap_or(0);
        let highest = outermost(self.query.before, "max", "<", "DESC")?.unwrap_or(i64::MAX);
        Ok(lowest.max(self.rows.0)..=highest.min(self.rows.1))
    }

    /// The positions of the messages in these rows that pass, by the row's id.
    pub fn positions_among(&self, sql: &mut dyn Sql, rows: &[i64]) -> Result<HashMap<i64, Seq>> {
        let (listed, list) = among(sql.dialect(), "id", rows.iter().copied(), 10);
        let conditions = Self::conditions_on_listed();
        let query = format!("SELECT id, seq FROM messages WHERE {conditions} AND {listed} AND chat || '' = ?11");
        let params = self.params(&[list, (&self.query.chat).into()]);
        Ok(sql.rows(&query, &params, |row| Some((row.int(0), Seq(row.int(1)))))?.into_iter().collect())
    }

    /// The parameters of [`Self::CONDITIONS`], then `more`.
    pub fn params<'v>(&self, more: &[Value<'v>]) -> Vec<Value<'v>> {
        let MessageQuery { ref speaker, since, until, before, after, include_hidden, .. } = *self.query;
        let last_moment = until.map(|until| until.checked_sub(std::time::Duration::from_nanos(1)).unwrap_or(until));
        let own = params![
            self.rows.0,
            self.rows.1,
            before.unwrap_or(Seq(i64::MAX)),
            since.unwrap_or(jiff::Timestamp::MIN),
            last_moment.unwrap_or(jiff::Timestamp::MAX),
            speaker.as_ref().map(UserId::short),
            speaker.as_ref().map(ids::person_key),
            include_hidden,
            after.unwrap_or(Seq(i64::MIN)),
        ];
        [own, more].concat()
    }
}

/// The messages that pass `query`, its text aside.
pub(crate) fn page(sql: &mut dyn Sql, query: &MessageQuery) -> Result<Vec<Message>> {
    let params = Filter::new(sql, query)?.params(params![&query.chat, query.limit]);
    let order = if query.oldest_first { "ASC" } else { "DESC" };
    let page = format!("{SELECT} WHERE chat = ?10 AND {} ORDER BY seq {order} LIMIT ?11", Filter::CONDITIONS);
    sql.rows(&page, &params, read)
}
