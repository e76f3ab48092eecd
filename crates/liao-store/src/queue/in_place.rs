//! Runs short jobs on the caller's runtime. Whatever would make that wait is left to the thread.

use std::{sync::Arc, time::Instant};

use super::{Shared, state::Task};

pub(super) struct InPlace {
    shared: Arc<Shared>,
    has_run: bool,
}

impl InPlace {
    /// The tasks that are ready run first, so that their jobs share the transaction.
    pub fn spawn(shared: Arc<Shared>) {
        let in_place = Self { shared, has_run: false };
        tokio::spawn(async move { in_place.run() });
    }

    fn run(mut self) {
        self.has_run = true;
        let mut state = self.shared.state.lock();
        let is_wanted = std::mem::take(&mut state.in_place);
        // If the thread has the writer, it goes on to these jobs.
        let Some(mut writer) = state.writer.take_if(|_| is_wanted) else { return };
        let mut batch = state.take_batch();
        drop(state);

        let has_worked = writer.run_without_waiting(&mut batch).is_ok();
        let mut state = self.shared.state.lock();
        if !has_worked {
            state.put_back(std::mem::take(&mut batch));
        }
        state.note_done(Task::Jobs, writer);
        let next_task = state.next_task(Instant::now());
        if next_task.is_some_and(|(_, due)| state.alarm.is_none_or(|alarm| due < alarm)) {
            self.shared.changed.notify_one();
        }
        drop(state);
        batch.into_iter().for_each(|job| job.finish(Ok(())));
    }
}

/// A runtime that shuts down drops its tasks.
impl Drop for InPlace {
    fn drop(&mut self) {
        if !self.has_run {
            self.shared.state.lock().in_place = false;
            self.shared.changed.notify_one();
        }
    }
}
