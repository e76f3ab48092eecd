//! One account, for as long as this node serves it.

use std::sync::Arc;

use futures::{FutureExt, TryFutureExt, future::BoxFuture};
use liao_core::{BotEvent, ChatId, Platform, Receipt, Recovered, StoreError, UserId, Write};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::{
    alarms::{Alarm, Alarms},
    chats::Chats,
    hush::Hushes,
    intake::Intake,
    lanes::Lanes,
    link::Link,
    loop_guard::LoopGuard,
    outbox::{Committed, Outbox},
    runtime::Runtime,
    scheduler::MOST_STEPS,
    throttle::Throttle,
    unsaved::{Step, Unsaved},
};

/// All that is in memory of an account lives here and is rebuilt from the store by each claim, so nothing stale
/// outlives a spell in which another node served it.
pub struct Account {
    pub id: UserId,
    pub runtime: Arc<Runtime>,
    pub link: Link,
    /// Cancelled when the claim ends, which ends all of the account's work.
    pub lost: CancellationToken,
    pub chats: Chats,
    pub intake: Intake,
    pub wakes: Lanes<()>,
    /// Places for the steps that the scheduler has under way.
    pub steps: Semaphore,
    pub alarms: Alarms,
    pub timer_rounds: Lanes<()>,
    pub outbox: Outbox,
    pub hushes: Hushes,
    pub throttle: Throttle,
    pub loop_guard: LoopGuard,
    pub unsaved: Unsaved,
}

impl Account {
    pub fn new(id: UserId, runtime: Arc<Runtime>, hushes: Hushes) -> Arc<Self> {
        Arc::new(Self {
            id,
            link: Link::default(),
            lost: runtime.halted.child_token(),
            runtime,
            chats: Chats::default(),
            intake: Intake::default(),
            wakes: Lanes::default(),
            steps: Semaphore::new(MOST_STEPS),
            alarms: Alarms::default(),
            timer_rounds: Lanes::default(),
            outbox: Outbox::default(),
            hushes,
            throttle: Throttle::default(),
            loop_guard: LoopGuard::default(),
            unsaved: Unsaved::default(),
        })
    }

    /// Takes up what the account had left to do.
    pub fn resume(self: &Arc<Self>, recovered: Recovered) {
        self.runtime.issue_after(recovered.last_seq);
        // No run may come before an erasure that waited for the account.
        recovered.timers.iter().for_each(|&(chat, _)| self.chats.expect_orders(chat));
        self.resume_outbox(recovered.outbox);
        self.resume_intake(&recovered.recent, recovered.unscreened);
        let now = self.runtime.clock.now();
        let wakes = recovered.wakes.into_iter().chain(recovered.due.into_iter().map(|chat| (chat, now)));
        wakes.for_each(|(chat, at)| self.alarms.set(chat, Alarm::Session, at));
        recovered.timers.into_iter().for_each(|(chat, at)| self.alarms.set(chat, Alarm::Timers, at));
        tokio::spawn(self.lost.clone().run_until_cancelled_owned(self.clone().ring_alarms()));
    }

    pub fn platform(&self) -> Option<Arc<dyn Platform>> {
        self.link.platform()
    }

    /// Commits the chat's step whose commit failed, if there is one. Until that works, the chat can take no other.
    pub async fn save_unsaved(self: &Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        // Once its messages are too old to answer, letting it go costs no further call.
        let is_recent = |step: &Step| !self.runtime.settings().limits.is_too_old(self.runtime.clock.since(step.at));
        match self.unsaved.take(chat).filter(is_recent) {
            Some(step) => self.commit_step(chat, step).0.await,
            None => Ok(()),
        }
    }

    /// Commits a session's step, and keeps it for another try if that fails.
    pub fn commit_step(self: &Arc<Self>, chat: ChatId, step: Step) -> (Committed, Vec<Receipt>) {
        let (committed, receipts) = self.commit_and_send(step.writes.clone(), step.items.clone());
        let account = self.clone();
        let committed = committed.inspect_err(move |_| account.unsaved.keep(chat, step));
        (committed.boxed().shared(), receipts)
    }

    /// Runs `work` until it is done or the claim ends. A failure of the store is logged.
    pub fn spawn(&self, chat: ChatId, work: impl Future<Output = Result<(), StoreError>> + Send + 'static) {
        // Each async layer around a future holds room for another copy of it, unless it is boxed.
        let (lost, work) = (self.lost.clone(), Box::pin(work));
        self.runtime.tasks.spawn(async move {
            if let Some(Err(error)) = lost.run_until_cancelled(work).await {
                tracing::error!(%chat, "cannot write to the store: {error}");
            }
        });
    }

    /// Queues a commit under this claim. Awaiting it tells subscribers what changed.
    pub fn commit(&self, writes: Vec<Write>) -> BoxFuture<'static, Result<(), StoreError>> {
        if self.lost.is_cancelled() {
            return Box::pin(std::future::ready(Err(StoreError::Fenced)));
        }
        let listening = self.runtime.events.receiver_count() > 0;
        let events: Vec<_> = writes.iter().filter(|_| listening).filter_map(event_of).collect();
        let (runtime, lost, id) = (self.runtime.clone(), self.lost.clone(), self.id);
        let committed = runtime.store.commit(Some(id), writes);
        Box::pin(async move {
            let result = committed.await;
            match result {
                Ok(()) => events.into_iter().for_each(|event| runtime.emit(event)),
                Err(StoreError::Fenced) if !lost.is_cancelled() => runtime.lose(id),
                Err(_) => {}
            }
            result
        })
    }
}

fn event_of(write: &Write) -> Option<BotEvent> {
    match write {
        Write::Log { message, .. } | Write::Revise(message) => Some(BotEvent::Message(message.clone())),
        Write::SetOutcome { chat, messages, outcome, .. } => {
            Some(BotEvent::Outcome { chat: *chat, messages: messages.clone(), outcome: outcome.clone() })
        }
        Write::Trace(trace) => Some(BotEvent::Run(Arc::new((**trace).clone()))),
        _ => None,
    }
}
