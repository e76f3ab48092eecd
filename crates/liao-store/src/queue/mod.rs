//! The jobs that wait for the writer. They share transactions, and are held while the database is down.
//!
//! The writer has a thread. But waking that and being woken by it costs more than a small job does in SQLite, and a turn
//! has seven of them. So while the thread has nothing to do, a task of the caller's runtime runs such jobs.

mod in_place;
mod state;
mod thread;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use liao_core::store::StoreError;
use parking_lot::{Condvar, Mutex};
use tokio::{runtime::Handle, sync::watch};

pub(crate) use self::state::LONGEST_WAIT_FOR_GAP;
use self::{in_place::InPlace, state::State};
use crate::{
    sql::Result,
    write_ahead_log,
    writer::{Job, Writer},
};

/// How long a job may take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Length {
    /// It touches a few rows.
    Short,
    Any,
}

struct Shared {
    state: Mutex<State>,
    /// Wakes the thread.
    changed: Condvar,
}

pub(crate) struct Queue {
    shared: Arc<Shared>,
    /// Its sender is dropped when the thread has let go of the database.
    running: watch::Receiver<()>,
}

impl Queue {
    pub fn start(writer: Writer) -> Result<Self> {
        let shared = Arc::new(Shared { state: Mutex::new(State::new(writer)), changed: Condvar::new() });
        let (alive, running) = watch::channel(());
        let own = shared.clone();
        let spawned = std::thread::Builder::new().name("liao-store".into()).spawn(move || {
            thread::work(&own);
            drop(alive);
        });
        spawned.map_err(|error| StoreError::Failed(format!("cannot start the store's thread: {error}")))?;
        Ok(Self { shared, running })
    }

    pub fn push(&self, job: Box<dyn Job>, length: Length) {
        let mut state = self.shared.state.lock();
        if let Some(error) = state.refusal(&*job) {
            return job.finish(Err(error));
        }
        let was_in_place = state.in_place;
        state.in_place = length == Length::Short && state.has_room_in_place(&*job) && Handle::try_current().is_ok();
        state.add(job);
        let is_in_place = state.in_place;
        drop(state);
        if !is_in_place {
            self.shared.changed.notify_one();
        } else if !was_in_place {
            InPlace::spawn(self.shared.clone());
        }
    }

    /// How long until the chats will have left a gap, if no more jobs come.
    pub fn until_gap(&self) -> Duration {
        self.shared.state.lock().next_gap().saturating_duration_since(Instant::now())
    }

    pub fn empty_log_soon(&self) {
        self.shared.empty_log_after(write_ahead_log::EMPTIED_WITHIN);
    }

    pub fn trouble(&self) -> Option<String> {
        self.shared.state.lock().trouble.clone()
    }

    /// Runs the jobs that are queued and waits for the thread to end.
    pub async fn close(&self) {
        self.shared.stop();
        let _ = self.running.clone().changed().await;
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.shared.stop();
    }
}

impl Shared {
    fn empty_log_after(&self, delay: Duration) {
        self.state.lock().empty_log_at.get_or_insert_with(|| Instant::now() + delay);
        self.changed.notify_one();
    }

    fn stop(&self) {
        let mut state = self.state.lock();
        state.closing_since.get_or_insert_with(Instant::now);
        state.in_place = false;
        self.changed.notify_one();
    }
}
