//! What is queued, and what the thread does next.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use liao_core::store::StoreError;

use crate::writer::{DIGEST_AT_LATEST, DIGEST_IN_A_LULL, Job, Kind, Writer, closed};

/// The most jobs in one transaction.
const BATCH: usize = 256;
/// The most that is written in place at once, which takes a few milliseconds.
const IN_PLACE_BYTES: usize = 256 << 10;
/// The most memory that jobs may take while the database is down.
const HELD_BYTES: usize = 32 << 20;
/// The most that they may take while it is only slow, or has yet to be found down.
const QUEUED_BYTES: usize = 4 * HELD_BYTES;
/// So long without work is a lull. Shorter gaps come within a burst too, whose upkeep is cheaper in one piece.
const LULL: Duration = Duration::from_millis(100);
/// A turn's commits come in bursts. Work on the indexes waits for so long a gap, or else each of them would wait for it.
const GAP: Duration = Duration::from_millis(4);
/// It waits no longer than this, however busy the chats are.
pub(crate) const LONGEST_WAIT_FOR_GAP: Duration = Duration::from_millis(40);

pub(super) type Batch = Vec<Box<dyn Job>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    EmptyLog,
    Digest,
    Tidy,
    Checkpoint,
    Jobs,
    Close,
}

pub(super) struct State {
    /// Whoever runs jobs takes it out meanwhile, which keeps them in order.
    pub writer: Option<Box<Writer>>,
    /// Whether the jobs are left to a task of the caller's runtime.
    pub in_place: bool,
    /// Why commits are not getting through.
    pub trouble: Option<String>,
    pub closing_since: Option<Instant>,
    /// When the write-ahead log is to be emptied, if it holds erased text.
    pub empty_log_at: Option<Instant>,
    /// When the thread will wake by itself.
    pub alarm: Option<Instant>,
    jobs: VecDeque<Box<dyn Job>>,
    bytes: usize,
    /// When the last job came that was not a chore.
    last_urgent: Instant,
    last_task: Task,
    last_task_ended: Instant,
    tidied: Instant,
}

impl State {
    pub fn new(writer: Writer) -> Self {
        Self {
            writer: Some(Box::new(writer)),
            in_place: false,
            trouble: None,
            closing_since: None,
            empty_log_at: None,
            alarm: None,
            jobs: VecDeque::new(),
            bytes: 0,
            last_urgent: Instant::now(),
            last_task: Task::Jobs,
            last_task_ended: Instant::now(),
            tidied: Instant::now(),
        }
    }

    /// Why `job` cannot be queued.
    pub fn refusal(&self, job: &dyn Job) -> Option<StoreError> {
        let size = job.bytes();
        match &self.trouble {
            _ if self.closing_since.is_some() => Some(closed()),
            Some(cause) if !matches!(job.kind(), Kind::Held(_)) || self.bytes + size > HELD_BYTES => {
                Some(StoreError::Unavailable(cause.clone()))
            }
            None if size > 0 && self.bytes > QUEUED_BYTES => Some(StoreError::Unavailable("it cannot keep up".into())),
            _ => None,
        }
    }

    pub fn has_room_in_place(&self, job: &dyn Job) -> bool {
        let is_next = self.in_place || self.jobs.is_empty();
        let fits = self.jobs.len() < BATCH && self.bytes + job.bytes() <= IN_PLACE_BYTES;
        is_next && fits && self.trouble.is_none() && self.writer.as_ref().is_some_and(|writer| writer.is_prompt())
    }

    pub fn add(&mut self, job: Box<dyn Job>) {
        if job.kind() != Kind::Chore {
            self.last_urgent = Instant::now();
        }
        self.bytes += job.bytes();
        self.jobs.push_back(job);
    }

    pub fn take_batch(&mut self) -> Batch {
        let alone = self.jobs.iter().take(BATCH).position(|job| job.kind() == Kind::Alone);
        self.take(alone.map_or(self.jobs.len().min(BATCH), |position| position.max(1)))
    }

    pub fn take_all(&mut self) -> Batch {
        self.take(self.jobs.len())
    }

    fn take(&mut self, count: usize) -> Batch {
        let batch: Batch = self.jobs.drain(..count).collect();
        self.bytes -= batch.iter().map(|job| job.bytes()).sum::<usize>();
        batch
    }

    /// Makes `batch` the next jobs again.
    pub fn put_back(&mut self, batch: Batch) {
        for job in batch.into_iter().rev() {
            self.bytes += job.bytes();
            self.jobs.push_front(job);
        }
    }

    pub fn next_gap(&self) -> Instant {
        self.last_urgent + GAP
    }

    /// The thread's next task, and when that is due. It has none while the writer is in use.
    pub fn next_task(&self, now: Instant) -> Option<(Task, Instant)> {
        let writer = self.writer.as_ref()?;
        let has_jobs = !self.jobs.is_empty() && !self.in_place;
        // The upkeep takes turns with the jobs.
        if has_jobs && self.last_task != Task::Jobs {
            return Some((Task::Jobs, now));
        }
        let digest_at = match writer.undigested() {
            DIGEST_AT_LATEST.. => Some(now),
            DIGEST_IN_A_LULL.. if !has_jobs => Some(self.last_urgent + LULL),
            _ => None,
        };
        let tidy_at_latest = self.tidied + LONGEST_WAIT_FOR_GAP;
        let tidy_at = if has_jobs { tidy_at_latest } else { tidy_at_latest.min(self.next_gap()) };
        let checkpoint_at = self.last_task_ended + LULL;
        let tasks = [
            (Task::EmptyLog, self.empty_log_at),
            (Task::Close, self.closing_since.filter(|_| !has_jobs)),
            (Task::Digest, digest_at),
            (Task::Tidy, writer.is_untidy().then_some(tidy_at)),
            (Task::Jobs, has_jobs.then_some(now)),
            (Task::Checkpoint, writer.wants_checkpoint_in_a_lull().then_some(checkpoint_at)),
        ];
        // Of those that are due, the first.
        tasks.into_iter().filter_map(|(task, due)| Some((task, due?.max(now)))).min_by_key(|(_, due)| *due)
    }

    pub fn note_done(&mut self, task: Task, writer: Box<Writer>) {
        self.writer = Some(writer);
        self.last_task = task;
        self.last_task_ended = Instant::now();
        if task == Task::Tidy {
            self.tidied = self.last_task_ended;
        }
    }
}
