//! The writer's thread: long jobs, the upkeep of the indexes, and waiting for a database that is down.

use std::{
    thread,
    time::{Duration, Instant},
};

use liao_core::store::StoreError;

use super::{
    Shared,
    state::{Batch, Task},
};
use crate::{
    checkpoints::Load,
    write_ahead_log,
    writer::{DIGEST_IN_A_LULL, Kind, Writer},
};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How long closing waits for a database that is down.
const CLOSING_PATIENCE: Duration = Duration::from_secs(3);

/// Returns when the store has closed.
pub(super) fn work(shared: &Shared) {
    loop {
        let (task, mut writer) = wait_for_task(shared);
        writer.checkpoint(Load::Busy);
        match task {
            Task::Close => return,
            Task::EmptyLog => empty_log(shared, &mut writer),
            Task::Digest => writer.digest_from(DIGEST_IN_A_LULL),
            Task::Tidy => writer.tidy(),
            Task::Checkpoint => writer.checkpoint(Load::Lull),
            Task::Jobs => {
                let batch = shared.state.lock().take_batch();
                settle(shared, &mut writer, batch);
            }
        }
        shared.state.lock().note_done(task, writer);
    }
}

fn wait_for_task(shared: &Shared) -> (Task, Box<Writer>) {
    let mut state = shared.state.lock();
    loop {
        let now = Instant::now();
        let next = state.next_task(now);
        state.alarm = next.map(|(_, due)| due);
        match next {
            Some((task, due)) if due <= now => return (task, state.writer.take().expect("a task has the writer")),
            Some((_, due)) => _ = shared.changed.wait_until(&mut state, due),
            None => shared.changed.wait(&mut state),
        }
    }
}

fn empty_log(shared: &Shared, writer: &mut Writer) {
    shared.state.lock().empty_log_at = None;
    if let Err(error) = writer.empty_log() {
        tracing::warn!(%error, "erased text stays in the write-ahead log until that can be emptied");
        shared.empty_log_after(write_ahead_log::BETWEEN_TRIES);
    }
}

/// Gives every job of a batch its answer.
fn settle(shared: &Shared, writer: &mut Writer, mut batch: Batch) {
    let mut pause = FIRST_PAUSE;
    let result = loop {
        let cause = match writer.run(&mut batch) {
            Err(StoreError::Unavailable(cause)) => cause,
            result => break result,
        };
        let error = StoreError::Unavailable(cause.clone());
        refuse_impatient(&mut batch, &cause);
        if batch.is_empty() {
            return;
        }
        if !hold(shared, cause) {
            let queued = shared.state.lock().take_all();
            tracing::error!(commits = batch.len() + queued.len(), %error, "closing with commits unwritten");
            return batch.into_iter().chain(queued).for_each(|job| job.finish(Err(error.clone())));
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
    };
    if shared.state.lock().trouble.take().is_some() {
        tracing::info!("the database is back");
    }
    if result.is_err() && batch.len() > 1 {
        // One of them is at fault, and the others must not pay for it.
        batch.into_iter().for_each(|job| settle(shared, writer, vec![job]));
    } else {
        batch.into_iter().for_each(|job| job.finish(result.clone()));
    }
}

/// Notes that the database is down, and says whether to try again.
fn hold(shared: &Shared, cause: String) -> bool {
    let mut state = shared.state.lock();
    if state.trouble.is_none() {
        tracing::warn!(cause, "the database is unavailable; holding writes until it is back");
        let mut queued = state.take_all();
        refuse_impatient(&mut queued, &cause);
        state.put_back(queued);
    }
    state.trouble = Some(cause);
    state.closing_since.is_none_or(|since| since.elapsed() < CLOSING_PATIENCE)
}

fn refuse_impatient(jobs: &mut Batch, cause: &str) {
    let impatient = jobs.extract_if(.., |job| !matches!(job.kind(), Kind::Held(_)));
    impatient.for_each(|job| job.finish(Err(StoreError::Unavailable(cause.into()))));
}
