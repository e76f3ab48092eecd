//! Which messages pass a query.

use std::collections::HashMap;

use liao_core::{
    ids::{Seq, UserId},
    message::Message,
    store::MessageQuery,
};

use super::{
    chats,
    log::{SELECT, listed, read, read_with_id},
};
use crate::{
    ids,
    sql::{Result, Sql, Value, params},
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

    pub fn new(sql: &mut dyn Sql, query: &'a MessageQuery) -> Result<Self> {
        let timed = query.since.or(query.until).is_some();
        let rows =
            if timed { chats::rows_between(sql, Some(&query.chat), query.since, query.until)? } else { (0, i64::MAX) };
        Ok(Self { query, rows })
    }

    /// The messages in these rows that pass, by the row's id.
    pub fn among(&self, sql: &mut dyn Sql, ids: impl Iterator<Item = i64>) -> Result<HashMap<i64, Message>> {
        let (listed, list) = listed(sql, ids, 10);
        let query = format!("{SELECT} WHERE {} AND {listed}", Self::CONDITIONS);
        Ok(sql.rows(&query, &self.params(&[list]), read_with_id)?.into_iter().collect())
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
