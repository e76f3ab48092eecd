//! A database of which a part cannot be read.

use std::{
    fmt::Display,
    sync::{Arc, OnceLock},
};

use liao_core::store::StoreError;

use crate::sql::{Dialect, Result, Sql};

/// The error for damage, with its remedy.
pub(crate) fn damaged(dialect: Dialect, cause: impl Display) -> StoreError {
    let remedy = dialect.pick(
        "请停止 liao，先后运行 (stop liao, then run) `liao backup saved.tar`, `liao restore saved.tar --force`",
        "请用 PostgreSQL 的工具修复，或恢复备份 (repair it with PostgreSQL's tools, or put a backup back with \
         `liao restore`)",
    );
    StoreError::Damaged(format!("{cause}; {remedy}"))
}

/// The first damage that any connection has met. It does not heal, although work on other pages goes on.
#[derive(Clone, Default)]
pub(crate) struct Damage(Arc<OnceLock<StoreError>>);

impl Damage {
    pub fn note(&self, error: &StoreError) {
        if matches!(error, StoreError::Damaged(_)) && self.0.set(error.clone()).is_ok() {
            tracing::error!("{error}");
        }
    }

    pub fn check(&self) -> Result<()> {
        self.0.get().cloned().map_or(Ok(()), Err)
    }
}

/// Reads every page of SQLite, and compares each index with its table. Of PostgreSQL, reads every table's pages.
pub(crate) fn examine(sql: &mut dyn Sql) -> Result<()> {
    if sql.dialect() == Dialect::Postgres {
        let tables = "SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()";
        let tables = sql.rows(tables, &[], |row| Some(row.text(0).into_owned()))?;
        let read = |table: &String| sql.number(&format!("SELECT count(ctid) FROM {table}"), &[]).map(drop);
        return tables.iter().try_for_each(read);
    }
    sql.script("PRAGMA cache_size = -8000")?;
    match sql.row("PRAGMA integrity_check(1)", &[], |row| Some(row.text(0).into_owned()))? {
        Some(verdict) if verdict != "ok" => Err(damaged(Dialect::Sqlite, verdict.lines().last().unwrap_or_default())),
        _ => Ok(()),
    }
}
