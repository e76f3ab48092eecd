//! Decides when a chat's session takes a step. A chat has a task only while its session has something to do.

use std::{collections::HashMap, sync::Arc, time::Duration};

use liao_core::{
    ids::ChatId,
    session::{SessionError, Step},
};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, watch};

use crate::{
    account::{Alarm, Lanes, Link},
    session::{AccountSessions, ChatSession, SessionServices},
};

/// How many of an account's chats are at work at once. A run holds its whole view, and one that waits here holds nothing.
const MOST_STEPS: usize = 512;
/// So many at once are a burst, which is over when there have been fewer for a moment.
const BURST_STEPS: usize = 32;
const CALM: Duration = Duration::from_millis(200);
const STORE_RETRY: Duration = Duration::from_secs(3);

/// The chats that someone else's session drives, on any account.
#[derive(Default)]
pub struct Holds(Mutex<HashMap<ChatId, watch::Sender<()>>>);

impl Holds {
    /// Keeps the scheduler away from a chat while the receiver exists, which is woken in its place.
    pub fn hold(&self, chat: &ChatId) -> watch::Receiver<()> {
        let mut holds = self.0.lock();
        holds.retain(|_, holders| !holders.is_closed());
        holds.entry(chat.clone()).or_default().subscribe()
    }

    /// Wakes whoever holds the chat. False if nobody does.
    fn wake(&self, chat: &ChatId) -> bool {
        self.0.lock().get(chat).is_some_and(|holders| holders.send(()).is_ok())
    }
}

/// Knows when many chats have been at work at once, on any account.
#[derive(Default)]
pub struct Bursts(Notify);

impl Bursts {
    pub async fn until_one_is_over(&self) {
        self.0.notified().await;
        while tokio::time::timeout(CALM, self.0.notified()).await.is_ok() {}
    }
}

pub struct SchedulerParts {
    pub shared: Arc<SessionServices>,
    pub sessions: Arc<AccountSessions>,
    pub link: Arc<Link>,
    pub holds: Arc<Holds>,
    pub bursts: Arc<Bursts>,
}

pub struct Scheduler {
    parts: SchedulerParts,
    wakes: Lanes<()>,
    /// Places for the steps that are under way.
    steps: Semaphore,
}

impl Scheduler {
    pub fn new(parts: SchedulerParts) -> Self {
        Self { parts, wakes: Lanes::default(), steps: Semaphore::new(MOST_STEPS) }
    }

    /// Has the chat's session take a step soon. A wake during a step causes another, so none is lost.
    pub fn wake(self: &Arc<Self>, chat: &ChatId) {
        if self.parts.holds.wake(chat) || !self.wakes.request(chat) {
            return;
        }
        let scheduler = self.clone();
        let woken = chat.clone();
        self.parts.sessions.claim.spawn(chat, async move {
            while scheduler.wakes.next_round(&woken) {
                let _place = scheduler.steps.acquire().await;
                scheduler.drive(&woken).await;
                if MOST_STEPS - scheduler.steps.available_permits() >= BURST_STEPS {
                    scheduler.parts.bursts.0.notify_one();
                }
            }
            Ok(())
        });
    }

    /// Wakes the chat for a message that is meant for the bot.
    pub fn wake_addressed(self: &Arc<Self>, chat: &ChatId) {
        self.parts.sessions.slots.existing(chat).inspect(|slot| slot.addressed.notify_waiters());
        self.wake(chat);
    }

    async fn drive(&self, chat: &ChatId) {
        let SchedulerParts { shared, sessions, link, holds, .. } = &self.parts;
        if shared.services.closing.is_cancelled() || holds.wake(chat) {
            return;
        }
        if link.platform().is_none() {
            // Alarms ring once the gateway is back. Without a platform, a local chat has only its own session.
            if !chat.account.is_local() {
                sessions.alarms.wake(chat);
            }
            return;
        }
        let mut session = ChatSession::new(shared.clone(), chat.clone(), None, shared.adapters());
        let again = match session.step(sessions, None).await {
            Step::Failure(SessionError::Store(error)) => {
                tracing::error!(%chat, "cannot use the store: {error}");
                Some(STORE_RETRY)
            }
            _ => session.next_look,
        };
        again.inspect(|&delay| sessions.alarms.set_after(chat, Alarm::Session, delay));
    }
}
