//! Carries out the orders to one account's chats.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    bot::{BotEvent, Control},
    erasure::{Erased, ErasureCause},
    ids::ChatId,
    plugin::Timer,
    store::{StoreError, StoredChat, Write},
};
use tokio::sync::watch;

use super::{
    controls,
    requests::{Order, Request, delete_timer},
    stops::Stops,
};
use crate::{
    account::{Alarm, Mutes, Slot, Slots},
    erasure::{ChatErasure, ErasureParts},
    outbox::UnsavedSteps,
};

const RETRY: Duration = Duration::from_secs(3);

/// Tells those who wait for an order, on any account of this node, that it has been carried out.
#[derive(Default)]
pub struct OrderNews {
    pub done: watch::Sender<()>,
    pub stops: Stops,
}

pub struct OrderParts {
    pub erasure: ErasureParts,
    pub slots: Arc<Slots>,
    pub mutes: Arc<Mutes>,
    pub unsaved: Arc<UnsavedSteps>,
    pub news: Arc<OrderNews>,
}

pub struct Orders(pub OrderParts);

impl Orders {
    /// Does at once what cannot wait for the chat, and has the rest done before its next step. Safe to repeat.
    pub fn notice(self: &Arc<Self>, chat: &ChatId, order: &Order) {
        let OrderParts { erasure, slots, .. } = &self.0;
        let slot = slots.slot(chat);
        slot.has_orders.store(true, Ordering::Release);
        if let Order::Control(control, given) = order
            && self.silences(chat, control)
        {
            slot.running.lock().iter().filter(|(cause, _)| cause < given).for_each(|(_, cancel)| cancel.cancel());
            erasure.outbox.withdraw(chat, controls::cut_off(chat, Some(&self.0.mutes)));
        }
        let erases = if let Order::Erase(erased) = order { Some(erased.cause.clone()) } else { None };
        let orders = self.clone();
        let ordered = chat.clone();
        erasure.claim.spawn(chat, async move {
            if let Some(cause) = erases {
                orders.erasure(&ordered, &slot).interrupt(cause).await?;
            }
            let mut memory = slot.memory.lock().await;
            let opened = orders.open_chat(&ordered, &slot, memory.take()).await;
            *memory = Some(opened.inspect_err(|_| orders.0.erasure.alarms.set_after(&ordered, Alarm::Timers, RETRY))?);
            Ok(())
        });
    }

    /// The chat's state with all orders carried out. The caller holds the slot's lock.
    pub async fn open_chat(
        &self,
        chat: &ChatId,
        slot: &Slot,
        cached: Option<StoredChat>,
    ) -> Result<StoredChat, StoreError> {
        let mut stored = match cached {
            Some(stored) => stored,
            None => {
                self.0.unsaved.save(chat).await?;
                self.0.erasure.claim.services.store.load_chat(chat).await?
            }
        };
        let erasure = self.erasure(chat, slot);
        if slot.has_orders.swap(false, Ordering::Acquire) | self.0.slots.take_expected_orders(chat) {
            let carried_out = Box::pin(self.carry_out_all(&erasure, &mut stored)).await;
            carried_out.inspect_err(|_| slot.has_orders.store(true, Ordering::Release))?;
        }
        erasure.catch_up_on_retention(&mut stored).await?;
        Ok(stored)
    }

    /// Whether a control ends what the bot is saying. A quiet takes effect here.
    fn silences(&self, chat: &ChatId, control: &Control) -> bool {
        match control {
            Control::Quiet(until) => {
                self.0.mutes.quiet(chat, *until);
                *until > self.0.erasure.claim.services.clock.now()
            }
            Control::Cancel | Control::Stop | Control::Reset => true,
            Control::Erase(_) => false,
        }
    }

    fn erasure<'a>(&'a self, chat: &'a ChatId, slot: &'a Slot) -> ChatErasure<'a> {
        ChatErasure { parts: &self.0.erasure, chat, exposure: &slot.exposure }
    }

    async fn carry_out_all(&self, erasure: &ChatErasure<'_>, stored: &mut StoredChat) -> Result<(), StoreError> {
        let services = &self.0.erasure.claim.services;
        for timer in services.store.timers(erasure.chat).await? {
            match Request::of(&timer) {
                Some(Request::Order(Order::FinishErasing(_))) if timer.due > services.clock.now() => {}
                Some(Request::Order(order)) => self.carry_out(order, timer, erasure, stored).await?,
                _ => {}
            }
        }
        Ok(())
    }

    async fn carry_out(
        &self,
        order: Order,
        timer: Timer,
        erasure: &ChatErasure<'_>,
        stored: &mut StoredChat,
    ) -> Result<(), StoreError> {
        let ErasureParts { claim, alarms, .. } = &self.0.erasure;
        let services = &claim.services;
        let chat = erasure.chat;
        let mut writes = Vec::new();
        let mut announced = None;
        let mut unfinished = None;
        match order {
            Order::Erase(erased) => {
                announced = erased.person().cloned().map(Control::Erase);
                unfinished = erasure.carry_out(*erased, stored).await?;
            }
            Order::Control(Control::Erase(person), given) => {
                let erased = Erased::new(chat.clone(), ErasureCause::Person(person), given);
                unfinished = erasure.carry_out(erased, stored).await?;
            }
            Order::FinishErasing(left) => unfinished = left.try_again(&services.registry).await,
            Order::Control(control, given) => {
                writes = controls::obey(services, chat, &control, given, stored).await?;
                announced = Some(control);
            }
            Order::Pin(name, pinned) => controls::pin(chat, name, pinned, &mut stored.state),
        }
        writes.push(Write::SaveState { chat: chat.clone(), state: Box::new(stored.state.clone()) });
        writes.push(match unfinished {
            Some(unfinished) => {
                let due = services.clock.after(unfinished.delay());
                alarms.set(chat, Alarm::Timers, due);
                // It keeps its name, so that whoever waits for it goes on waiting.
                let payload = serde_json::to_value(Request::Order(Order::FinishErasing(Box::new(unfinished))))?;
                Write::SetTimer(Timer { due, payload, ..timer })
            }
            None => delete_timer(&timer),
        });
        claim.commit(writes).await?;

        self.0.news.done.send_replace(());
        if matches!(announced, Some(Control::Stop | Control::Reset)) {
            self.0.news.stops.announce(chat);
        }
        if let Some(control) = announced {
            services.events.emit(BotEvent::Control(chat.clone(), control));
        }
        Ok(())
    }
}
