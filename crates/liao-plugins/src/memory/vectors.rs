//! Gives a chat's messages their vectors, newest first and a bounded number at a time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    async_trait,
    bot::MeteredModels,
    ids::ChatId,
    message::Message,
    model::{Payer, Task},
    pipeline::{Effects, Hook, Run},
    store::Vectors,
};
use parking_lot::Mutex;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::embedding::{self, Backfill};

/// Texts that are stored, or fail, together.
const BATCH: usize = 10;
/// Shorter texts, such as "ok" and "哈哈", are close to everything.
const LEAST_CHARS: usize = 4;
/// The most chats that catch up at once. Another does so after its next run.
const MOST_CHATS: usize = 8;
/// A chat catches up at most this often, so that its messages share requests.
const INTERVAL: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub(super) struct Embedder {
    pub(super) models: Arc<dyn MeteredModels>,
    pub(super) vectors: Arc<dyn Vectors>,
}

impl Embedder {
    /// Embeds up to `most` of the messages that have no vector yet.
    pub(super) async fn catch_up(&self, chat: &ChatId, most: usize) -> anyhow::Result<()> {
        let Some(model) = self.models.model(&Task::Embedding) else { return Ok(()) };
        let payer = Payer { chat: chat.clone(), person: None };
        let waiting = self.vectors.unembedded(chat, &model.name, most).await?;
        let input = |message: &Message| (message.seq, embedding::input(&message.typed_text()));
        let (worthy, slight): (Vec<_>, Vec<_>) =
            waiting.iter().map(input).partition(|(_, text)| text.chars().count() >= LEAST_CHARS);
        if !slight.is_empty() {
            self.vectors
                .store_vectors(chat, &model.name, slight.iter().map(|(seq, _)| (*seq, Vec::new())).collect())
                .await?;
        }
        let store = |model: String, vectors| async move { self.vectors.store_vectors(chat, &model, vectors).await };
        let backfill = Backfill { models: &*self.models, payer, model: &model.name, store };
        for batch in worthy.chunks(BATCH) {
            backfill.embed(batch).await?;
        }
        Ok(())
    }
}

/// A chat's catching up, and when it started.
type Worker = (Instant, AbortOnDropHandle<()>);

/// The chats that are catching up in the background or lately did.
pub(super) type Workers = Arc<Mutex<HashMap<ChatId, Worker>>>;

/// Lets a chat catch up after its runs.
pub(super) struct EmbedLater {
    pub(super) embedder: Embedder,
    pub(super) workers: Workers,
    pub(super) most: usize,
}

#[async_trait]
impl Hook for EmbedLater {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        if self.embedder.models.model(&Task::Embedding).is_none() {
            return Ok(Effects::default());
        }
        let embedder = self.embedder.clone();
        let chat = run.scope.chat.clone();
        let most = self.most;
        let is_recent = |(started, task): &Worker| !task.is_finished() || started.elapsed() < INTERVAL;
        let mut workers = self.workers.lock();
        if workers.get(&chat).is_some_and(is_recent) {
            return Ok(Effects::default());
        }
        workers.retain(|_, worker| is_recent(worker));
        if workers.values().filter(|(_, task)| !task.is_finished()).count() < MOST_CHATS {
            let work = async move {
                if let Err(error) = embedder.catch_up(&chat, most).await {
                    tracing::warn!("{chat}: messages were not embedded: {error:#}");
                }
            };
            workers.insert(run.scope.chat.clone(), (Instant::now(), AbortOnDropHandle::new(tokio::spawn(work))));
        }
        Ok(Effects::default())
    }
}
