//! Carries out orders to a chat: stop, reset, quiet, erase, remind.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    Attention, BotEvent, ChatId, ChatState, Control, Message, Outcome, Reminder, Seq, StoreError, StoredChat, Write,
};
use serde::{Deserialize, Serialize};

use crate::{account::Account, alarms::Alarm, chats::Slot, errands::Errand, runtime::Runtime, timers};

const RETRY: Duration = Duration::from_secs(3);
const MOST_REMINDERS: usize = 32;
const MOST_STOPPED: usize = 10_000;

/// An errand that changes the chat's state, and so must wait its turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// With the position at which it was given; what came later is not its concern.
    Control(Control, Seq),
    Remind(String, Option<Reminder>),
}

impl Runtime {
    pub async fn order(&self, chat: ChatId, order: Order) -> Result<(), StoreError> {
        self.leave_errand(chat, &Errand::Order(order.clone())).await?;
        self.account(chat.account).inspect(|account| account.notice_order(chat, &order));
        Ok(())
    }
}

impl Account {
    /// The outcome of what an order has just cut off.
    pub fn cut_off(&self, chat: ChatId) -> Outcome {
        self.hushed(chat).unwrap_or_else(stopped)
    }

    /// Does at once what cannot wait for the chat, and has the rest done before its next step. Safe to repeat.
    pub fn notice_order(self: &Arc<Self>, chat: ChatId, order: &Order) {
        let slot = self.chats.slot(chat);
        slot.has_orders.store(true, Ordering::Release);
        if let Order::Control(control, given) = order {
            let silences = match control {
                Control::Quiet(until) => {
                    self.quiet(chat, *until);
                    *until > self.runtime.clock.now()
                }
                Control::Cancel | Control::Stop | Control::Reset => true,
                Control::Erase(_) => false,
            };
            if silences {
                slot.running.lock().iter().filter(|(cause, _)| cause < given).for_each(|(_, cancel)| cancel.cancel());
                self.outbox.withdraw(chat, self.runtime.next_seq());
            }
        }
        let account = self.clone();
        self.spawn(chat, async move {
            let mut memory = slot.memory.lock().await;
            let opened = account.open_chat(chat, &slot, memory.take()).await;
            *memory = Some(
                opened.inspect_err(|_| account.alarms.set(chat, Alarm::Timers, account.runtime.clock.after(RETRY)))?,
            );
            Ok(())
        });
    }

    /// The chat's state with all orders carried out. The caller holds the slot's lock.
    pub async fn open_chat(
        self: &Arc<Self>,
        chat: ChatId,
        slot: &Slot,
        cached: Option<StoredChat>,
    ) -> Result<StoredChat, StoreError> {
        let store = &self.runtime.store;
        let mut stored = match cached {
            Some(stored) => stored,
            None => {
                self.save_unsaved(chat).await?;
                store.load_chat(chat).await?
            }
        };
        if !slot.has_orders.swap(false, Ordering::Acquire) {
            return Ok(stored);
        }
        let carried_out = async {
            for timer in store.timers(chat).await? {
                let Some(Errand::Order(order)) = Errand::of(&timer) else { continue };
                let mut writes = self.carry_out_order(chat, &order, &mut stored).await?;
                writes
                    .extend([Write::SaveState { chat, state: Box::new(stored.state.clone()) }, timers::delete(&timer)]);
                self.commit(writes).await?;
                if let Order::Control(control, _) = order {
                    self.runtime.emit(BotEvent::Control(chat, control));
                }
            }
            Ok(())
        };
        carried_out.await.inspect_err(|_| slot.has_orders.store(true, Ordering::Release)).map(|()| stored)
    }

    async fn carry_out_order(
        &self,
        chat: ChatId,
        order: &Order,
        stored: &mut StoredChat,
    ) -> Result<Vec<Write>, StoreError> {
        match order {
            Order::Remind(name, reminder) => {
                let reminders = &mut stored.state.reminders;
                reminders.remove(name);
                if reminders.len() < MOST_REMINDERS {
                    reminders.extend(reminder.clone().map(|reminder| (name.clone(), reminder)));
                } else {
                    tracing::warn!(%chat, "the reminder {name} is dropped: a chat has at most {MOST_REMINDERS}");
                }
                Ok(Vec::new())
            }
            Order::Control(Control::Quiet(_), _) => Ok(Vec::new()),
            Order::Control(Control::Cancel, given) => {
                let waiting = stored.state.waiting.take();
                let writes = self.stop(chat, *given, &mut stored.state).await;
                stored.state.waiting = waiting;
                writes
            }
            Order::Control(Control::Stop, given) => self.stop(chat, *given, &mut stored.state).await,
            Order::Control(Control::Reset, given) => {
                let writes = self.stop(chat, *given, &mut stored.state).await?;
                stored.view.clear();
                let state = &mut stored.state;
                (state.view_from, state.cursor) = (self.runtime.next_seq(), state.cursor.max(*given));
                (state.resting, state.refused) = (None, false);
                Ok(writes)
            }
            Order::Control(Control::Erase(person), _) => self.erase(chat, *person, stored).await.map(|()| Vec::new()),
        }
    }

    async fn stop(&self, chat: ChatId, given: Seq, state: &mut ChatState) -> Result<Vec<Write>, StoreError> {
        let interrupted = state.open_run.take().filter(|_| state.retry.is_some());
        state.waiting = None;
        state.retry = None;
        let unread = self.runtime.store.unread(chat, state.cursor, MOST_STOPPED, 0).await?;
        let is_open = |message: &&Message| matches!(message.outcome.attention(), Attention::Due | Attention::Held);
        let open = unread.iter().filter(is_open).map(|message| message.seq).filter(|&seq| seq < given);
        let messages: Vec<_> = open.chain(interrupted.into_iter().flat_map(|run| run.triggers)).collect();
        let write = (!messages.is_empty()).then(|| Write::SetOutcome { chat, messages, outcome: stopped(), run: None });
        Ok(write.into_iter().collect())
    }
}

/// The outcome of what `/stop` or `/reset` cut off.
pub fn stopped() -> Outcome {
    Outcome::Aborted { by: "/stop".into(), reason: "the chat was told to stop, or was reset".into() }
}
