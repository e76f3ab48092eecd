//! Gets what SQLite has committed onto the disk.

use std::{
    path::Path,
    sync::mpsc::{self, SyncSender},
    thread::{self, JoinHandle},
    time::Duration,
};

use crate::{
    files::{about, private_file},
    sql::Result,
};

/// How long a write may wait for the disk, so that one sync covers many.
const SYNC_DELAY: Duration = Duration::from_millis(700);

/// Syncs the write-ahead log soon after it was written to, on a thread of its own so that no commit waits for the disk.
pub(crate) struct Syncer {
    running: Option<(SyncSender<()>, JoinHandle<()>)>,
    changes: u64,
}

impl Syncer {
    pub fn start(log: &Path) -> Result<Self> {
        let file = private_file().open(log).map_err(about(log))?;
        let (written, writes) = mpsc::sync_channel(1);
        let sync = move || {
            while writes.recv().is_ok() {
                thread::park_timeout(SYNC_DELAY);
                // This sync also covers a write that came during the wait.
                let _ = writes.try_recv();
                if let Err(error) = file.sync_data() {
                    tracing::error!(%error, "cannot sync the database to disk");
                }
            }
        };
        let thread = thread::Builder::new().name("liao-sync".into()).spawn(sync).map_err(about(log))?;
        Ok(Self { running: Some((written, thread)), changes: 0 })
    }

    pub fn note(&mut self, changes: u64) {
        if std::mem::replace(&mut self.changes, changes) != changes
            && let Some((written, _)) = &self.running
        {
            // A full channel means that a sync is coming already.
            let _ = written.try_send(());
        }
    }
}

impl Drop for Syncer {
    fn drop(&mut self) {
        if let Some((written, thread)) = self.running.take() {
            drop(written);
            thread.thread().unpark();
            let _ = thread.join();
        }
    }
}
