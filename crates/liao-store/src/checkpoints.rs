//! Copies SQLite's write-ahead log into the database, so that the log can start over.
//!
//! That takes tens of milliseconds, so a thread does it on a connection of its own while commits go on. The writer then
//! copies only what was committed meanwhile.

use std::{
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
};

use crate::{
    sql::{Result, Row, Sql},
    sqlite::Sqlite,
};

/// How many pages may wait to be copied: in a lull, and at the latest. A page that is written often is copied only once
/// in each checkpoint. SQLite's own checkpoint, which holds up a commit, comes later than these.
const COPIED_IN_A_LULL: i64 = 6000;
const COPIED_AT_LATEST: i64 = 18_000;
/// So many bytes of jobs fill about 2,000 pages.
const BYTES_BETWEEN_LOOKS: usize = 256 << 10;
/// The thread goes over the log again while so many pages come in during a pass, at most so many times.
const LEFT_TO_THE_WRITER: i64 = 500;
const PASSES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Load {
    Busy,
    Lull,
}

pub(crate) struct Checkpoints {
    database: PathBuf,
    copying: Option<JoinHandle<()>>,
    /// How many pages the log had at the last look.
    pages: i64,
    /// How many of those a checkpoint has tried to copy. A long read may have kept it from them.
    tried: i64,
    bytes_since_look: usize,
    /// Whether the last checkpoint could not wait for a lull.
    was_in_a_burst: bool,
}

impl Checkpoints {
    pub fn new(database: PathBuf) -> Self {
        Self { database, copying: None, pages: 0, tried: 0, bytes_since_look: 0, was_in_a_burst: false }
    }

    pub fn note_written(&mut self, bytes: usize) {
        self.bytes_since_look = self.bytes_since_look.saturating_add(bytes);
    }

    /// Whether [`tend`](Self::tend) should come before the next commit.
    pub fn needs_tending(&self) -> bool {
        self.copying.is_some() || self.bytes_since_look >= BYTES_BETWEEN_LOOKS
    }

    /// The rest of a burst is copied however short it is, since only a log that is copied whole starts over.
    pub fn is_due_in_a_lull(&self) -> bool {
        self.was_in_a_burst || self.waiting_pages() >= COPIED_IN_A_LULL
    }

    fn waiting_pages(&self) -> i64 {
        self.pages - self.tried
    }

    /// Completes a checkpoint whose thread has ended, and starts one if it is due.
    pub fn tend(&mut self, writer: &mut dyn Sql, load: Load) {
        self.bytes_since_look = 0;
        if self.copying.take_if(|thread| thread.is_finished()).is_some() {
            warn_of_failure(copy(writer));
        }
        self.pages = look(writer).map_or(0, |log| log.pages);
        // The log has started over.
        if self.pages < self.tried {
            self.tried = 0;
        }
        let is_due = match load {
            Load::Busy => self.waiting_pages() >= COPIED_AT_LATEST,
            Load::Lull => self.is_due_in_a_lull(),
        };
        if is_due {
            self.was_in_a_burst = load == Load::Busy;
            self.tried = self.pages;
            self.copying = self.copying.take().or_else(|| self.start());
        }
    }

    fn start(&self) -> Option<JoinHandle<()>> {
        let database = self.database.clone();
        let work = move || warn_of_failure(copy_most(&database));
        thread::Builder::new().name("liao-checkpoint".into()).spawn(work).ok()
    }

    /// SQLite refuses a second checkpoint while one runs.
    pub fn wait(&mut self) {
        if let Some(thread) = self.copying.take() {
            let _ = thread.join();
        }
    }
}

impl Drop for Checkpoints {
    fn drop(&mut self) {
        self.wait();
    }
}

#[derive(Default)]
struct Log {
    pages: i64,
    copied: i64,
}

fn look(sql: &mut dyn Sql) -> Result<Log> {
    let read = |row: &dyn Row| Some(Log { pages: row.int(1), copied: row.int(2) });
    sql.row("PRAGMA wal_checkpoint(NOOP)", &[], read).map(Option::unwrap_or_default)
}

fn copy_most(database: &Path) -> Result<()> {
    let mut sqlite = Sqlite::connect(database)?;
    for _ in 0..PASSES {
        copy(&mut sqlite)?;
        // If a commit came meanwhile, SQLite has left the wait for the disk to the next checkpoint, which is the writer's.
        sqlite.sync_file()?;
        let log = look(&mut sqlite)?;
        if log.pages - log.copied < LEFT_TO_THE_WRITER {
            break;
        }
    }
    Ok(())
}

/// Copies as much as no reader still needs.
fn copy(sql: &mut dyn Sql) -> Result<()> {
    sql.script("PRAGMA wal_checkpoint(PASSIVE)")
}

fn warn_of_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!(%error, "the write-ahead log grows until the next checkpoint");
    }
}
