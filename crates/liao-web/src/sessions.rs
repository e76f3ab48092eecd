//! The sessions that programs outside Rust drive, bounded in number and in idle time.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::http::StatusCode;
use liao_core::{
    ids::{ChatKey, Seq},
    routes::ApiError,
    session::{Resume, Session, Step, Wait},
};
use parking_lot::Mutex;
use tokio::sync::{Notify, OwnedMutexGuard};
use tokio_util::sync::CancellationToken;

use crate::{auth::Caller, error::Result};

const MAX_SESSIONS: usize = 100;
const MAX_IDLE: Duration = Duration::from_secs(30 * 60);

/// A session, and how far its client has followed it.
pub(crate) struct Driver {
    session: Box<dyn Session>,
    /// What the last step asked to wait for.
    waiting: Option<Wait>,
    /// The last log position that the client was told of.
    pub told: Seq,
}

impl Driver {
    pub fn new(session: Box<dyn Session>, told: Seq) -> Self {
        Self { session, waiting: None, told }
    }

    /// Takes a step. Without a reason to resume, it first waits as the last step asked, for `patience` at most.
    pub async fn step(&mut self, mut resume: Option<Resume>, patience: Duration) -> Step {
        if let Some(wait) = self.waiting.filter(|_| resume.is_none() && !patience.is_zero()) {
            resume = tokio::time::timeout(patience, self.session.wait(wait)).await.ok();
        }
        let step = self.session.step(resume).await;
        self.session.flush().await;
        self.waiting = match step {
            Step::Wait(wait) => Some(wait),
            _ => None,
        };
        step
    }
}

pub(crate) struct OpenSession {
    owner: Option<String>,
    /// Empty once the session is closed.
    driver: Arc<tokio::sync::Mutex<Option<Driver>>>,
    used: Notify,
    pub closing: CancellationToken,
}

impl OpenSession {
    /// The driver, for one step at a time. Waiting for it could deadlock a hook that calls back.
    pub fn driver(&self) -> Result<OwnedMutexGuard<Option<Driver>>> {
        let busy = |_| ApiError::new(StatusCode::CONFLICT, "the session is in the middle of a step");
        self.driver.clone().try_lock_owned().map_err(busy)
    }

    /// Gives the chat back to the scheduler.
    pub async fn close(&self) {
        self.closing.cancel();
        self.driver.lock().await.take();
    }

    async fn idle(&self) {
        while tokio::time::timeout(MAX_IDLE, self.used.notified()).await.is_ok() || self.driver().is_err() {}
    }
}

/// The open sessions, by the key of their chat.
#[derive(Default, Clone)]
pub(crate) struct Sessions(Arc<Mutex<HashMap<ChatKey, Arc<OpenSession>>>>);

impl Sessions {
    /// A session of the caller's. Asking counts as using it.
    pub fn get(&self, caller: &Caller, key: &ChatKey) -> Result<Arc<OpenSession>> {
        let open = self.0.lock().get(key).cloned();
        let open = open.filter(|open| open.owner == caller.plugin && !open.closing.is_cancelled());
        open.inspect(|open| open.used.notify_one()).ok_or_else(|| ApiError::no_such("session"))
    }

    /// Closes the chat's session, if it has one.
    pub async fn close(&self, key: &ChatKey) {
        let open = self.0.lock().remove(key);
        if let Some(open) = open {
            open.close().await;
        }
    }

    /// Keeps a session until it is closed, lies idle, or its caller's token ends.
    pub fn keep(&self, caller: &Caller, key: ChatKey, driver: Driver) -> Result<()> {
        let mut all = self.0.lock();
        if all.contains_key(&key) {
            return Err(ApiError::new(StatusCode::CONFLICT, "another request is opening this session"));
        }
        if all.len() >= MAX_SESSIONS {
            let problem = format!("{MAX_SESSIONS} sessions are open; close one first");
            return Err(ApiError::new(StatusCode::TOO_MANY_REQUESTS, problem));
        }
        let open = Arc::new(OpenSession {
            owner: caller.plugin.clone(),
            driver: Arc::new(Some(driver).into()),
            used: Notify::new(),
            closing: caller.ended.child_token(),
        });
        all.insert(key, open.clone());
        let sessions = self.clone();
        tokio::spawn(async move {
            open.closing.run_until_cancelled(open.idle()).await;
            open.close().await;
            sessions.0.lock().retain(|_, other| !Arc::ptr_eq(other, &open));
        });
        Ok(())
    }
}
