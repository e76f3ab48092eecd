//! What the rate limits and the loop guard do to a run that is about to start.

use std::{sync::Arc, time::Duration};

use liao_core::{Message, Outcome, Outgoing, Scope, StoreError, UserId};

use super::{StepContext, waking::Unread};
use crate::{
    account::Account,
    adapters::MOST_DUE,
    loop_guard::Passage,
    throttle::{Delay, limited_person},
};

/// A shorter delay passes for a slow answer, and is not worth a message.
const NOTICEABLE: Duration = Duration::from_secs(5);
/// When delayed messages fill what a run can take, all but this many are dropped, so that they hide nobody else's.
const KEPT_OF_FLOOD: usize = 20;

impl StepContext<'_> {
    /// Counts the run, or says how long the messages that ask for it must wait.
    pub(super) async fn hold_back(&mut self, scope: &Scope, unread: &Unread) -> Result<Option<Duration>, StoreError> {
        let Some(account) = self.journal.account().filter(|_| scope.settings.limits.enable).cloned() else {
            return Ok(None);
        };
        let asked = || unread.due().filter(|message| message.addressed);
        let person_of = |message: &Message| limited_person(message, &scope.settings);
        let limited: Vec<_> = asked().filter(|message| person_of(message).is_some()).cloned().collect();
        if self.break_loops(&account, scope, &limited).await? {
            return Ok(Some(Duration::ZERO));
        }
        let mut people: Vec<UserId> = Vec::new();
        let mut openers = Vec::new();
        for message in &limited {
            if let Some(person) = person_of(message).filter(|person| !people.contains(person)) {
                people.push(person);
                openers.extend(message.is_from_person().then_some(&**message));
            }
        }
        match account.throttle.count_run(scope.chat.key, &people, &scope.settings.limits) {
            Err(delay) if limited.len() == asked().count() => {
                let is_flood = unread.due().count() >= MOST_DUE;
                self.delay(&account, scope, &limited, delay, is_flood).await.map(Some)
            }
            _ => {
                account.loop_guard.count_run(scope.chat.key, &openers, self.runtime.clock.now());
                Ok(None)
            }
        }
    }

    /// Closes the messages of those who must take a break. True if there were any.
    async fn break_loops(
        &mut self,
        account: &Account,
        scope: &Scope,
        messages: &[Arc<Message>],
    ) -> Result<bool, StoreError> {
        let mut closed = Vec::new();
        for message in messages.iter().filter(|message| message.is_from_person()) {
            let passage = account.loop_guard.passage(message, &scope.settings.limits, self.runtime.clock.now());
            if passage == Passage::Closing {
                let notice = scope.settings.bot.language.pick(
                    "我们一口气聊了好久，先歇一分钟，之后再叫我吧。",
                    "We have talked for a long time without a pause. Let's rest for a minute; then call me again.",
                );
                self.tell(scope, Outgoing::text(notice)).await?;
            }
            if passage != Passage::Open {
                closed.push(message.clone());
            }
        }
        self.close(scope, &closed, |_| Outcome::RateLimited { setting: "limits.loop_guard_turns".into() }).await?;
        Ok(!closed.is_empty())
    }

    async fn delay(
        &mut self,
        account: &Account,
        scope: &Scope,
        messages: &[Arc<Message>],
        Delay { limit, left }: Delay,
        is_flood: bool,
    ) -> Result<Duration, StoreError> {
        let (dropped, waiting) =
            messages.split_at(if is_flood { messages.len().saturating_sub(KEPT_OF_FLOOD) } else { 0 });
        self.close(scope, dropped, |_| Outcome::RateLimited { setting: limit.setting().into() }).await?;

        let is_new = |message: &&Arc<Message>| !matches!(message.outcome, Outcome::Delayed { .. });
        let new: Vec<_> = waiting.iter().filter(is_new).cloned().collect();
        let until = self.runtime.clock.after(left);
        self.set_outcomes(scope, &new, |_| Outcome::Delayed { setting: limit.setting().into(), until }).await?;

        if let Some(latest) = new.iter().rfind(|message| message.is_from_person())
            && (left >= NOTICEABLE || !dropped.is_empty())
            && account.throttle.is_news(scope.chat.key, limit)
        {
            let is_suspect =
                account.loop_guard.suspects(scope.chat.key, &scope.settings.limits).contains(&latest.sender.id);
            let quoted = latest.id_to_quote().filter(|_| !is_suspect);
            self.tell(scope, Outgoing::text(limit.notice(scope.settings.bot.language)).replying_to(quoted)).await?;
        }
        Ok(if dropped.is_empty() { left } else { Duration::ZERO })
    }

    async fn tell(&self, scope: &Scope, notice: Outgoing) -> Result<(), StoreError> {
        self.journal.commit_and_send(Vec::new(), vec![self.runtime.notice_item(scope.chat, notice)]).0.await
    }
}
