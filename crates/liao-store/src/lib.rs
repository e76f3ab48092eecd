//! The store of liao on SQLite and PostgreSQL.
//!
//! Queries are written once, in `tables`, against the blocking connection of `sql`. One thread writes, and the commits
//! that arrive while it is busy share its next transaction. Slow reads have connections of their own.

mod backup;
mod checkpoints;
mod damage;
mod database;
mod erase;
mod files;
mod ids;
mod index;
mod joined_writes;
mod knowledge;
mod postgres;
mod progress;
mod queue;
mod runner;
mod schema;
mod settings;
mod sql;
mod sqlite;
mod store;
mod syncer;
mod tables;
mod transaction;
mod upgrade_copy;
mod write_ahead_log;
mod writer;

pub use crate::{
    backup::{BACKUP_PREFIX, Contents, LOGS, Site, Unpacked, backup, remove_leftovers},
    database::{Database, open, open_with_progress},
    progress::{Progress, Stage, progress_lines},
    settings::{Location, Role, StoreSettings},
};
