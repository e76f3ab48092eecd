//! Keeps the bases in step with their folders while the bot runs.
//!
//! It polls, as the settings are polled: that needs no thread, and works on mounted volumes.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use liao_core::{bot::Bot, catalogue::Localize, model::Task, settings::Settings};
use tokio::{
    sync::{Notify, watch},
    time::Instant,
};
use tokio_util::task::AbortOnDropHandle;

use super::{
    bases::Bases,
    error::{KnowledgeError, Result},
    folder::{self, Folder, blocking},
    ledger::Ledger,
    sync::ReadingProgress,
    vectors::PassageEmbedder,
};

/// How often the folders are looked at while any chat has a base.
const TICK: Duration = Duration::from_secs(1);
/// A look at many files takes a while, and is followed by a pause that is this many times as long.
const REST_FACTOR: u32 = 100;
/// How often they are compared with the database although nothing has changed here, to hear of other nodes.
const RECHECK: Duration = Duration::from_secs(60);
/// A question waits this long for changes of up to this size, so that it does not meet a base half read.
const BRIEF_WAIT: Duration = Duration::from_secs(2);
const SMALL_BYTES: u64 = 3_000_000;
/// How long the embedding model is left alone after it has failed, or the budget has run out.
const EMBEDDING_PAUSE: Duration = Duration::from_secs(300);

/// The bases that any chat has.
pub fn attached(settings: &Settings) -> BTreeSet<String> {
    settings.chats.values().chain([&settings.chat]).flat_map(|chat| chat.knowledge.iter().cloned()).collect()
}

/// What others may know and ask of the watcher.
#[derive(Clone)]
pub(super) struct WatcherHandle {
    wake: Arc<Notify>,
    progress: watch::Sender<Option<ReadingProgress>>,
}

impl WatcherHandle {
    /// Its first look counts as begun.
    pub fn new() -> Self {
        Self { wake: Arc::default(), progress: watch::Sender::new(Some(ReadingProgress::default())) }
    }

    /// Has the folders looked at now.
    pub fn wake(&self) {
        self.progress.send_if_modified(|progress| progress.is_none() && progress.replace(Default::default()).is_none());
        self.wake.notify_one();
    }

    pub fn progress(&self) -> Option<ReadingProgress> {
        self.progress.borrow().clone()
    }

    /// Waits briefly while a few files are being read, and not at all for many.
    pub async fn small_changes_read(&self) {
        let mut progress = self.progress.subscribe();
        let is_over = progress.wait_for(|progress| progress.as_ref().is_none_or(|it| it.total > SMALL_BYTES));
        let _ = tokio::time::timeout(BRIEF_WAIT, is_over).await;
    }
}

/// Sets or clears what is wrong with the plugin.
type Report = Box<dyn Fn(Option<String>) + Send + Sync>;

pub(super) struct Watcher {
    bases: Bases,
    bot: Arc<Bot>,
    report: Report,
    reported: Option<String>,
    handle: WatcherHandle,
    /// What the folders and the settings came to when they were last compared with the database, and when that was.
    compared: Option<(u64, Instant)>,
    embedding: Option<AbortOnDropHandle<()>>,
    /// Whether passages may have come since embedding last began.
    may_lack_vectors: bool,
}

impl Watcher {
    pub fn new(bases: Bases, bot: Arc<Bot>, report: Report, handle: WatcherHandle) -> Self {
        Self { bases, bot, report, reported: None, handle, compared: None, embedding: None, may_lack_vectors: false }
    }

    pub async fn run(mut self) {
        loop {
            let attached = attached(&self.bot.settings());
            let rest = self.look(&attached).await;
            self.handle.progress.send_replace(None);
            self.start_embedding(&attached);
            self.rest(if attached.is_empty() { RECHECK } else { rest.min(RECHECK) }, &attached).await;
        }
    }

    /// Ends early when it is woken, or a chat is given another base.
    async fn rest(&self, time: Duration, before: &BTreeSet<String>) {
        let end = Instant::now() + time;
        while tokio::time::timeout(TICK, self.handle.wake.notified()).await.is_err() {
            if Instant::now() >= end || attached(&self.bot.settings()) != *before {
                return;
            }
        }
    }

    /// Returns how long to rest.
    async fn look(&mut self, attached: &BTreeSet<String>) -> Duration {
        let folder = self.bases.folder.clone();
        if attached.is_empty() && self.compared.is_none() && !folder.root().exists() && !Ledger::exists(&folder.home) {
            return TICK;
        }
        let mut hasher = DefaultHasher::new();
        (attached, self.bot.models.model(&Task::Embedding).map(|model| model.name.clone())).hash(&mut hasher);
        let (fingerprint, took) = blocking(move || fingerprint(&folder, hasher)).await;
        if self.compared.is_none_or(|(known, at)| known != fingerprint || at.elapsed() >= RECHECK) {
            let problems = match self.compare(attached).await {
                Ok(None) => return TICK,
                Ok(Some(problems)) => problems,
                Err(error) => vec![error],
            };
            self.compared = Some((fingerprint, Instant::now()));
            self.may_lack_vectors = true;
            self.report(&problems);
        }
        took * REST_FACTOR
    }

    /// Returns what is wrong, or nothing if another process is at it.
    async fn compare(&self, attached: &BTreeSet<String>) -> Result<Option<Vec<KnowledgeError>>> {
        let on_progress = |progress: &ReadingProgress| _ = self.handle.progress.send_replace(Some(progress.clone()));
        let Some(mut problems) = self.bases.try_sync(&on_progress).await? else { return Ok(None) };
        let known = self.bases.names().await?;
        problems.extend(attached.difference(&known).cloned().map(KnowledgeError::NoSuchBase));
        Ok(Some(problems))
    }

    fn report(&mut self, problems: &[KnowledgeError]) {
        let language = self.bot.settings().bot.language;
        let problems: Vec<_> = problems.iter().map(|problem| problem.localize(language)).collect();
        let problem = (!problems.is_empty()).then(|| problems.join("\n"));
        if self.reported != problem {
            self.reported.clone_from(&problem);
            (self.report)(problem);
        }
    }

    /// Only for bases that a chat has and whose folder is here, so that no other costs tokens, and none on every node.
    fn start_embedding(&mut self, attached: &BTreeSet<String>) {
        let is_running = self.embedding.as_ref().is_some_and(|task| !task.is_finished());
        if is_running || !std::mem::take(&mut self.may_lack_vectors) {
            return;
        }
        let bases: Vec<_> =
            attached.iter().filter(|base| self.bases.folder.root().join(base).is_dir()).cloned().collect();
        let embedder = PassageEmbedder { store: self.bot.knowledge.clone(), models: self.bot.models.clone() };
        self.embedding = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            for base in bases {
                if let Err(error) = embedder.catch_up(&base).await {
                    tracing::warn!("a part of the knowledge base {base} is found by words alone for now: {error:#}");
                    return tokio::time::sleep(EMBEDDING_PAUSE).await;
                }
            }
        })));
    }
}

/// A number that changes with any file, and how long it took to make.
fn fingerprint(folder: &Folder, mut hasher: DefaultHasher) -> (u64, Duration) {
    let began = std::time::Instant::now();
    let mut bases = folder.bases().unwrap_or_default();
    bases.sort();
    for base in bases {
        (&*base, folder::list(&folder.of(&base)).ok()).hash(&mut hasher);
    }
    (hasher.finish(), began.elapsed())
}
