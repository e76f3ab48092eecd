//! The one connection that writes, and the jobs that share its transactions.

use std::collections::{BTreeMap, BTreeSet};

use liao_core::store::{StoreError, StoreNotice};
use tokio::sync::{broadcast, oneshot};

use crate::{
    checkpoints::{Checkpoints, Load},
    damage::Damage,
    sql::{Result, Sql},
    tables::{accounts, digest},
    transaction::{NodeState, Tx},
    write_ahead_log,
};

/// How many rows may wait before they are digested unasked: in a lull, and at the latest. A larger batch shares more of
/// its work, and in a lull no commit waits for it.
pub(crate) const DIGEST_IN_A_LULL: usize = 256;
pub(crate) const DIGEST_AT_LATEST: usize = 2048;

/// How a job is treated.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It only reads.
    Read,
    /// It runs outside any transaction.
    Alone,
    /// It writes, but is not worth waiting for a database that is down.
    Chore,
    /// It writes and is held while the database is down. It takes about this many bytes of memory.
    Held(usize),
}

/// Work for the writer. It may be run several times; only the last run has taken effect.
pub(crate) trait Job: Send {
    fn kind(&self) -> Kind;
    fn run(&mut self, tx: &mut Tx) -> Result<()>;
    fn finish(self: Box<Self>, result: Result<()>);

    fn bytes(&self) -> usize {
        if let Kind::Held(bytes) = self.kind() { bytes } else { 0 }
    }
}

struct Call<F, T> {
    kind: Kind,
    work: F,
    value: Option<T>,
    reply: oneshot::Sender<Result<T>>,
}

impl<F: FnMut(&mut Tx) -> Result<T> + Send, T: Send> Job for Call<F, T> {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn run(&mut self, tx: &mut Tx) -> Result<()> {
        self.value = Some((self.work)(tx)?);
        Ok(())
    }

    fn finish(self: Box<Self>, result: Result<()>) {
        // The caller need not wait for the answer.
        let _ = self.reply.send(result.and(self.value.ok_or_else(closed)));
    }
}

/// `work` as a job, and its result to come.
pub(crate) fn job<T: Send + 'static, F: FnMut(&mut Tx) -> Result<T> + Send + 'static>(
    kind: Kind,
    work: F,
) -> (Box<dyn Job>, impl Future<Output = Result<T>> + use<T, F>) {
    let (reply, answer) = oneshot::channel();
    (Box::new(Call { kind, work, value: None, reply }), async { answer.await.unwrap_or_else(|_| Err(closed())) })
}

pub(crate) fn closed() -> StoreError {
    StoreError::Failed("the store is closed".into())
}

pub(crate) struct Writer {
    /// Only of an SQLite file. It drops first, since the last connection to close folds the log into the file.
    checkpoints: Option<Checkpoints>,
    pub sql: Box<dyn Sql>,
    pub damage: Damage,
    known: NodeState,
    /// What will be known if the commit whose answer was lost turns out to have taken effect.
    in_doubt: Option<NodeState>,
    notices: broadcast::Sender<StoreNotice>,
}

impl Writer {
    pub fn new(sql: Box<dyn Sql>, notices: broadcast::Sender<StoreNotice>) -> Self {
        Self { checkpoints: None, sql, damage: Damage::default(), known: NodeState::default(), in_doubt: None, notices }
    }

    pub fn with_checkpoints(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints: Some(checkpoints), ..self }
    }

    /// Runs jobs in one transaction. After [`StoreError::Unavailable`], call it again with the same held jobs.
    pub fn run(&mut self, jobs: &mut [Box<dyn Job>]) -> Result<()> {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.note_written(jobs.iter().map(|job| job.bytes()).sum());
            if jobs.iter().any(|job| job.kind() == Kind::Alone) {
                checkpoints.wait();
            }
        }
        self.transact(jobs).inspect_err(|error| self.damage.note(error))
    }

    /// Whether a short job would wait for neither the network nor the syncing of a disk.
    pub fn is_prompt(&self) -> bool {
        self.checkpoints.as_ref().is_some_and(|checkpoints| !checkpoints.needs_tending())
    }

    /// Like [`run`](Self::run), but it fails at once if another process has locked the database.
    pub fn run_without_waiting(&mut self, jobs: &mut [Box<dyn Job>]) -> Result<()> {
        self.sql.wait_for_locks(false);
        let result = self.run(jobs);
        self.sql.wait_for_locks(true);
        result
    }

    pub fn wants_checkpoint_in_a_lull(&self) -> bool {
        self.checkpoints.as_ref().is_some_and(Checkpoints::is_due_in_a_lull)
    }

    /// Starts a checkpoint if one is due.
    pub fn checkpoint(&mut self, load: Load) {
        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.tend(&mut *self.sql, load);
        }
    }

    pub fn empty_log(&mut self) -> Result<()> {
        self.run(&mut [job(Kind::Alone, |tx| write_ahead_log::empty(tx.sql)).0])
    }

    fn transact(&mut self, jobs: &mut [Box<dyn Job>]) -> Result<()> {
        if self.in_doubt.is_some() {
            let committed = self.sql.committed_after_all()?;
            if let Some(known) = self.in_doubt.take().filter(|_| committed) {
                self.learn(known);
                return Ok(());
            }
        }
        let writes = jobs.iter().any(|job| matches!(job.kind(), Kind::Chore | Kind::Held(_)));
        let mut known = self.known.clone();
        self.stage(jobs, writes, &mut known).inspect_err(|_| self.sql.rollback())?;
        if writes && let Err(error) = self.sql.commit() {
            self.sql.rollback();
            let held = jobs.iter().any(|job| matches!(job.kind(), Kind::Held(_)));
            self.in_doubt = (held && matches!(error, StoreError::Unavailable(_))).then_some(known);
            return Err(error);
        }
        self.learn(known);
        Ok(())
    }

    fn stage(&mut self, jobs: &mut [Box<dyn Job>], writes: bool, known: &mut NodeState) -> Result<()> {
        if writes {
            self.sql.begin()?;
        }
        let mut tx = Tx { sql: &mut *self.sql, known, checked: BTreeSet::new(), issued: BTreeMap::new() };
        jobs.iter_mut().try_for_each(|job| job.run(&mut tx))?;
        accounts::save_positions(&mut tx)
    }

    fn learn(&mut self, mut known: NodeState) {
        for lost in known.lost.drain(..).filter(|account| !known.claims.contains_key(account)) {
            // Nobody may be listening.
            let _ = self.notices.send(StoreNotice::AccountLost(lost));
        }
        self.known = known;
    }

    pub fn undigested(&self) -> usize {
        self.known.undigested
    }

    pub fn is_untidy(&self) -> bool {
        self.known.untidy
    }

    /// Merges a little of the word index.
    pub fn tidy(&mut self) {
        if let Err(error) = self.run(&mut [job(Kind::Chore, digest::tidy).0]) {
            self.known.untidy = false;
            tracing::warn!(%error, "cannot tidy the search index; trying again later");
        }
    }

    /// Digests a batch if at least `rows` have piled up.
    pub fn digest_from(&mut self, rows: usize) {
        if self.undigested() >= rows
            && let Err(error) = self.run(&mut [job(Kind::Chore, digest::step).0])
        {
            self.known.undigested = 0;
            tracing::warn!(%error, "cannot update the search index and the reports; trying again later");
        }
    }
}
