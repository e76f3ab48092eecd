//! SQLite's write-ahead log holds pages as they were, and so erased text, until it is emptied.

use std::time::Duration;

use liao_core::store::StoreError;

use crate::sql::{Dialect, Result, Sql};

/// The erasures within this time share one emptying.
pub(crate) const EMPTIED_WITHIN: Duration = Duration::from_secs(5);
/// A try that a long read blocks holds up commits for a second, so tries are far apart.
pub(crate) const BETWEEN_TRIES: Duration = Duration::from_secs(60);

/// Must be called outside any transaction.
pub(crate) fn empty(sql: &mut dyn Sql) -> Result<()> {
    // A checkpoint that is blocked says so in its row, not with an error.
    if sql.dialect() == Dialect::Sqlite && sql.number("PRAGMA wal_checkpoint(TRUNCATE)", &[])? == Some(1) {
        return Err(StoreError::Failed("a backup or another long read is using it".into()));
    }
    Ok(())
}
