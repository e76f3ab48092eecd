//! Statements and rows as both databases take them, so that each query is written once.

use std::{borrow::Cow, fmt::Write};

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, ChatId, Seq, ShortId},
    store::StoreError,
};
use serde::de::DeserializeOwned;

pub(crate) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// The parameters of a statement, which calls them `?1`, `?2` and so on.
macro_rules! params {
    ($($value:expr),* $(,)?) => { &[$($crate::sql::Value::from($value)),*] };
}
pub(crate) use params;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Postgres,
}

impl Dialect {
    pub fn pick<T>(self, sqlite: T, postgres: T) -> T {
        if self == Self::Sqlite { sqlite } else { postgres }
    }
}

/// What one node at a time may do. SQLite has one writer anyway.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Lock {
    Schema = 1,
    Budgets,
    Digest,
    /// Every running node shares this one. Whoever must be alone with the database takes it whole.
    Nodes,
}

impl Lock {
    /// Its key among the advisory locks, apart from other programs'.
    pub fn key(self) -> i64 {
        i64::from_be_bytes(*b"liao\0\0\0\0") + self as i64
    }
}

/// A connection. Its calls block.
pub(crate) trait Sql: Send {
    fn dialect(&self) -> Dialect;

    /// Runs a statement in a transaction. It may be sent with the next query or the commit, and fail there.
    fn execute(&mut self, statement: &str, params: &[Value]) -> Result<()>;

    /// Runs a query and visits its rows.
    fn each(&mut self, query: &str, params: &[Value], visit: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()>;

    /// Runs statements that take no parameters.
    fn script(&mut self, script: &str) -> Result<()>;

    /// Begins a transaction that writes.
    fn begin(&mut self) -> Result<()>;

    fn commit(&mut self) -> Result<()>;

    /// Ends the transaction, if one is open.
    fn rollback(&mut self);

    /// Whether the last `commit`, which failed as unavailable, took effect all the same.
    fn committed_after_all(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Whether a transaction waits a while for a database that another process has locked.
    fn wait_for_locks(&mut self, _waits: bool) {}

    /// Holds a lock until the transaction ends.
    fn lock(&mut self, _lock: Lock) -> Result<()> {
        Ok(())
    }

    /// Tells the other nodes something, once the transaction commits.
    fn announce(&mut self, _news: News) -> Result<()> {
        Ok(())
    }
}

/// What nodes tell each other.
#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum News {
    Claimed,
    TimerSet(ChatId, Timestamp),
}

impl dyn Sql + '_ {
    /// The rows that `read` makes something of.
    pub fn rows<T>(&mut self, query: &str, params: &[Value], read: impl Fn(&dyn Row) -> Option<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(query, params, &mut |row| {
            rows.extend(read(row));
            Ok(())
        })?;
        Ok(rows)
    }

    /// What `read` makes of a query's only row.
    pub fn row<T>(&mut self, query: &str, params: &[Value], read: impl Fn(&dyn Row) -> Option<T>) -> Result<Option<T>> {
        Ok(self.rows(query, params, read)?.pop())
    }

    /// The one number that a query yields.
    pub fn number(&mut self, query: &str, params: &[Value]) -> Result<Option<i64>> {
        self.row(query, params, |row| row.maybe_int(0))
    }

    /// Deletes the `limit` rows of a table whose `key` is lowest, and returns what `read` makes of their `columns`.
    pub fn take_first<T>(
        &mut self,
        (table, key): (&str, &str),
        columns: &str,
        limit: usize,
        read: impl Fn(&dyn Row) -> Option<T>,
    ) -> Result<Vec<T>> {
        let first = format!("FROM {table} ORDER BY {key} LIMIT ?1");
        if self.dialect() == Dialect::Postgres {
            let take = format!("DELETE FROM {table} WHERE {key} IN (SELECT {key} {first}) RETURNING {columns}");
            return self.rows(&take, params![limit], read);
        }
        // SQLite would build two temporary tables for that, and nobody else writes between these statements.
        let rows = self.rows(&format!("SELECT {columns} {first}"), params![limit], read)?;
        let delete = format!("DELETE FROM {table} WHERE {key} <= (SELECT max({key}) FROM (SELECT {key} {first}))");
        self.execute(&delete, params![limit]).map(|()| rows)
    }

    /// Does `work` in a transaction.
    pub fn atomically<T>(&mut self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let done = self.begin().and_then(|()| work(self)).and_then(|value| self.commit().map(|()| value));
        done.inspect_err(|_| self.rollback())
    }
}

/// A table of some numbers, whose column is `value`, and the parameter that it takes at `slot`.
pub(crate) fn numbers(dialect: Dialect, numbers: impl Iterator<Item = i64>, slot: usize) -> (String, Value<'static>) {
    let table = dialect.pick(
        format!("json_each('[' || ?{slot} || ']')"),
        format!("unnest(string_to_array(?{slot}, ',')::bigint[]) value"),
    );
    (table, numbers.map(|number| number.to_string()).collect::<Vec<_>>().join(",").into())
}

/// The condition that a column is one of some numbers, and the parameter that it takes at `slot`.
pub(crate) fn among(
    dialect: Dialect,
    column: &str,
    wanted: impl Iterator<Item = i64>,
    slot: usize,
) -> (String, Value<'static>) {
    let (table, list) = numbers(dialect, wanted, slot);
    let test =
        dialect.pick(format!("IN (SELECT value FROM {table})"), format!("= ANY (ARRAY(SELECT value FROM {table}))"));
    (format!("{column} {test}"), list)
}

pub(crate) trait Row {
    fn get(&self, column: usize) -> Value<'_>;
}

/// A damaged column reads as empty rather than as an error, so that one bad row costs only itself.
impl dyn Row + '_ {
    pub fn maybe_int(&self, column: usize) -> Option<i64> {
        if let Value::Int(number) = self.get(column) { Some(number) } else { None }
    }

    pub fn int(&self, column: usize) -> i64 {
        self.maybe_int(column).unwrap_or_default()
    }

    pub fn maybe_text(&self, column: usize) -> Option<Cow<'_, str>> {
        if let Value::Text(text) = self.get(column) { Some(text) } else { None }
    }

    pub fn text(&self, column: usize) -> Cow<'_, str> {
        self.maybe_text(column).unwrap_or_default()
    }

    pub fn bytes(&self, column: usize) -> Cow<'_, [u8]> {
        if let Value::Bytes(bytes) = self.get(column) { bytes } else { Cow::default() }
    }

    pub fn time(&self, column: usize) -> Timestamp {
        Timestamp::from_nanosecond(self.int(column).into()).unwrap_or(Timestamp::UNIX_EPOCH)
    }

    pub fn chat(&self, column: usize) -> Option<ChatId> {
        self.text(column).parse().ok()
    }

    pub fn json<T: DeserializeOwned>(&self, column: usize) -> Option<T> {
        parse_json(&self.maybe_text(column)?)
    }
}

pub(crate) fn parse_json<T: DeserializeOwned>(stored: &str) -> Option<T> {
    // The error can quote what someone wrote, so only its kind is logged.
    let warn = |error: &serde_json::Error| {
        tracing::warn!(cause = ?error.classify(), "cannot read a stored {}", std::any::type_name::<T>());
    };
    serde_json::from_str(stored).inspect_err(warn).ok()
}

#[derive(Debug, Clone)]
pub(crate) enum Value<'a> {
    Null,
    Int(i64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

/// Nearly every statement takes one, and `to_string` would grow its buffer twice.
fn chat_text(chat: &ChatId) -> String {
    let mut text = String::with_capacity(40);
    // Writing to a string cannot fail.
    let _ = write!(text, "{chat}");
    text
}

macro_rules! value_from {
    ($($from:ty => |$it:ident| $value:expr;)*) => {$(
        impl<'a> From<$from> for Value<'a> {
            fn from($it: $from) -> Self {
                $value
            }
        }
    )*};
}

value_from! {
    i64 => |number| Self::Int(number);
    usize => |number| Self::Int(number.try_into().unwrap_or(i64::MAX));
    bool => |flag| Self::Int(flag.into());
    Seq => |seq| Self::Int(seq.0);
    ShortId => |id| Self::Int(id.0);
    &AccountId => |account| account.to_string().into();
    Timestamp => |at| Self::Int(at.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64);
    &ChatId => |chat| chat_text(chat).into();
    String => |text| Self::Text(text.into());
    &'a String => |text| Self::Text(text.into());
    &'a str => |text| Self::Text(text.into());
    &'a [u8] => |bytes| Self::Bytes(bytes.into());
}

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
