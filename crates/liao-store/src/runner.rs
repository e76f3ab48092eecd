//! Where queries run: on the caller's thread for `memory`, else with the writer or on a pool of readers.

use std::{sync::Arc, time::Duration};

use liao_core::store::StoreError;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::{
    damage::Damage,
    queue::{LONGEST_WAIT_FOR_GAP, Length, Queue},
    sql::{Result, Sql},
    tables::digest,
    transaction::Tx,
    writer::{DIGEST_IN_A_LULL, Kind, Writer, closed, job},
};

/// Opens a connection for reading.
pub(crate) type Connect = Box<dyn Fn() -> Result<Box<dyn Sql>> + Send + Sync>;

pub(crate) enum Runner {
    Inline(Box<Mutex<Writer>>),
    Threaded { queue: Queue, pool: Arc<Pool> },
}

pub(crate) struct Pool {
    connect: Connect,
    idle: Mutex<Vec<Box<dyn Sql>>>,
    size: u8,
    slots: Arc<Semaphore>,
    damage: Damage,
}

impl Runner {
    pub fn threaded(writer: Writer, size: u8, connect: Connect) -> Result<Self> {
        let slots = Arc::new(Semaphore::new(size.into()));
        let pool = Pool { connect, idle: Mutex::default(), size, slots, damage: writer.damage.clone() };
        Ok(Self::Threaded { queue: Queue::start(writer)?, pool: Arc::new(pool) })
    }

    /// Queues `work` for the writer at once.
    pub fn submit<T: Send + 'static, F: FnMut(&mut Tx) -> Result<T> + Send + 'static>(
        &self,
        kind: Kind,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        self.queue(kind, Length::Any, work)
    }

    /// The same for a step of a turn, which touches a few rows.
    pub fn submit_short<T: Send + 'static, F: FnMut(&mut Tx) -> Result<T> + Send + 'static>(
        &self,
        kind: Kind,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        self.queue(kind, Length::Short, work)
    }

    fn queue<T: Send + 'static, F: FnMut(&mut Tx) -> Result<T> + Send + 'static>(
        &self,
        kind: Kind,
        length: Length,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F> {
        let (mut job, answer) = job(kind, work);
        match self {
            Self::Inline(writer) => {
                let mut writer = writer.lock();
                let result = writer.run(std::slice::from_mut(&mut job));
                job.finish(result);
                writer.digest_from(DIGEST_IN_A_LULL);
                while writer.is_untidy() {
                    writer.tidy();
                }
            }
            Self::Threaded { queue, .. } => queue.push(job, length),
        }
        answer
    }

    /// A small write that waits for a database that is down.
    pub async fn write<T: Send + 'static>(&self, work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static) -> Result<T> {
        self.submit(Kind::Held(512), work).await
    }

    /// One of many writes that take some milliseconds each. It lets the chats' commits go first.
    pub async fn in_a_gap<T: Send + 'static>(
        &self,
        work: impl FnMut(&mut Tx) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Self::Threaded { queue, .. } = self {
            let gap = async {
                while queue.until_gap() > Duration::ZERO {
                    tokio::time::sleep(queue.until_gap()).await;
                }
            };
            let _ = tokio::time::timeout(LONGEST_WAIT_FOR_GAP, gap).await;
        }
        self.submit(Kind::Chore, work).await
    }

    /// A read of a few rows. It goes with the commits, whose connection has those rows in its cache.
    pub async fn lookup<T: Send + 'static>(
        &self,
        read: impl Fn(&mut dyn Sql) -> Result<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let again = read.clone();
        match self.submit_short(Kind::Read, move |tx| read(tx.sql)).await {
            // A database that is locked or full can still be read.
            Err(StoreError::Unavailable(_)) => self.read(again).await,
            result => result,
        }
    }

    /// Work on a connection of the pool, where it holds up no commit. It may run twice, so a write must be repeatable.
    pub async fn read<T: Send + 'static>(
        &self,
        read: impl Fn(&mut dyn Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let pool = match self {
            Self::Inline(writer) => return read(&mut *writer.lock().sql),
            Self::Threaded { pool, .. } => pool.clone(),
        };
        let slot = pool.slots.clone().acquire_owned().await.map_err(|_| closed())?;
        blocking(move || {
            let _slot = slot;
            let idle = pool.idle.lock().pop();
            let mut sql = idle.map_or_else(&pool.connect, Ok).inspect_err(|error| pool.damage.note(error))?;
            let result = match read(&mut *sql) {
                // The server may have restarted since this connection was last used.
                Err(StoreError::Unavailable(_)) => read(&mut *sql),
                result => result,
            };
            pool.idle.lock().push(sql);
            result.inspect_err(|error| pool.damage.note(error))
        })
        .await
    }

    /// A read of the search index or the reports. While the database takes no writes, it misses the newest rows.
    pub async fn report<T: Send + 'static>(
        &self,
        read: impl Fn(&mut dyn Sql) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        if let Err(error) = self.catch_up().await {
            tracing::debug!(%error, "reading without the newest rows");
        }
        self.read(read).await
    }

    /// Has the write-ahead log emptied within a few seconds, without waiting for that.
    pub fn empty_log_soon(&self) {
        if let Self::Threaded { queue, .. } = self {
            queue.empty_log_soon();
        }
    }

    /// Digests all that has been committed.
    pub async fn catch_up(&self) -> Result<()> {
        while self.submit(Kind::Chore, digest::step).await? {}
        Ok(())
    }

    /// Merges the word index as far as is due, between other commits. What was removed from it is then gone.
    pub async fn tidy_indexes(&self) -> Result<()> {
        while self.write(digest::tidy).await? {}
        Ok(())
    }

    pub fn health(&self) -> Result<()> {
        let Self::Threaded { queue, pool } = self else { return Ok(()) };
        pool.damage.check()?;
        queue.trouble().map_or(Ok(()), |cause| Err(StoreError::Unavailable(cause)))
    }

    pub async fn close(&self) {
        if let Self::Threaded { queue, pool } = self {
            // Readers go first, since SQLite folds its log into the file when the last connection closes.
            let reads_done = pool.slots.acquire_many(pool.size.into()).await;
            pool.slots.close();
            drop(reads_done);
            pool.idle.lock().clear();
            queue.close().await;
        }
    }
}

/// Does `work` on a thread that may block.
pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| StoreError::Failed(error.to_string()))?
}
