//! Fires one account's stored timers: those of plugins, and the requests that wait for whichever node serves a chat.

use std::{sync::Arc, time::Duration};

use liao_core::{
    erasure::Sources,
    ids::{ChatId, Seq},
    message::{Message, Outgoing},
    plugin::{Timer, TimerEffects},
    store::{OutboxItem, StoreError, Write},
};

use crate::{
    account::{Alarm, Alarms, Claim, Lanes, Mutes, Slots},
    orders::{Orders, Request, delete_timer},
    outbox::{self, Outbox},
    services::contain::contained,
};

const HANDLER_DEADLINE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(30);
/// How often a timer that waits for a mute is looked at. Its alarm is also how a lifted mute finds a thread.
const WHILE_MUTED: Duration = Duration::from_secs(60);

pub struct TimerParts {
    pub claim: Arc<Claim>,
    pub alarms: Arc<Alarms>,
    pub slots: Arc<Slots>,
    pub mutes: Arc<Mutes>,
    pub outbox: Arc<Outbox>,
    pub orders: Arc<Orders>,
}

pub struct Timers {
    parts: TimerParts,
    rounds: Lanes<()>,
}

impl Timers {
    pub fn new(parts: TimerParts) -> Self {
        Self { parts, rounds: Lanes::default() }
    }

    /// Stores or removes a timer, and keeps a firing that is under way from overwriting that.
    pub async fn change(&self, chat: &ChatId, write: Write) -> Result<(), StoreError> {
        let due = if let Write::SetTimer(timer) = &write { Some(timer.due) } else { None };
        let slot = self.parts.slots.slot(chat);
        let _alone = slot.changing_timers.lock().await;
        // Unfenced, since any node may do it.
        self.parts.claim.services.store.commit(None, vec![write]).await?;
        due.inspect(|&due| self.parts.alarms.set(chat, Alarm::Timers, due));
        Ok(())
    }

    /// Fires those of a chat's timers that are due, in the background.
    pub fn fire(self: &Arc<Self>, chat: ChatId) {
        if !self.rounds.request(&chat) {
            return;
        }
        let timers = self.clone();
        self.parts.claim.spawn(&chat.clone(), async move {
            while timers.rounds.next_round(&chat) {
                if let Err(error) = timers.fire_due(&chat).await {
                    tracing::error!(%chat, "cannot fire timers: {error}");
                    timers.parts.alarms.set_after(&chat, Alarm::Timers, RETRY);
                }
            }
            Ok(())
        });
    }

    async fn fire_due(&self, chat: &ChatId) -> Result<(), StoreError> {
        let TimerParts { claim, alarms, mutes, orders, .. } = &self.parts;
        for timer in claim.services.store.timers(chat).await? {
            if timer.due > claim.services.clock.now() {
                alarms.set(chat, Alarm::Timers, timer.due);
                break;
            }
            let fired = match Request::of(&timer) {
                Some(Request::Send(message)) => Ok(TimerEffects { send: Some(message), ..TimerEffects::default() }),
                Some(Request::Reply(message, to)) => Ok(self.late_reply(chat, message, to).await?),
                Some(Request::Wake(wakeup)) => Ok(TimerEffects { wake: Some(wakeup), ..TimerEffects::default() }),
                Some(Request::Order(order)) => {
                    orders.notice(chat, &order);
                    continue;
                }
                None => self.ask_handler(&timer).await,
            };
            match fired {
                Ok(fired) if self.must_wait(chat, &fired) => {
                    alarms.set_after(chat, Alarm::Timers, WHILE_MUTED);
                    mutes.next_end(chat).inspect(|&end| alarms.set(chat, Alarm::Timers, end));
                }
                Ok(fired) => self.carry_out(chat, timer, fired).await?,
                Err(error) => {
                    tracing::debug!(%chat, "the timer {} of {} must wait: {error:#}", timer.name, timer.plugin);
                    alarms.set_after(chat, Alarm::Timers, RETRY);
                }
            }
        }
        Ok(())
    }

    /// A reply may repeat the message that it answers, so it is dropped if that has been erased meanwhile.
    async fn late_reply(&self, chat: &ChatId, message: Outgoing, to: Seq) -> Result<TimerEffects, StoreError> {
        let answered = self.parts.claim.services.store.message_at(chat, to).await?;
        let send = answered.is_some_and(|answered| !answered.segments.is_empty()).then_some(message);
        Ok(TimerEffects { send, sources: Sources::messages([to]), ..TimerEffects::default() })
    }

    /// What falls due while the bot may not speak is done afterwards. A quiet only keeps the model from speaking.
    fn must_wait(&self, chat: &ChatId, fired: &TimerEffects) -> bool {
        let mutes = &self.parts.mutes;
        (fired.send.is_some() && mutes.is_muted(chat)) || (fired.wake.is_some() && mutes.silence(chat).is_some())
    }

    async fn ask_handler(&self, timer: &Timer) -> anyhow::Result<TimerEffects> {
        let components = self.parts.claim.services.registry.snapshot();
        let handler = components.timer_handlers.iter().find(|handler| *handler.signature.plugin == timer.plugin);
        let handler = handler.ok_or_else(|| anyhow::anyhow!("the plugin is not loaded"))?;
        let fired = contained(HANDLER_DEADLINE, handler.item.fire(timer)).await;
        fired.inspect_err(|error| tracing::warn!("{} failed: {error:#}", handler.signature))
    }

    async fn carry_out(&self, chat: &ChatId, timer: Timer, fired: TimerEffects) -> Result<(), StoreError> {
        let TimerParts { claim, alarms, slots, outbox, .. } = &self.parts;
        let services = &claim.services;
        let slot = slots.slot(chat);
        let _alone = slot.changing_timers.lock().await;
        if !services.store.timers(chat).await?.contains(&timer) {
            return Ok(());
        }
        // A handler that names a past time must not make the engine spin.
        let again = fired.again.map(|due| due.max(services.clock.after(Duration::from_secs(1))));
        let mut writes = vec![match again {
            Some(due) => Write::SetTimer(Timer { due, ..timer.clone() }),
            None => delete_timer(&timer),
        }];
        let wakes = fired.wake.is_some();
        if let Some(wakeup) = fired.wake {
            let wakeup = Arc::unwrap_or_clone(services.wakeup_message(chat, wakeup));
            let message = Arc::new(Message { sources: fired.sources.clone(), ..wakeup });
            writes.push(Write::Log { message, chat_title: None });
        }
        let timer = (!wakes).then(|| Box::new(timer));
        let items =
            fired.send.map(|message| OutboxItem { timer, sources: fired.sources, ..outbox::item(chat, message) });
        outbox.commit_and_send(writes, Vec::from_iter(items)).0.await?;
        again.inspect(|&due| alarms.set(chat, Alarm::Timers, due));
        if wakes {
            slot.addressed.notify_waiters();
            alarms.wake(chat);
        }
        Ok(())
    }
}
