//! `/forget all`: erases a person from all their chats, and confirms that once, when it is done.
//!
//! The confirmation that is owed is a stored timer. While the erasure is being waited for, the timer puts itself off.
//! After a restart it finds nobody waiting, and gives the same orders again to learn when they are done.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::future::{BoxFuture, join_all};
use liao_core::{
    Bot, ChatId, Chats, Clock, Fired, LiveSettings, Localize, Message, MessageId, Outgoing, Seq, StoreError, Timer,
    TimerHandler, Timers, UserId, async_trait,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::settings::PLUGIN;
use crate::catalogue::Line;

/// How long the reply waits for the erasure. The chat's later messages wait behind it.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often the timer looks whether anyone is still waiting.
const CHECK_INTERVAL: Duration = Duration::from_secs(60);
/// For how long a slow erasure is still confirmed.
const CONFIRMED_WITHIN: Duration = Duration::from_secs(24 * 3600);

/// A timer's payload.
#[derive(Serialize, Deserialize)]
struct Request {
    /// Where it was asked for.
    asked_in: ChatId,
    quoted: Option<MessageId>,
    person: UserId,
    chats: BTreeSet<ChatId>,
    /// The position of the command. What the person writes later stays.
    until: Seq,
    done: bool,
}

impl Request {
    fn timer_name(&self) -> String {
        format!("forget-{}", self.until)
    }
}

#[derive(Clone)]
pub(super) struct ForgetAll {
    settings: LiveSettings,
    clock: Clock,
    chats: Arc<dyn Chats>,
    timers: Arc<dyn Timers>,
    closed: CancellationToken,
    /// The requests that a task is waiting for.
    awaited: Arc<Mutex<HashSet<(ChatId, Seq)>>>,
}

impl ForgetAll {
    pub(super) fn new(bot: &Bot, closed: CancellationToken) -> Self {
        Self {
            settings: bot.settings.clone(),
            clock: bot.clock,
            chats: bot.chats.clone(),
            timers: bot.timers.clone(),
            closed,
            awaited: Arc::default(),
        }
    }

    /// Erases `person` from `chats`, up to their `command`. The reply confirms only what is done.
    pub(super) async fn start(
        &self,
        command: &Message,
        person: &UserId,
        chats: BTreeSet<ChatId>,
    ) -> anyhow::Result<Line<'static>> {
        let deadline = tokio::time::Instant::now() + PATIENCE;
        let request = Request {
            asked_in: command.chat.clone(),
            quoted: command.id_to_quote(),
            person: person.clone(),
            chats,
            until: command.seq,
            done: false,
        };
        self.store(&request, CHECK_INTERVAL).await?;
        let mut erasure = self.order(&request).await?;
        if tokio::time::timeout_at(deadline, &mut erasure).await.is_ok() {
            self.timers.cancel(&request.asked_in, PLUGIN, &request.timer_name()).await?;
            return Ok(Line::AllErased);
        }
        self.confirm_after(erasure, request);
        Ok(Line::StillErasing)
    }

    async fn store(&self, request: &Request, delay: Duration) -> Result<(), StoreError> {
        let timer = Timer {
            chat: request.asked_in.clone(),
            plugin: PLUGIN.into(),
            name: request.timer_name(),
            due: self.clock.after(delay),
            payload: serde_json::to_value(request)?,
        };
        self.timers.set(timer).await
    }

    /// Orders the erasure in each chat, and returns what waits for all of them.
    async fn order(&self, request: &Request) -> Result<BoxFuture<'static, ()>, StoreError> {
        let mut erasures = Vec::new();
        for chat in &request.chats {
            erasures.push(self.chats.erase(chat, &request.person, request.until).await?);
        }
        Ok(Box::pin(async { drop(join_all(erasures).await) }))
    }

    fn confirm_after(&self, erasure: BoxFuture<'static, ()>, request: Request) {
        let key = (request.asked_in.clone(), request.until);
        self.awaited.lock().insert(key.clone());
        let this = self.clone();
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(async move {
            if tokio::time::timeout(CONFIRMED_WITHIN, erasure).await.is_ok()
                && let Err(error) = this.store(&Request { done: true, ..request }, Duration::ZERO).await
            {
                tracing::error!(chat = %key.0, "cannot confirm an erasure yet: {error}");
            }
            this.awaited.lock().remove(&key);
        }));
    }
}

#[async_trait]
impl TimerHandler for ForgetAll {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<Fired> {
        let request = Request::deserialize(&timer.payload)?;
        if request.done {
            let text = Line::AllErased.localize(self.settings.get().bot.language);
            return Ok(Fired { send: Some(Outgoing::text(text).replying_to(request.quoted)), ..Fired::default() });
        }
        if self.clock.since(request.until.issued_at()) > CONFIRMED_WITHIN {
            return Ok(Fired::default());
        }
        if !self.awaited.lock().contains(&(request.asked_in.clone(), request.until)) {
            self.confirm_after(self.order(&request).await?, request);
        }
        Ok(Fired { again: Some(self.clock.after(CHECK_INTERVAL)), ..Fired::default() })
    }
}
