//! A blocking connection. It sends a transaction's statements together, and reconnects between transactions.

use std::{borrow::Cow, collections::HashMap, error::Error, pin::pin, sync::Arc, time::Duration};

use bytes::{BufMut, BytesMut};
use futures::{TryStreamExt, future::maybe_done};
use liao_core::store::StoreError;
use tokio::runtime::Runtime;
use tokio_postgres::{
    Client, Statement,
    types::{IsNull, ToSql, Type, to_sql_checked},
};

use super::server::{Server, classify, random};
use crate::sql::{Dialect, Lock, News, Result, Row, Sql, Value, params};

/// A node that freezes in a transaction loses its locks after 5 s, so that another can take over. Plans are kept while
/// tables grow from nothing, so they must use indexes, and their order, from the start.
const SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'; SET lock_timeout = '8s';
    SET default_transaction_isolation = 'read committed'; SET enable_seqscan = off; SET enable_sort = off;
    SET jit = off";
/// How long the server may take over one answer.
const PATIENCE: Duration = Duration::from_secs(60);
/// The most statements that wait to be sent.
const PIPELINE: usize = 512;

pub(crate) struct Postgres {
    server: Arc<Server>,
    session: Option<Session>,
    in_transaction: bool,
    /// This connection's row in `writers`, and the number of its last commit.
    writer: i64,
    commits: i64,
}

struct Session {
    /// Moves the socket's bytes, while a call waits. It is `None` only when dropped.
    runtime: Option<Runtime>,
    client: Client,
    statements: HashMap<String, Statement>,
    unsent: Vec<(Statement, Vec<Value<'static>>)>,
}

impl Drop for Session {
    fn drop(&mut self) {
        // A plain drop would panic on a runtime's thread.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

fn lost() -> StoreError {
    StoreError::Unavailable("the connection to PostgreSQL was lost".into())
}

async fn in_time<T>(answer: impl Future<Output = Result<T, tokio_postgres::Error>>) -> Result<T> {
    let silent = |_| StoreError::Unavailable("PostgreSQL does not answer".into());
    tokio::time::timeout(PATIENCE, answer).await.map_err(silent)?.map_err(classify)
}

impl Session {
    fn open(server: &Server) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build();
        let runtime = runtime.map_err(|error| StoreError::Unavailable(error.to_string()))?;
        let client = runtime.block_on(async {
            let (client, link) = server.connect().await?;
            tokio::spawn(link);
            in_time(client.batch_execute(SESSION)).await.map(|()| client)
        })?;
        Ok(Self { runtime: Some(runtime), client, statements: HashMap::new(), unsent: Vec::new() })
    }

    fn wait<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.runtime.as_ref().ok_or_else(lost)?.block_on(work)
    }

    fn prepare(&mut self, text: &str, params: &[Value]) -> Result<Statement> {
        if !self.statements.contains_key(text) {
            let statement = self.wait(in_time(self.client.prepare(&text.replace('?', "$"))))?;
            self.statements.insert(text.into(), statement);
        }
        // The client would leave such a statement out and send the commit behind it.
        let fitting = self.statements.get(text).filter(|statement| statement.params().len() == params.len());
        fitting.cloned().ok_or_else(|| StoreError::Failed(format!("wrong number of parameters for: {text}")))
    }

    /// Sends what is unsent and then `last`, in one round trip. The first failure is the one that counts.
    fn send<T>(&mut self, last: impl AsyncFnOnce(&Client) -> Result<T>) -> Result<T> {
        let unsent = std::mem::take(&mut self.unsent);
        let mut earlier: Vec<_> = unsent
            .iter()
            .map(|(statement, params)| Box::pin(maybe_done(self.client.execute_raw(statement, params))))
            .collect();
        self.wait(async {
            // The client queues a request when it is first polled.
            for request in &mut earlier {
                let _ = futures::poll!(request);
            }
            let answers = async {
                for request in &mut earlier {
                    request.as_mut().await;
                    request.as_mut().take_output().transpose()?;
                }
                Ok(())
            };
            let mut last = pin!(maybe_done(last(&self.client)));
            let _ = futures::poll!(&mut last);
            // After a failure the server skips the rest, and turns the commit into a rollback.
            in_time(answers).await?;
            last.as_mut().await;
            last.take_output().ok_or_else(lost)?
        })
    }
}

impl Postgres {
    pub fn new(server: Arc<Server>) -> Result<Self> {
        Ok(Self { server, session: None, in_transaction: false, writer: random()? as i64, commits: 0 })
    }

    fn with_session<T>(&mut self, work: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        let session = match &mut self.session {
            Some(session) => session,
            None if self.in_transaction => return Err(lost()),
            none => none.insert(Session::open(&self.server)?),
        };
        let result = work(session);
        if matches!(result, Err(StoreError::Unavailable(_))) {
            self.session = None;
        }
        result
    }
}

impl Sql for Postgres {
    fn dialect(&self) -> Dialect {
        Dialect::Postgres
    }

    fn execute(&mut self, statement: &str, params: &[Value]) -> Result<()> {
        self.with_session(|session| {
            let statement = session.prepare(statement, params)?;
            if session.unsent.len() >= PIPELINE {
                session.send(async |_| Ok(()))?;
            }
            session.unsent.push((statement, params.iter().map(owned).collect()));
            Ok(())
        })
    }

    fn each(&mut self, query: &str, params: &[Value], visit: &mut dyn FnMut(&dyn Row) -> Result<()>) -> Result<()> {
        self.with_session(|session| {
            let statement = session.prepare(query, params)?;
            let rows = session.send(async |client| in_time(client.query_raw(&statement, params)).await)?;
            let mut rows = pin!(rows);
            // A visitor may use another connection, so it is called outside the runtime.
            while let Some(row) = session.wait(in_time(rows.try_next()))? {
                visit(&row)?;
            }
            Ok(())
        })
    }

    fn script(&mut self, script: &str) -> Result<()> {
        self.with_session(|session| session.send(async |client| client.batch_execute(script).await.map_err(classify)))
    }

    fn begin(&mut self) -> Result<()> {
        self.execute("BEGIN", &[])?;
        self.in_transaction = true;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.commits += 1;
        // A commit that was given up as missed stores a null here, and so fails.
        self.execute(
            "INSERT INTO writers (writer, committed) VALUES (?1, ?2)
             ON CONFLICT (writer) DO UPDATE SET committed = CASE WHEN ?2 > writers.missed THEN ?2 END, seen = now()",
            params![self.writer, self.commits],
        )?;
        self.each("COMMIT", &[], &mut |_| Ok(()))?;
        self.in_transaction = false;
        Ok(())
    }

    fn rollback(&mut self) {
        if std::mem::take(&mut self.in_transaction)
            && let Some(session) = &mut self.session
        {
            session.unsent.clear();
            if session.wait(in_time(session.client.batch_execute("ROLLBACK"))).is_err() {
                self.session = None;
            }
        }
    }

    fn committed_after_all(&mut self) -> Result<bool> {
        // The old connection's commit may still be on its way. Marking its number as missed makes it fail if so.
        let settle = "INSERT INTO writers (writer, committed, missed) VALUES (?1, 0, ?2) ON CONFLICT (writer)
            DO UPDATE SET missed = CASE WHEN writers.committed = ?2 THEN writers.missed ELSE ?2 END RETURNING committed";
        let writer = self.writer;
        let commits = self.commits;
        Ok((self as &mut dyn Sql).number(settle, params![writer, commits])? == Some(commits))
    }

    fn lock(&mut self, lock: Lock) -> Result<()> {
        self.execute("SELECT pg_advisory_xact_lock(?1)", params![lock.key()])
    }

    fn announce(&mut self, news: News) -> Result<()> {
        let payload = serde_json::to_string(&(self.server.node, news))?;
        self.execute("SELECT pg_notify('liao', ?1)", params![payload])
    }
}

fn owned(value: &Value) -> Value<'static> {
    match value {
        Value::Null => Value::Null,
        Value::Int(number) => Value::Int(*number),
        Value::Text(text) => Value::Text(text.to_string().into()),
        Value::Bytes(bytes) => Value::Bytes(bytes.to_vec().into()),
    }
}

/// PostgreSQL's text cannot hold NUL, so 0 is stored as 1 1, and 1 as 1 2. That keeps order and prefixes.
fn escape(text: &str) -> Cow<'_, str> {
    match text.bytes().any(|byte| byte <= 1) {
        true => text.replace('\x01', "\x01\x02").replace('\0', "\x01\x01").into(),
        false => text.into(),
    }
}

fn unescape(text: &str) -> Cow<'_, str> {
    if text.contains('\x01') { text.replace("\x01\x01", "\0").replace("\x01\x02", "\x01").into() } else { text.into() }
}

/// It never fails: a value of the wrong type is for the server to refuse, which ends the transaction.
impl ToSql for Value<'_> {
    fn to_sql(&self, kind: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        match self {
            Value::Null => return Ok(IsNull::Yes),
            Value::Int(number) => match i32::try_from(*number) {
                Ok(small) if *kind == Type::INT4 => out.put_i32(small),
                _ => out.put_i64(*number),
            },
            Value::Text(text) => out.put_slice(escape(text).as_bytes()),
            Value::Bytes(bytes) => out.put_slice(bytes),
        }
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

impl Row for tokio_postgres::Row {
    fn get(&self, column: usize) -> Value<'_> {
        let value = match self.columns().get(column).map(|column| column.type_()) {
            Some(&Type::INT8) => self.try_get(column).map(Value::Int),
            Some(&Type::BYTEA) => self.try_get::<_, &[u8]>(column).map(Value::from),
            _ => self.try_get(column).map(|text| Value::Text(unescape(text))),
        };
        value.unwrap_or(Value::Null)
    }
}
