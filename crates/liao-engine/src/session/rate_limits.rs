//! What the rate limits and the loop guard do to a run that is about to start.

use std::{sync::Arc, time::Duration};

use liao_core::{
    catalogue::{ChatLine, Localize},
    ids::{MessageId, UserId},
    message::{Message, Outgoing},
    outcome::Outcome,
    pipeline::Scope,
    store::{StoreError, Write},
};

use super::settling::{close, set_outcomes};
use crate::{
    limits::{Delay, LoopGuard, MOST_DUE, Passage, Throttle, limited_person},
    outbox,
    pipeline::{StepContext, Unread},
};

/// A shorter delay passes for a slow answer, and is not worth a message.
const NOTICEABLE: Duration = Duration::from_secs(5);
/// When delayed messages fill what a run can take, all but this many are dropped, so that they hide nobody else's.
const KEPT_OF_FLOOD: usize = 20;

pub struct RateLimits<'a> {
    pub context: StepContext<'a>,
    pub scope: &'a Scope,
    pub throttle: &'a Throttle,
    pub loop_guard: &'a LoopGuard,
}

impl RateLimits<'_> {
    /// Counts the run, or says how long the messages that ask for it must wait.
    pub async fn hold_back(&self, unread: &Unread) -> Result<Option<Duration>, StoreError> {
        let Scope { chat, settings, .. } = self.scope;
        let asked = || unread.due().filter(|message| message.addressed);
        let limited: Vec<_> = asked().filter(|message| limited_person(message, settings).is_some()).cloned().collect();
        if self.break_loops(&limited).await? {
            return Ok(Some(Duration::ZERO));
        }
        let mut people: Vec<UserId> = Vec::new();
        let mut openers = Vec::new();
        for message in &limited {
            if let Some(person) = limited_person(message, settings).filter(|person| !people.contains(person)) {
                people.push(person);
                openers.extend(message.is_from_person().then_some(&**message));
            }
        }
        match self.throttle.count_run(&chat.key, &people, &settings.limits) {
            Err(delay) if limited.len() == asked().count() => {
                let is_flood = unread.due().count() >= MOST_DUE;
                Box::pin(self.delay(&limited, delay, is_flood)).await.map(Some)
            }
            _ => {
                self.loop_guard.count_run(&chat.key, &openers, self.context.services.clock.now());
                Ok(None)
            }
        }
    }

    /// Closes the messages of those who must take a break. True if there were any.
    async fn break_loops(&self, messages: &[Arc<Message>]) -> Result<bool, StoreError> {
        let mut closed = Vec::new();
        for message in messages.iter().filter(|message| message.is_from_person()) {
            let now = self.context.services.clock.now();
            let passage = self.loop_guard.passage(message, &self.scope.settings.limits, now);
            if passage == Passage::Closing {
                self.tell(message, &ChatLine::LoopGuard, None).await?;
            }
            if passage != Passage::Open {
                closed.push(message.clone());
            }
        }
        if closed.is_empty() {
            return Ok(false);
        }
        let chat = &self.scope.chat;
        let messages: Vec<_> = closed.iter().map(|message| message.seq).collect();
        // If the sender is a person after all, the run after the break reads what they said during it.
        let kept: Vec<_> = messages.iter().map(|&seq| Write::KeepUnread { chat: chat.clone(), seq }).collect();
        let outcome = Outcome::RateLimited { setting: "limits.loop_guard_turns".into() };
        let settled = Write::SetOutcome { chat: chat.clone(), messages, outcome, run: None };
        self.context.commit([settled].into_iter().chain(kept).collect()).await?;
        self.context.flush(self.scope, &closed).await;
        Ok(true)
    }

    async fn delay(&self, messages: &[Arc<Message>], delay: Delay, is_flood: bool) -> Result<Duration, StoreError> {
        let Delay { limit, left } = delay;
        let Scope { chat, settings, .. } = self.scope;
        let surplus = if is_flood { messages.len().saturating_sub(KEPT_OF_FLOOD) } else { 0 };
        let (dropped, waiting) = messages.split_at(surplus);
        close(self.context, self.scope, dropped, |_| Outcome::RateLimited { setting: limit.setting().into() }).await?;

        let is_new = |message: &&Arc<Message>| !matches!(message.outcome, Outcome::Delayed { .. });
        let new: Vec<_> = waiting.iter().filter(is_new).cloned().collect();
        let until = self.context.services.clock.after(left);
        set_outcomes(self.context, &new, |_| Outcome::Delayed { setting: limit.setting().into(), until }).await?;

        if let Some(latest) = new.iter().rfind(|message| message.is_from_person())
            && (left >= NOTICEABLE || !dropped.is_empty())
            && self.throttle.is_news(&chat.key, &limit)
        {
            let is_suspect = self.loop_guard.suspects(&chat.key, &settings.limits).contains(&latest.sender.id);
            self.tell(latest, &limit.notice(), latest.id_to_quote().filter(|_| !is_suspect)).await?;
        }
        Ok(if dropped.is_empty() { left } else { Duration::ZERO })
    }

    async fn tell(&self, about: &Message, line: &ChatLine, quoted: Option<MessageId>) -> Result<(), StoreError> {
        let message = Outgoing::text(line.localize(self.scope.settings.bot.language)).replying_to(quoted);
        self.context.commit_and_send(Vec::new(), vec![outbox::notice(about, message)]).0.await
    }
}
