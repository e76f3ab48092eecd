//! Summaries that are made between runs, so that nobody waits for them.

use std::{collections::HashMap, time::Duration};

use liao_core::{ids::ChatId, pipeline::Run, store::Log};
use parking_lot::Mutex;
use tokio::{sync::watch, time::Instant};
use tokio_util::task::AbortOnDropHandle;

use super::{
    backlog,
    summarise::{Stretch, Summary},
};

/// Chats beyond this many compact when they need to.
const MOST_CHATS: usize = 1024;
/// After this long, a chat's summary gives way to another's.
const STALE: Duration = Duration::from_secs(3600);

/// Whether a chat's summary is at hand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Progress {
    Working,
    Ready,
    Failed,
}

struct Prepared {
    /// How many entries at the start of the view it stands for.
    end: usize,
    fingerprint: u64,
    started: Instant,
    progress: watch::Receiver<Progress>,
    task: AbortOnDropHandle<Option<Vec<Summary>>>,
}

impl Prepared {
    /// A reset, an erasure or another plugin may have changed the view since.
    async fn fits(&self, log: &dyn Log, run: &Run) -> bool {
        let Some(entries) = run.settled_entries().get(..self.end) else { return false };
        let entries = backlog::restored(log, run, entries).await;
        entries.is_ok_and(|entries| Stretch::of(&entries).fingerprint() == self.fingerprint)
    }
}

/// At most one prepared summary for each chat. Sub-agents have none.
#[derive(Default)]
pub(super) struct PreparedSummaries(Mutex<HashMap<ChatId, Prepared>>);

impl PreparedSummaries {
    /// Starts the `job` that summarises the first `end` entries of the view of `chat`, which have this `fingerprint`.
    pub(super) fn start(
        &self,
        chat: &ChatId,
        end: usize,
        fingerprint: u64,
        job: impl Future<Output = Option<Vec<Summary>>> + Send + 'static,
    ) {
        let mut chats = self.0.lock();
        if chats.len() >= MOST_CHATS {
            chats.retain(|_, prepared| prepared.started.elapsed() < STALE);
        }
        if chats.len() >= MOST_CHATS {
            return;
        }
        let (report, progress) = watch::channel(Progress::Working);
        let task = AbortOnDropHandle::new(tokio::spawn(async move {
            let summaries = job.await;
            report.send_replace(if summaries.is_some() { Progress::Ready } else { Progress::Failed });
            summaries
        }));
        chats.insert(chat.clone(), Prepared { end, fingerprint, started: Instant::now(), progress, task });
    }

    /// How far the summary of the run's view is, if one was started. One that failed is told of once.
    pub(super) async fn progress(&self, log: &dyn Log, run: &Run) -> Option<Progress> {
        let prepared = self.remove(log, run).await?;
        let progress = *prepared.progress.borrow();
        if progress != Progress::Failed {
            self.0.lock().insert(run.scope.chat.clone(), prepared);
        }
        Some(progress)
    }

    /// Waits for the summary of the run's view, and returns it with the number of entries that it stands for.
    pub(super) async fn take(&self, log: &dyn Log, run: &Run) -> Option<(usize, Vec<Summary>)> {
        let prepared = self.remove(log, run).await?;
        Some((prepared.end, prepared.task.await.ok()??))
    }

    pub(super) fn clear(&self) {
        self.0.lock().clear();
    }

    async fn remove(&self, log: &dyn Log, run: &Run) -> Option<Prepared> {
        let prepared = run.scope.agent.is_none().then(|| self.0.lock().remove(&run.scope.chat))??;
        prepared.fits(log, run).await.then_some(prepared)
    }
}
