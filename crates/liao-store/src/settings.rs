//! The `[store]` table.

use std::{
    fmt,
    num::NonZeroU8,
    path::{Path, PathBuf},
};

use liao_core::store::StoreError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where liao keeps its data.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct StoreSettings {
    /// `sqlite://FILE`, `postgres://USER:PASSWORD@HOST/DATABASE`, or `memory`, which keeps nothing.
    pub url: String,
    /// The most connections for searches, reports and, on PostgreSQL, media. One more writes, and on PostgreSQL one
    /// more listens.
    pub pool_size: NonZeroU8,
    /// How long to wait for PostgreSQL to accept a connection, in seconds.
    pub connect_timeout_secs: NonZeroU8,
    /// A PEM file with the authority that signed PostgreSQL's certificate, if the system does not trust it.
    pub ca_file: Option<PathBuf>,
}

impl Default for StoreSettings {
    fn default() -> Self {
        Self {
            url: "sqlite://liao.db".into(),
            pool_size: const { NonZeroU8::new(4).unwrap() },
            connect_timeout_secs: const { NonZeroU8::new(5).unwrap() },
            ca_file: None,
        }
    }
}

/// Leaves out the URL, which may hold a password.
impl fmt::Debug for StoreSettings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("StoreSettings").field("pool_size", &self.pool_size).finish_non_exhaustive()
    }
}

/// Why a process opens the database.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// To run the bot. A SQLite file takes one server at a time.
    Server,
    /// For a command that works beside a running bot.
    Visitor,
}

/// The kind of database that a URL names.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Location {
    /// This process's memory.
    Memory,
    /// A SQLite file.
    Sqlite(PathBuf),
    /// A PostgreSQL server.
    Postgres,
}

impl StoreSettings {
    /// The default settings with this URL.
    pub fn at(url: impl Into<String>) -> Self {
        Self { url: url.into(), ..Self::default() }
    }

    /// What the URL names, with a relative path starting at `home`.
    pub fn location(&self, home: &Path) -> Result<Location, StoreError> {
        match self.url.split_once("://") {
            None if self.url == "memory" => Ok(Location::Memory),
            Some(("sqlite", path)) if !path.is_empty() => Ok(Location::Sqlite(home.join(path))),
            Some(("postgres" | "postgresql", _)) => Ok(Location::Postgres),
            _ => Err(StoreError::Failed(
                "store.url must be `sqlite://FILE`, `postgres://USER:PASSWORD@HOST/DATABASE` or `memory`".into(),
            )),
        }
    }
}
