//! Whether a chat runs now, and for which messages.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    Attention, Authority, ChatState, Decision, DecisionPanel, Message, Note, NoteSource, OpenRun, Outcome, Scope, Seq,
    StoreError, StoredChat, Write,
};

use super::StepContext;
use crate::{adapters::MOST_DUE, contain::contained};

/// However fast someone keeps writing, the answer waits at most this many times `debounce_ms`.
const MOST_DEBOUNCES: u32 = 5;
/// How soon a chat is looked at again when screening or a full outbox holds it up.
const HELD_UP: Duration = Duration::from_secs(1);
const GATE_DEADLINE: Duration = Duration::from_secs(30);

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

/// The unread messages that a run may be shown.
pub struct Unread {
    pub messages: Vec<Arc<Message>>,
    /// Whether more are due behind a message that is being screened, or beyond the bound.
    pub incomplete: bool,
}

impl Unread {
    pub fn due(&self) -> impl Iterator<Item = &Arc<Message>> {
        self.messages.iter().filter(|message| message.outcome.attention() == Attention::Due)
    }

    /// What a run that is shown these messages answers: those that are addressed and still open.
    pub fn asked(&self) -> Vec<Arc<Message>> {
        let open = |message: &&Arc<Message>| matches!(message.outcome.attention(), Attention::Due | Attention::Held);
        self.messages.iter().filter(open).filter(|message| message.addressed).cloned().collect()
    }
}

impl StepContext<'_> {
    pub async fn unread(&self, scope: &Scope, cursor: Seq) -> Result<Unread, StoreError> {
        let mut messages = self.adapters.unread.fetch(scope, cursor).await?;
        let unknown = |note: &&Arc<Message>| messages.iter().all(|message| message.seq != note.seq);
        messages.extend(self.notes.iter().filter(unknown).cloned().collect::<Vec<_>>());
        let is = |message: &Arc<Message>, attention| message.outcome.attention() == attention;
        let readable = messages.iter().position(|message| is(message, Attention::Screening)).unwrap_or(messages.len());
        let due = messages.iter().filter(|message| is(message, Attention::Due)).count();
        let incomplete = due >= MOST_DUE || messages[readable..].iter().any(|message| is(message, Attention::Due));
        messages.truncate(readable);
        Ok(Unread { messages, incomplete })
    }

    /// These messages need not wake the chat again.
    pub async fn flush(&mut self, scope: &Scope, messages: &[Arc<Message>]) {
        self.notes.retain(|note| messages.iter().all(|message| message.seq != note.seq));
        if !messages.is_empty() {
            self.adapters.unread.flush(scope, messages).await;
        }
    }

    pub async fn wake(&mut self, mut scope: Scope, memory: &mut StoredChat) -> Result<Waking, StoreError> {
        let state = &mut memory.state;
        self.ring_timer(&scope, state).await?;
        let mut unread = self.unread(&scope, state.cursor).await?;
        self.close_unanswerable(&scope, state, &mut unread).await?;
        if self.journal.account().is_some_and(|account| account.outbox.is_full(scope.chat)) {
            return Ok(Waking::Wait(Some(HELD_UP)));
        }
        if let Some(open) = state.open_run.clone().filter(|_| state.retry.is_none()) {
            return self.resume_open_run(scope, state, open, unread).await;
        }
        if let Some(rest) = self.rest(&scope, state, &unread).await? {
            return Ok(Waking::Wait(Some(rest)));
        }
        let asked_anew = unread.due().any(|message| message.addressed);
        let retry_in = self.until_retry(&scope, state, &unread, asked_anew).await?;
        let wait = |at_most: Option<Duration>| Ok(Waking::Wait(at_most.into_iter().chain(retry_in).min()));
        let addressed = asked_anew || retry_in == Some(Duration::ZERO);
        if !addressed && (unread.due().next().is_none() || state.open_run.is_some()) {
            return wait(unread.incomplete.then_some(HELD_UP));
        }
        let gathering = if addressed { self.debounce(&scope, &unread) } else { self.gather(&scope, &unread) };
        if !gathering.is_zero() && !unread.incomplete {
            return wait(Some(gathering));
        }
        if asked_anew && let Some(delay) = self.hold_back(&scope, &unread).await? {
            return wait(Some(delay));
        }
        if let Some(open) = state.open_run.clone() {
            return self.resume_open_run(scope, state, open, unread).await;
        }
        scope.triggers = if addressed { unread.asked() } else { unread.due().cloned().collect() };
        let held = unread.messages.iter().filter(|message| message.outcome.attention() == Attention::Held);
        scope.authority = Authority::shared(scope.triggers.iter().chain(held).map(|message| message.authority()));
        let decision =
            if addressed { Some(Decision::respond("addressed")) } else { self.ask_gate(&scope, state, &unread).await };
        // An order such as `/quiet` that came while the judge was thinking goes first.
        let ordered = self.journal.slot().is_some_and(|slot| slot.has_orders.load(Ordering::Acquire));
        let Some(decision) = decision.filter(|_| !ordered) else { return Ok(Waking::Wait(Some(Duration::ZERO))) };
        self.adapters.logger.decided(DecisionPanel { scope: &scope, decision: &decision });
        if !decision.respond {
            let outcome = Outcome::Declined { reason: decision.reason, setting: decision.setting };
            self.close(&scope, &scope.triggers, |_| outcome.clone()).await?;
            return wait(unread.incomplete.then_some(Duration::ZERO));
        }
        if !addressed {
            // Questions that failed are shown to this run too, so it must know that they were asked.
            scope.triggers.extend(unread.asked());
            scope.triggers.sort_by_key(|message| message.seq);
        }
        Ok(Waking::Run(Box::new(Batch { scope, heard: unread.messages, leaves_more: unread.incomplete })))
    }

    /// How long until the messages that no model answered are tried again, unless a new one takes them along.
    async fn until_retry(
        &mut self,
        scope: &Scope,
        state: &mut ChatState,
        unread: &Unread,
        asked_anew: bool,
    ) -> Result<Option<Duration>, StoreError> {
        let Some(retry) = state.retry else { return Ok(None) };
        let failed = |message: &Arc<Message>| message.addressed && message.outcome.attention() == Attention::Held;
        if state.open_run.is_none() && !unread.messages.iter().any(failed) {
            state.retry = None;
            return self.journal.commit(vec![save(scope, state)]).await.map(|()| None);
        }
        if asked_anew {
            return Ok(None);
        }
        let left = self.runtime.clock.until(retry.at);
        Ok(Some(if left.is_zero() { self.runtime.retries.wait(scope.chat) } else { left }))
    }

    /// A wait that has run out becomes a note in the log, and from there on is as safe as any message.
    async fn ring_timer(&mut self, scope: &Scope, state: &mut ChatState) -> Result<(), StoreError> {
        let now = self.runtime.clock.now();
        let Some(wait) = state.waiting.take_if(|wait| wait.until <= now) else { return Ok(()) };
        let note = Note { source: NoteSource::Timer, text: "Your wait is over.".into(), authority: wait.authority };
        let message = self.runtime.note_message(scope.chat, note);
        self.notes.push(message.clone());
        self.journal.commit(vec![Write::Log { message, chat_title: None }, save(scope, state)]).await
    }

    /// Settles what a rule keeps from being answered, which may have come into force since the message did.
    async fn close_unanswerable(
        &mut self,
        scope: &Scope,
        state: &mut ChatState,
        unread: &mut Unread,
    ) -> Result<(), StoreError> {
        let Some(account) = self.journal.account().cloned() else { return Ok(()) };
        let hush = account.hushed(scope.chat);
        if hush.is_some() && state.open_run.take().is_some() {
            self.journal.commit(vec![save(scope, state)]).await?;
        }
        let gate_wakes = scope.options.policies().gate_wakes;
        let mut closed = Vec::new();
        for message in &mut unread.messages {
            let attention = message.outcome.attention();
            let outcome = match &hush {
                _ if attention == Attention::Held && account.too_old(message, &scope.settings) => Outcome::Expired,
                Some(hush) if matches!(attention, Attention::Due | Attention::Held) => hush.clone(),
                _ if attention != Attention::Due => continue,
                None if !message.addressed && !gate_wakes => Outcome::NotAddressed,
                _ if account.too_old(message, &scope.settings) => Outcome::Expired,
                _ => continue,
            };
            Arc::make_mut(message).outcome = outcome;
            closed.push(message.clone());
        }
        self.close(scope, &closed, |message| message.outcome.clone()).await
    }

    /// Gives messages their last outcomes.
    pub(super) async fn close(
        &mut self,
        scope: &Scope,
        messages: &[Arc<Message>],
        outcome: impl Fn(&Message) -> Outcome,
    ) -> Result<(), StoreError> {
        self.set_outcomes(scope, messages, outcome).await?;
        self.flush(scope, messages).await;
        Ok(())
    }

    pub(super) async fn set_outcomes(
        &self,
        scope: &Scope,
        messages: &[Arc<Message>],
        outcome: impl Fn(&Message) -> Outcome,
    ) -> Result<(), StoreError> {
        if messages.is_empty() {
            return Ok(());
        }
        let write = |message: &Arc<Message>| Write::SetOutcome {
            chat: scope.chat,
            messages: vec![message.seq],
            outcome: outcome(message),
            run: None,
        };
        self.journal.commit(messages.iter().map(write).collect()).await
    }

    /// Takes up the run that a crash or a provider cut off, with the messages and the rights that it had.
    async fn resume_open_run(
        &mut self,
        mut scope: Scope,
        state: &mut ChatState,
        open: OpenRun,
        unread: Unread,
    ) -> Result<Waking, StoreError> {
        for &seq in &open.triggers {
            scope.triggers.extend(self.runtime.store.message_at(scope.chat, seq).await?.map(Arc::new));
        }
        let is_stale = |message: &Arc<Message>| {
            let too_old = self.journal.account().is_some_and(|account| account.too_old(message, &scope.settings));
            too_old && message.outcome.attention() == Attention::Held
        };
        let is_closed = |message: &Arc<Message>| matches!(message.outcome, Outcome::Expired | Outcome::Recalled);
        if scope.triggers.iter().all(|message| is_closed(message) || is_stale(message)) {
            self.close(&scope, &scope.triggers, |_| Outcome::Expired).await?;
            state.open_run = None;
            self.journal.commit(vec![save(&scope, state)]).await?;
            return Ok(Waking::Wait(Some(Duration::ZERO)));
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
    async fn rest(
        &mut self,
        scope: &Scope,
        state: &mut ChatState,
        unread: &Unread,
    ) -> Result<Option<Duration>, StoreError> {
        let (options, clock) = (&scope.options, self.runtime.clock);
        let Some(mut rest) = state.resting.take().filter(|rest| options.enable_cooldown && rest.until > clock.now())
        else {
            return Ok(None);
        };
        let new: Vec<_> = unread.due().filter(|message| message.seq > rest.rolled).collect();
        let wakes = |message: &&Arc<Message>| {
            options.enable_stop_direct_message_wake
                && message.is_asked_by_person()
                && self.runtime.random() < options.stop_direct_message_wake_probability
        };
        if new.iter().any(wakes) {
            self.journal.commit(vec![save(scope, state)]).await?;
            return Ok(None);
        }
        let (until, messages): (_, Vec<_>) = (rest.until, new.iter().map(|message| message.seq).collect());
        rest.rolled = messages.last().copied().unwrap_or(rest.rolled);
        state.resting = Some(rest);
        if !messages.is_empty() {
            let cooling =
                Write::SetOutcome { chat: scope.chat, messages, outcome: Outcome::CoolingDown { until }, run: None };
            self.journal.commit(vec![cooling, save(scope, state)]).await?;
        }
        Ok(Some(clock.until(until)))
    }

    /// How much longer to wait for the people who asked to finish. Their next line counts with or without an @.
    fn debounce(&self, scope: &Scope, unread: &Unread) -> Duration {
        let is_delayed = |message: &Message| matches!(message.outcome, Outcome::Delayed { .. });
        let asked: Vec<_> =
            unread.due().filter(|message| message.is_asked_by_person() && !is_delayed(message)).collect();
        let Some(first) = asked.first() else { return Duration::ZERO };
        let theirs = |message: &&Arc<Message>| asked.iter().any(|asked| asked.sender.id == message.sender.id);
        let last = unread.messages.iter().rfind(theirs).unwrap_or(first);
        let pause = Duration::from_millis(scope.options.debounce_ms);
        self.left_of(pause, last).min(self.left_of(pause * MOST_DEBOUNCES, first))
    }

    /// How much longer to wait for the group to pause.
    fn gather(&self, scope: &Scope, unread: &Unread) -> Duration {
        let gate = &scope.options.gate;
        let left = |seconds, message: Option<&Arc<Message>>| {
            message.map_or(Duration::ZERO, |message| self.left_of(Duration::from_secs_f64(seconds), message))
        };
        left(gate.pause_seconds, unread.due().last()).min(left(gate.max_wait_seconds, unread.due().next()))
    }

    /// What is left of a wait that began when `message` arrived.
    fn left_of(&self, wait: Duration, message: &Message) -> Duration {
        let (clock, arrived) = (self.runtime.clock, message.seq.issued_at());
        // Positions run ahead of a clock that has been set back, and then say nothing about the time.
        let clock_set_back = clock.until(arrived) > Duration::from_secs(1);
        if wait.is_zero() || clock_set_back { Duration::ZERO } else { clock.until(arrived + wait) }
    }

    /// Nothing if an addressed message came meanwhile, which must not wait for a judge.
    async fn ask_gate(&self, scope: &Scope, state: &ChatState, unread: &Unread) -> Option<Decision> {
        if unread.due().count() >= MOST_DUE {
            return Some(Decision::decline(format!("the group has moved on: over {MOST_DUE} messages wait"), None));
        }
        let decided = contained(GATE_DEADLINE, async { Ok(self.adapters.gate.decide(scope, &state.talk).await) });
        let addressed = async {
            match self.journal.slot() {
                Some(slot) => slot.addressed.notified().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = addressed => None,
            decided = decided => Some(decided.unwrap_or_else(|error| Decision::decline(format!("the gate {error}"), None))),
        }
    }
}

fn save(scope: &Scope, state: &ChatState) -> Write {
    Write::SaveState { chat: scope.chat, state: Box::new(state.clone()) }
}
