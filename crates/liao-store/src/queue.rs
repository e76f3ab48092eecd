//! The writer's thread: it gathers jobs into transactions, and holds them while the database is down.

use std::{
    collections::VecDeque,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use liao_core::store::StoreError;
use parking_lot::{Condvar, Mutex, MutexGuard};
use tokio::sync::watch;

use crate::{
    sql::Result,
    write_ahead_log,
    writer::{DIGEST_AT_LATEST, DIGEST_IN_A_LULL, Job, Kind, Writer, closed},
};

/// The most jobs in one transaction.
const BATCH: usize = 256;
/// The most memory that jobs may take while the database is down.
const HELD_BYTES: usize = 32 << 20;
/// The most that they may take while it is only slow, or has yet to be found down.
const QUEUED_BYTES: usize = 4 * HELD_BYTES;
/// So long without a job is a lull.
const LULL: Duration = Duration::from_millis(20);
/// A turn's commits come in bursts. Work on the indexes waits for so long a gap, or else each of them would wait for it.
const GAP: Duration = Duration::from_millis(4);
/// It waits no longer than this, however busy the chats are.
pub(crate) const LONGEST_WAIT_FOR_GAP: Duration = Duration::from_millis(40);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long closing waits for a database that is down.
const CLOSING_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn Job>>,
    bytes: usize,
    /// Why commits are not getting through.
    trouble: Option<String>,
    closing_since: Option<Instant>,
    /// When the write-ahead log is to be emptied, if it holds erased text.
    empty_log_at: Option<Instant>,
    /// When the last job came that was not a chore.
    last_urgent: Option<Instant>,
}

impl State {
    fn is_idle(&self) -> bool {
        self.jobs.is_empty() && self.closing_since.is_none()
    }

    fn until_gap(&self) -> Duration {
        self.last_urgent.map_or(Duration::ZERO, |last| GAP.saturating_sub(last.elapsed()))
    }
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

pub(crate) struct Queue {
    shared: Arc<Shared>,
    /// Its sender is dropped when the thread has let go of the database.
    running: watch::Receiver<()>,
}

fn bytes(job: &dyn Job) -> usize {
    if let Kind::Held(bytes) = job.kind() { bytes } else { 0 }
}

impl Queue {
    pub fn start(writer: Writer) -> Result<Self> {
        let shared = Arc::<Shared>::default();
        let (alive, running) = watch::channel(());
        let worker = Worker { shared: shared.clone(), writer, tidied: Instant::now(), _alive: alive };
        let spawned = thread::Builder::new().name("liao-store".into()).spawn(move || worker.work());
        spawned.map_err(|error| StoreError::Failed(format!("cannot start the store's thread: {error}")))?;
        Ok(Self { shared, running })
    }

    pub fn push(&self, job: Box<dyn Job>) {
        let mut state = self.shared.state.lock();
        let size = bytes(&*job);
        match &state.trouble {
            _ if state.closing_since.is_some() => job.finish(Err(closed())),
            Some(cause) if !matches!(job.kind(), Kind::Held(_)) || state.bytes + size > HELD_BYTES => {
                job.finish(Err(StoreError::Unavailable(cause.clone())));
            }
            None if size > 0 && state.bytes > QUEUED_BYTES => {
                job.finish(Err(StoreError::Unavailable("it cannot keep up".into())));
            }
            _ => {
                if job.kind() != Kind::Chore {
                    state.last_urgent = Some(Instant::now());
                }
                state.bytes += size;
                state.jobs.push_back(job);
                drop(state);
                self.shared.changed.notify_one();
            }
        }
    }

    /// How long until the chats will have left a gap, if no more jobs come.
    pub fn until_gap(&self) -> Duration {
        self.shared.state.lock().until_gap()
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
        self.state.lock().closing_since.get_or_insert_with(Instant::now);
        self.changed.notify_one();
    }
}

struct Worker {
    shared: Arc<Shared>,
    writer: Writer,
    tidied: Instant,
    _alive: watch::Sender<()>,
}

impl Worker {
    fn work(mut self) {
        while let Some(batch) = self.next_batch() {
            self.settle(batch);
            let in_a_lull = self.writer.undigested() >= DIGEST_IN_A_LULL && self.stays_idle(LULL);
            self.writer.digest_from(if in_a_lull { DIGEST_IN_A_LULL } else { DIGEST_AT_LATEST });
            while self.writer.is_untidy() && self.may_tidy() {
                self.writer.tidy();
                self.tidied = Instant::now();
            }
        }
    }

    fn may_tidy(&self) -> bool {
        let until_gap = self.shared.state.lock().until_gap();
        self.tidied.elapsed() > LONGEST_WAIT_FOR_GAP || self.stays_idle(until_gap)
    }

    fn stays_idle(&self, time: Duration) -> bool {
        self.shared.changed.wait_while_for(&mut self.shared.state.lock(), |state| state.is_idle(), time).timed_out()
    }

    /// Waits for a job, or for the store to close. Meanwhile it empties the write-ahead log when that is due.
    fn wait_for_jobs(&mut self) -> MutexGuard<'_, State> {
        let shared = &*self.shared;
        let mut state = shared.state.lock();
        loop {
            match state.empty_log_at {
                Some(due) if due <= Instant::now() => {
                    state.empty_log_at = None;
                    MutexGuard::unlocked(&mut state, || {
                        if let Err(error) = write_ahead_log::empty(&mut *self.writer.sql) {
                            tracing::warn!(%error, "erased text stays in the write-ahead log until that can be emptied");
                            shared.empty_log_after(write_ahead_log::BETWEEN_TRIES);
                        }
                    });
                }
                _ if !state.is_idle() => return state,
                Some(due) => _ = shared.changed.wait_until(&mut state, due),
                None => shared.changed.wait(&mut state),
            }
        }
    }

    fn next_batch(&mut self) -> Option<Vec<Box<dyn Job>>> {
        let mut state = self.wait_for_jobs();
        let alone = state.jobs.iter().take(BATCH).position(|job| job.kind() == Kind::Alone);
        let count = alone.map_or(state.jobs.len().min(BATCH), |position| position.max(1));
        let batch: Vec<_> = state.jobs.drain(..count).collect();
        state.bytes -= batch.iter().map(|job| bytes(&**job)).sum::<usize>();
        (count > 0).then_some(batch)
    }

    /// Gives every job of a batch its answer.
    fn settle(&mut self, mut batch: Vec<Box<dyn Job>>) {
        let mut pause = FIRST_PAUSE;
        let result = loop {
            let cause = match self.writer.run(&mut batch) {
                Err(StoreError::Unavailable(cause)) => cause,
                result => break result,
            };
            let error = StoreError::Unavailable(cause.clone());
            let impatient = batch.extract_if(.., |job| !matches!(job.kind(), Kind::Held(_)));
            impatient.for_each(|job| job.finish(Err(error.clone())));
            if batch.is_empty() {
                return;
            }
            if !self.hold(cause) {
                let queued = std::mem::take(&mut self.shared.state.lock().jobs);
                tracing::error!(commits = batch.len() + queued.len(), %error, "closing with commits unwritten");
                return batch.into_iter().chain(queued).for_each(|job| job.finish(Err(error.clone())));
            }
            thread::sleep(pause);
            pause = LONGEST_PAUSE.min(pause * 2);
        };
        if self.shared.state.lock().trouble.take().is_some() {
            tracing::info!("the database is back");
        }
        if result.is_err() && batch.len() > 1 {
            // One of them is at fault, and the others must not pay for it.
            batch.into_iter().for_each(|job| self.settle(vec![job]));
        } else {
            batch.into_iter().for_each(|job| job.finish(result.clone()));
        }
    }

    /// Notes that the database is down, and says whether to try again.
    fn hold(&self, cause: String) -> bool {
        let mut state = self.shared.state.lock();
        if state.trouble.is_none() {
            tracing::warn!(cause, "the database is unavailable; holding writes until it is back");
            for job in std::mem::take(&mut state.jobs) {
                match job.kind() {
                    Kind::Held(_) => state.jobs.push_back(job),
                    _ => job.finish(Err(StoreError::Unavailable(cause.clone()))),
                }
            }
        }
        state.trouble = Some(cause);
        state.closing_since.is_none_or(|since| since.elapsed() < CLOSING_PATIENCE)
    }
}
