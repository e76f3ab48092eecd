//! `/forget all`: erases a person from all their chats, and confirms that once, when it is done.
//!
//! The confirmation that is owed is a stored timer. It puts itself off until the task that waits for the erasure
//! has ended. After a restart it finds no task, and gives the same orders again to learn when they are done.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use futures::future::{BoxFuture, join_all};
use liao_core::{
    async_trait,
    bot::{Bot, Chats, Clock, Timers},
    catalogue::Localize,
    ids::{ChatId, MessageId, Seq, UserId},
    message::{Message, Outgoing},
    plugin::{Timer, TimerEffects, TimerHandler},
    settings::LiveSettings,
    store::StoreError,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::settings::PLUGIN;
use crate::catalogue::Line;

/// How long the reply waits for the erasure. The chat's later messages wait behind it.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often the timer looks whether the erasure is done. It is longer than the reply waits.
const CHECK_INTERVAL: Duration = Duration::from_secs(15);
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
}

impl Request {
    fn timer_name(&self) -> String {
        format!("forget-{}", self.until)
    }

    fn command(&self) -> (ChatId, Seq) {
        (self.asked_in.clone(), self.until)
    }
}

type Waiting = HashMap<(ChatId, Seq), AbortOnDropHandle<()>>;

#[derive(Clone)]
pub(super) struct ForgetAll {
    settings: LiveSettings,
    clock: Clock,
    chats: Arc<dyn Chats>,
    timers: Arc<dyn Timers>,
    /// The task that waits for each slow erasure, by its command.
    waiting: Arc<Mutex<Waiting>>,
}

impl ForgetAll {
    pub(super) fn new(bot: &Bot) -> Self {
        Self {
            settings: bot.settings.clone(),
            clock: bot.clock,
            chats: bot.chats.clone(),
            timers: bot.timers.clone(),
            waiting: Arc::default(),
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
        };
        self.store(&request).await?;
        let mut erasure = self.order(&request).await?;
        if tokio::time::timeout_at(deadline, &mut erasure).await.is_ok() {
            self.timers.cancel(&request.asked_in, PLUGIN, &request.timer_name()).await?;
            return Ok(Line::AllErased);
        }
        self.wait_for(erasure, &request);
        Ok(Line::StillErasing)
    }

    async fn store(&self, request: &Request) -> Result<(), StoreError> {
        let timer = Timer {
            chat: request.asked_in.clone(),
            plugin: PLUGIN.into(),
            name: request.timer_name(),
            due: self.clock.after(CHECK_INTERVAL),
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

    fn wait_for(&self, erasure: BoxFuture<'static, ()>, request: &Request) {
        let mut waiting = self.waiting.lock();
        waiting.retain(|(_, command), _| !self.is_too_old(*command));
        waiting.insert(request.command(), AbortOnDropHandle::new(tokio::spawn(erasure)));
    }

    fn is_too_old(&self, command: Seq) -> bool {
        self.clock.since(command.issued_at()) > CONFIRMED_WITHIN
    }
}

#[async_trait]
impl TimerHandler for ForgetAll {
    async fn fire(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let request = Request::deserialize(&timer.payload)?;
        let is_done = self.waiting.lock().get(&request.command()).map(AbortOnDropHandle::is_finished);
        if is_done == Some(true) {
            let text = Line::AllErased.localize(self.settings.get().bot.language);
            return Ok(TimerEffects {
                send: Some(Outgoing::text(text).replying_to(request.quoted)),
                ..TimerEffects::default()
            });
        }
        if self.is_too_old(request.until) {
            return Ok(TimerEffects::default());
        }
        if is_done.is_none() {
            self.wait_for(self.order(&request).await?, &request);
        }
        Ok(TimerEffects { again: Some(self.clock.after(CHECK_INTERVAL)), ..TimerEffects::default() })
    }
}
