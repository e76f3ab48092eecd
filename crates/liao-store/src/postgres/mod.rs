//! PostgreSQL, which any number of nodes share.

mod blobs;
mod connection;
mod listener;
mod server;

use std::{path::Path, sync::Arc};

use liao_core::store::StoreError;

pub(crate) use self::blobs::SharedBlobs;
use self::{connection::Postgres, server::Server};
use crate::{
    Progress, Role, StoreSettings,
    runner::{Connect, Runner, blocking},
    schema::{self, MIGRATIONS},
    sql::{Lock, Result, Sql, params},
    store::SqlStore,
};

pub(crate) async fn open(
    settings: &StoreSettings,
    home: &Path,
    role: Role,
    progress: Progress,
) -> Result<Arc<SqlStore>> {
    let server = Arc::new(Server::new(settings, home)?);
    let mut postgres = Postgres::new(server.clone())?;
    let migrated = blocking(move || {
        let sql: &mut dyn Sql = &mut postgres;
        sql.atomically(|sql| migrate(sql, &progress)).map(|()| postgres)
    });
    let postgres = migrated.await?;
    let news = listener::subscribe(&server, role).await?;

    let readers = server.clone();
    let connect: Connect = Box::new(move || Ok(Box::new(Postgres::new(readers.clone())?)));
    let store = SqlStore::new(postgres, |writer| Runner::threaded(writer, settings.pool_size.get(), connect))?;
    listener::start(&store, server, news);
    Ok(store)
}

/// A connection of the caller's own.
pub(crate) fn connect(settings: &StoreSettings, home: &Path) -> Result<Postgres> {
    Postgres::new(Arc::new(Server::new(settings, home)?))
}

fn migrate(sql: &mut dyn Sql, progress: &Progress) -> Result<()> {
    let encoding = sql.row("SELECT current_setting('server_encoding')", &[], |row| Some(row.text(0).into_owned()))?;
    if let Some(encoding) = encoding.filter(|encoding| !["UTF8", "SQL_ASCII"].contains(&encoding.as_str())) {
        return Err(StoreError::Failed(format!("the database's encoding is {encoding}; create it with UTF8")));
    }
    // Nodes that start together wait here for the first, however long it takes. Only a script has no time limit.
    sql.script("SET LOCAL lock_timeout = 0; SET LOCAL enable_seqscan = on; SET LOCAL enable_sort = on")?;
    sql.script(&format!("SELECT pg_advisory_xact_lock({})", Lock::Schema.key()))?;
    sql.script("CREATE TABLE IF NOT EXISTS schema_version (version BIGINT NOT NULL)")?;
    let version = sql.number("SELECT max(version) FROM schema_version", &[])?.unwrap_or(0);
    let missing = schema::missing(MIGRATIONS, version)?;
    if !missing.is_empty() {
        if version > 0 {
            exclude_nodes(sql)?;
        }
        schema::apply(sql, missing, progress)?;
        sql.execute("INSERT INTO schema_version (version) VALUES (?1)", params![MIGRATIONS.len()])?;
    }
    sql.execute("DELETE FROM writers WHERE seen < now() - interval '30 days'", &[])
}

/// Fails if a node is running, and keeps any from starting until the transaction ends.
pub(crate) fn exclude_nodes(sql: &mut dyn Sql) -> Result<()> {
    match sql.number("SELECT pg_try_advisory_xact_lock(?1)::int::bigint", params![Lock::Nodes.key()])? {
        Some(1) => Ok(()),
        _ => Err(StoreError::Failed("a liao is running on this database; stop all of its nodes first".into())),
    }
}
