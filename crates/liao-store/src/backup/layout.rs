//! Where things lie, in a bot's home and in an archive.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use liao_core::{host::Blobs, store::StoreError};

use crate::{Location, StoreSettings, sql::Result};

pub(super) const FORMAT: &str = "liao-backup-1";
pub(super) const DATABASE: &str = "database.sqlite";
pub(super) const HOME: &str = "home";
pub(super) const MEDIA: &str = "media";
pub(super) const PINNED: &str = "pinned";
/// Starts the names of the temporary folders, and by default of archives. Directly in a home, these are not backed up.
pub const BACKUP_PREFIX: &str = "liao-backup-";

/// Where a bot keeps its data.
#[derive(Clone)]
pub struct Site {
    /// Its home folder.
    pub home: PathBuf,
    /// Its database.
    pub store: StoreSettings,
    /// The blobs in the home's `media` folder, for a database that holds none.
    pub media: Arc<dyn Blobs>,
}

impl Site {
    /// The SQLite file with links followed, or none for PostgreSQL.
    pub(super) fn sqlite_file(&self) -> Result<Option<PathBuf>> {
        match self.store.location(&self.home)? {
            Location::Sqlite(path) => Ok(Some(path.canonicalize().unwrap_or(path))),
            Location::Postgres => Ok(None),
            Location::Memory => Err(StoreError::Failed("store.url is `memory`, which keeps nothing".into())),
        }
    }
}

/// Whether `path` is the SQLite file `database` or one of those that go with it, however either is spelled.
pub(super) fn belongs_to(database: Option<&Path>, path: &Path) -> bool {
    let is_part_of = |database: &Path| {
        let suffix = path.file_name()?.to_str()?.strip_prefix(database.file_name()?.to_str()?)?;
        let goes_with_it = ["", "-wal", "-shm", ".lock"].contains(&suffix) || suffix.contains(".bak");
        (goes_with_it && path.parent()?.canonicalize().ok()? == database.parent()?.canonicalize().ok()?).then_some(())
    };
    database.is_some_and(|database| is_part_of(database).is_some())
}

/// What an archive holds.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Contents {
    /// Messages.
    pub messages: u64,
    /// Pictures, voice messages and videos.
    pub media: u64,
    /// Other files.
    pub files: u64,
    /// The files that could not be read, each with the reason.
    pub left_out: Vec<String>,
    /// If the database is damaged, what could not be read of it, a line for each table. That may be nothing.
    pub damage: Option<Vec<String>>,
    /// Where the archive that it replaced is kept, since that may hold what the damage has cost.
    pub earlier_archive: Option<PathBuf>,
}
