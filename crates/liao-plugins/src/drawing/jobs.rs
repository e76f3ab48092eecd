//! The pictures that are being drawn, in the background. Each ends in a picture or in a line that says why not.
//!
//! A job lives in memory. Its stored timer keeps putting itself off, and after a restart finds no job and tells the chat.

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{TryFutureExt, future};
use liao_core::{
    async_trait,
    bot::{Bot, Chats, Clock, Outbox, PendingPicture, Timers},
    catalogue::Localize,
    erasure::{Erased, Eraser, Sources, Span},
    ids::{ChatId, MessageId, Seq},
    message::{Message, Outgoing},
    model::ModelError,
    outcome::Outcome,
    pipeline::Scope,
    plugin::{Timer, TimerEffects, TimerHandler},
    settings::LiveSettings,
    store::StoreError,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use crate::catalogue::NoPicture;

/// Each answer takes some megabytes when it comes.
const MOST_AT_ONCE: usize = 32;
/// How soon after a restart an interrupted drawing is reported.
const LIFE_SIGN: Duration = Duration::from_secs(15);

pub struct Job {
    /// The message that led to it.
    pub asked: Message,
    pub prompt: String,
    /// The message whose pictures are changed.
    pub original: Option<Seq>,
}

/// The payload of a job's timer. It holds nobody's words.
#[derive(Serialize, Deserialize)]
struct Promise {
    quote: Option<MessageId>,
}

struct Running {
    chat: ChatId,
    asked: Seq,
    original: Option<Seq>,
    sources: Sources,
    /// Ends it without a word.
    withdrawn: CancellationToken,
    /// Ends it as a restart would.
    interrupted: CancellationToken,
}

/// Clones share the jobs.
#[derive(Clone)]
pub struct Jobs {
    plugin: &'static str,
    settings: LiveSettings,
    clock: Clock,
    outbox: Arc<dyn Outbox>,
    timers: Arc<dyn Timers>,
    chats: Arc<dyn Chats>,
    closed: CancellationToken,
    /// By the names of their timers.
    running: Arc<Mutex<HashMap<String, Running>>>,
}

impl Jobs {
    pub fn new(plugin: &'static str, bot: &Bot, closed: CancellationToken) -> Self {
        Self {
            plugin,
            settings: bot.settings.clone(),
            clock: bot.clock,
            outbox: bot.outbox.clone(),
            timers: bot.timers.clone(),
            chats: bot.chats.clone(),
            closed,
            running: Arc::default(),
        }
    }

    pub fn has_room(&self) -> bool {
        self.running.lock().len() < MOST_AT_ONCE
    }

    pub async fn start(&self, scope: &Scope, job: Job, picture: PendingPicture) -> anyhow::Result<()> {
        let chat = scope.chat.clone();
        let name = format!("{:016x}", fastrand::u64(..));
        let stopped = self.chats.stopped(&chat);
        self.timers
            .set(Timer {
                chat: chat.clone(),
                plugin: self.plugin.into(),
                name: name.clone(),
                due: self.clock.after(LIFE_SIGN),
                payload: serde_json::to_value(Promise { quote: job.asked.id_to_quote() })?,
            })
            .await?;
        // The prompt may hold anything that the model has read.
        let newest = scope.triggers.iter().map(|message| message.seq).max().unwrap_or_default();
        let seen = vec![Span(scope.reset_at.unwrap_or_default(), newest)];
        let sources = Sources { seen, ..Sources::messages([job.asked.seq].into_iter().chain(job.original)) };
        let withdrawn = CancellationToken::new();
        let interrupted = self.closed.child_token();
        let running = Running {
            chat: chat.clone(),
            asked: job.asked.seq,
            original: job.original,
            sources: sources.clone(),
            withdrawn: withdrawn.clone(),
            interrupted: interrupted.clone(),
        };
        self.running.lock().insert(name.clone(), running);

        let jobs = self.clone();
        let work = async move {
            let done = tokio::select! {
                biased;
                () = stopped => Ok(()),
                () = withdrawn.cancelled() => Ok(()),
                done = jobs.finish(&job, sources, picture) => done,
            };
            // If the chat could not be told, the timer stays to do that.
            let settled = future::ready(done).and_then(|()| jobs.timers.cancel(&chat, jobs.plugin, &name)).await;
            if let Err(error) = settled {
                tracing::error!(%chat, "cannot finish a drawing: {error}");
            }
            jobs.running.lock().remove(&name);
        };
        tokio::spawn(interrupted.run_until_cancelled_owned(work));
        Ok(())
    }

    async fn finish(&self, job: &Job, sources: Sources, picture: PendingPicture) -> Result<(), StoreError> {
        let Job { asked, prompt, .. } = job;
        let why = match picture.await {
            Ok(picture) => {
                let message = Outgoing::captioned(picture, prompt).replying_to(asked.id_to_quote());
                match self.outbox.send_result(asked, message, sources).await?.await {
                    Outcome::SendFailed { .. } => NoPicture::NotDelivered,
                    _ => return Ok(()),
                }
            }
            Err(error) => {
                tracing::warn!(chat = %asked.chat, "a picture was not drawn: {error}");
                match error {
                    ModelError::Filtered(_) => NoPicture::Filtered,
                    ModelError::OverBudget { .. } => NoPicture::BudgetSpent,
                    _ => NoPicture::Failed,
                }
            }
        };
        let line = self.line(why, asked.id_to_quote());
        self.outbox.send_result(asked, line, Sources::messages([asked.seq])).await.map(drop)
    }

    fn line(&self, why: NoPicture, quote: Option<MessageId>) -> Outgoing {
        Outgoing::text(why.localize(self.settings.get().bot.language)).replying_to(quote)
    }
}

#[async_trait]
impl TimerHandler for Jobs {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        if self.running.lock().contains_key(&timer.name) {
            return Ok(TimerEffects { again: Some(self.clock.after(LIFE_SIGN)), ..TimerEffects::default() });
        }
        let Promise { quote } = Promise::deserialize(&timer.payload)?;
        Ok(TimerEffects { send: Some(self.line(NoPicture::Interrupted, quote)), ..TimerEffects::default() })
    }
}

/// A drawing goes with its request. If its original goes, or a bystander is forgotten, it can be asked for again.
#[async_trait]
impl Eraser for Jobs {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        self.running.lock().retain(|_, job| {
            if job.chat != erased.chat {
                return true;
            }
            let loses_original = job.original.is_some_and(|seq| erased.removes(seq) || erased.redacted.contains(&seq));
            if erased.removes(job.asked) {
                job.withdrawn.cancel();
            } else if loses_original || (erased.person().is_some() && erased.reaches(&job.sources)) {
                job.interrupted.cancel();
            }
            !job.interrupted.is_cancelled()
        });
        Ok(())
    }
}
