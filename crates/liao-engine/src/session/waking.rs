//! Whether a chat runs now, and for which messages.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    bot::Wakeup,
    message::{Message, WakeupSource},
    outcome::{Attention, Cause, Outcome},
    permissions::Authority,
    pipeline::Scope,
    session::{ChatState, Decision, DecisionPanel, OpenRun},
    store::{StoreError, Write},
};

use super::{crowd, follow_ups, gating, rate_limits::RateLimits, settling::close, timing};
use crate::{
    limits::{MOST_DUE, RetryQueue, Throttle, is_too_old},
    pipeline::{StepContext, Unread},
};

/// How soon a chat is looked at again when screening or a full outbox holds it up.
const HELD_UP: Duration = Duration::from_secs(1);

pub enum Waking {
    Wait(Option<Duration>),
    Run(Box<Batch>),
}

/// What a run starts with.
pub struct Batch {
    /// With its triggers and their authority.
    pub scope: Scope,
    /// All that it is shown, oldest first.
    pub heard: Vec<Arc<Message>>,
    /// Whether messages are due that it was not given.
    pub leaves_more: bool,
}

/// One look at a chat.
pub struct WakeCheck<'a> {
    pub context: StepContext<'a>,
    pub throttle: Option<&'a Throttle>,
    pub retries: &'a RetryQueue,
    pub state: &'a mut ChatState,
}

impl WakeCheck<'_> {
    pub async fn decide(mut self, scope: Scope) -> Result<Waking, StoreError> {
        let context = self.context;
        self.ring_timer().await?;
        let mut unread = context.unread(&scope, self.state.cursor).await?;
        self.close_unanswerable(&scope, &mut unread).await?;
        if context.conversation.is_some_and(|conversation| conversation.outbox.is_full(&scope.chat)) {
            return Ok(Waking::Wait(Some(HELD_UP)));
        }
        if let Some(open) = self.state.open_run.clone().filter(|_| self.state.retry.is_none()) {
            return Box::pin(self.resume_open_run(scope, open, unread)).await;
        }
        if let Some(rest) = self.rest(&scope, &unread).await? {
            return Ok(Waking::Wait(Some(rest)));
        }
        let asked_anew = unread.due().any(|message| message.addressed);
        let retry_in = self.until_retry(&unread, asked_anew).await?;
        let addressed = asked_anew || retry_in == Some(Duration::ZERO);
        if !addressed && let Some(wait) = Box::pin(self.sift(&scope, &unread)).await? {
            return Ok(Waking::Wait(Some(wait)));
        }
        let waking = match self.delay(&scope, &unread, addressed, asked_anew).await? {
            Some(wait) => wait,
            None => match self.state.open_run.clone() {
                Some(open) => return Box::pin(self.resume_open_run(scope, open, unread)).await,
                None => self.start(scope, unread, addressed).await?,
            },
        };
        Ok(match waking {
            Waking::Wait(at_most) => Waking::Wait(at_most.into_iter().chain(retry_in).min()),
            run => run,
        })
    }

    /// Settles the lines that may be follow-ups, and thins out a crowd. Returns when to look again, if it did either.
    async fn sift(&self, scope: &Scope, unread: &Unread) -> Result<Option<Duration>, StoreError> {
        if let Some(wait) = follow_ups::judge(self.context, scope, unread).await? {
            return Ok(Some(wait));
        }
        let surplus = crowd::surplus(&unread.due().cloned().collect::<Vec<_>>());
        let outcome = Outcome::Declined { reason: Cause::MovedOn { waiting: crowd::LONGEST_BATCH }, setting: None };
        close(self.context, scope, &surplus, |_| outcome.clone()).await?;
        Ok((!surplus.is_empty()).then_some(Duration::ZERO))
    }

    /// The wait, if nothing is due, people are still writing or a limit holds the run back.
    async fn delay(
        &self,
        scope: &Scope,
        unread: &Unread,
        addressed: bool,
        asked_anew: bool,
    ) -> Result<Option<Waking>, StoreError> {
        let context = self.context;
        if !addressed && (unread.due().next().is_none() || self.state.open_run.is_some()) {
            return Ok(Some(Waking::Wait(unread.incomplete.then_some(HELD_UP))));
        }
        let clock = context.services.clock;
        let for_people = match addressed {
            true => timing::debounce(unread, &scope.options, clock),
            false => timing::gather(unread, scope, clock),
        };
        let for_bots =
            context.conversation.map(|own| timing::offered(unread, &own.outbox.offers, &scope.options, clock));
        let left = for_people.max(for_bots.unwrap_or_default());
        if !left.is_zero() && unread.due().count() < MOST_DUE {
            return Ok(Some(Waking::Wait(Some(left))));
        }
        let limited = self.throttle.zip(context.conversation).filter(|_| asked_anew && scope.settings.limits.enable);
        let Some((throttle, conversation)) = limited else { return Ok(None) };
        let limits = RateLimits { context, scope, throttle, loop_guard: conversation.loop_guard };
        Ok(limits.hold_back(unread).await?.map(|left| Waking::Wait(Some(left))))
    }

    /// A new run, unless the gate declines.
    async fn start(&self, scope: Scope, unread: Unread, addressed: bool) -> Result<Waking, StoreError> {
        let context = self.context;
        let scope = with_triggers(scope, &unread, addressed);
        let decision = match addressed {
            true => Some(Decision::respond(Cause::Addressed)),
            false => gating::ask(context, &scope, &self.state.talk).await,
        };
        // An order such as `/quiet` that came while the judge was thinking goes first.
        let ordered =
            context.conversation.is_some_and(|conversation| conversation.slot.has_orders.load(Ordering::Acquire));
        let Some(decision) = decision.filter(|_| !ordered) else { return Ok(Waking::Wait(Some(Duration::ZERO))) };
        context.adapters.logger.decided(DecisionPanel { scope: &scope, decision: &decision });
        if !decision.respond {
            let outcome = Outcome::Declined { reason: decision.reason, setting: decision.setting };
            close(context, &scope, &scope.triggers, |_| outcome.clone()).await?;
            return Ok(Waking::Wait(unread.incomplete.then_some(Duration::ZERO)));
        }
        if addressed {
            return Ok(run_for(scope, unread));
        }
        Box::pin(self.start_unprompted(scope, decision.reason)).await
    }

    /// The run also reads what was said while the judge thought, or it would soon have to reconsider.
    async fn start_unprompted(&self, scope: Scope, reason: Cause) -> Result<Waking, StoreError> {
        let unread = self.context.unread(&scope, self.state.cursor).await?;
        if unread.due().next().is_none() || unread.due().any(|message| message.addressed) {
            return Ok(Waking::Wait(Some(Duration::ZERO)));
        }
        let mut scope = with_triggers(scope, &unread, false);
        let messages = scope.triggers.iter().map(|message| message.seq).collect();
        let outcome = Outcome::JoinedIn { reason };
        self.context.commit(vec![Write::AddEarlier { chat: scope.chat.clone(), messages, outcome }]).await?;
        // Questions that failed are shown to this run too, so it must know that they were asked.
        scope.triggers.extend(unread.asked());
        scope.triggers.sort_by_key(|message| message.seq);
        Ok(run_for(scope, unread))
    }

    /// How long until the messages that no model answered are tried again, unless a new one takes them along.
    async fn until_retry(&mut self, unread: &Unread, asked_anew: bool) -> Result<Option<Duration>, StoreError> {
        let Some(retry) = self.state.retry else { return Ok(None) };
        let failed = |message: &Arc<Message>| message.addressed && message.outcome.attention() == Attention::Held;
        if self.state.open_run.is_none() && !unread.messages.iter().any(failed) {
            self.state.retry = None;
            return self.save(None).await.map(|()| None);
        }
        if asked_anew {
            return Ok(None);
        }
        let left = self.context.services.clock.until(retry.at);
        Ok(Some(if left.is_zero() { self.retries.wait(self.context.chat) } else { left }))
    }

    /// A wait that has run out becomes a wake-up in the log, and from there on is as safe as any message.
    async fn ring_timer(&mut self) -> Result<(), StoreError> {
        let StepContext { chat, services, wakeups, .. } = self.context;
        let Some(wait) = self.state.waiting.take_if(|wait| wait.until <= services.clock.now()) else { return Ok(()) };
        let wakeup =
            Wakeup { source: WakeupSource::Timer, text: "Your wait is over.".into(), authority: wait.authority };
        let message = services.wakeup_message(chat, wakeup);
        wakeups.lock().push(message.clone());
        self.save(Some(Write::Log { message, chat_title: None })).await
    }

    /// Settles what a rule keeps from being answered, which may have come into force since the message did.
    async fn close_unanswerable(&mut self, scope: &Scope, unread: &mut Unread) -> Result<(), StoreError> {
        let context = self.context;
        let Some(mutes) = context.mutes.filter(|_| context.conversation.is_some()) else { return Ok(()) };
        let silence = mutes.silence(&scope.chat);
        if silence.is_some() && self.state.open_run.take().is_some() {
            self.save(None).await?;
        }
        let gate_wakes = scope.options.policies().gate_wakes;
        let mut closed = Vec::new();
        for message in &mut unread.messages {
            let attention = message.outcome.attention();
            let is_overheard = !message.addressed && !matches!(message.outcome, Outcome::Unsure { .. });
            let outcome = match &silence {
                _ if !matches!(attention, Attention::Due | Attention::Held) => continue,
                Some(silence) => silence.clone(),
                None if attention == Attention::Due && is_overheard && !gate_wakes => Outcome::NotAddressed,
                None if is_too_old(message, &scope.settings.limits, context.services.clock) => Outcome::Expired,
                None => continue,
            };
            Arc::make_mut(message).outcome = outcome;
            closed.push(message.clone());
        }
        close(context, scope, &closed, |message| message.outcome.clone()).await
    }

    /// Takes up the run that a crash or a provider cut off, with the messages and the rights that it had.
    async fn resume_open_run(&mut self, mut scope: Scope, open: OpenRun, unread: Unread) -> Result<Waking, StoreError> {
        let services = self.context.services;
        for &seq in &open.triggers {
            scope.triggers.extend(services.store.message_at(&scope.chat, seq).await?.map(Arc::new));
        }
        let is_over = |message: &Arc<Message>| match message.outcome {
            Outcome::Expired | Outcome::TakenBack => true,
            Outcome::ProviderFailed { .. } => is_too_old(message, &scope.settings.limits, services.clock),
            _ => false,
        };
        if scope.triggers.iter().all(is_over) {
            close(self.context, &scope, &scope.triggers, |_| Outcome::Expired).await?;
            self.state.open_run = None;
            return self.save(None).await.map(|()| Waking::Wait(Some(Duration::ZERO)));
        }
        scope.authority = open.authority.clone();
        let last = open.triggers.last().copied().unwrap_or_default();
        let earlier =
            |message: &Arc<Message>| message.seq < last && !open.triggers.contains(&message.seq) && !message.addressed;
        let mut heard: Vec<_> =
            unread.messages.into_iter().filter(earlier).chain(scope.triggers.iter().cloned()).collect();
        heard.sort_by_key(|message| message.seq);
        Ok(Waking::Run(Box::new(Batch { scope, heard, leaves_more: true })))
    }

    /// How much longer the chat rests, if it does. Each addressed message gets one chance to end the rest.
    async fn rest(&mut self, scope: &Scope, unread: &Unread) -> Result<Option<Duration>, StoreError> {
        let options = &scope.options;
        let services = self.context.services;
        let resting = self.state.resting.take();
        let Some(mut rest) = resting.filter(|rest| options.enable_cooldown && rest.until > services.clock.now()) else {
            return Ok(None);
        };
        let new: Vec<_> = unread.due().filter(|message| message.seq > rest.rolled).collect();
        let wakes = |message: &&Arc<Message>| {
            options.enable_stop_direct_message_wake
                && message.is_asked_by_person()
                && services.random() < options.stop_direct_message_wake_probability
        };
        if new.iter().any(wakes) {
            return self.save(None).await.map(|()| None);
        }
        let until = rest.until;
        let messages: Vec<_> = new.iter().map(|message| message.seq).collect();
        rest.rolled = messages.last().copied().unwrap_or(rest.rolled);
        self.state.resting = Some(rest);
        if !messages.is_empty() {
            let outcome = Outcome::CoolingDown { until };
            self.save(Some(Write::SetOutcome { chat: scope.chat.clone(), messages, outcome, run: None })).await?;
        }
        Ok(Some(services.clock.until(until)))
    }

    /// Commits the chat's state, together with `write`.
    async fn save(&self, write: Option<Write>) -> Result<(), StoreError> {
        let state = Write::SaveState { chat: self.context.chat.clone(), state: Box::new(self.state.clone()) };
        self.context.commit(write.into_iter().chain([state]).collect()).await
    }
}

fn with_triggers(scope: Scope, unread: &Unread, addressed: bool) -> Scope {
    let triggers: Vec<_> = if addressed { unread.asked() } else { unread.due().cloned().collect() };
    let held = unread.messages.iter().filter(|message| message.outcome.attention() == Attention::Held);
    let authority = Authority::shared(triggers.iter().chain(held).map(|message| message.authority()));
    Scope { triggers, authority, ..scope }
}

fn run_for(scope: Scope, unread: Unread) -> Waking {
    Waking::Run(Box::new(Batch { scope, heard: unread.messages, leaves_more: unread.incomplete }))
}
