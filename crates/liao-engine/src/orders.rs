//! Carries out orders to a chat: stop, reset, quiet, erase, remind.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    Attention, BotEvent, ChatId, ChatState, Control, Erased, ErasureCause, Message, Outcome, Reminder, Seq, StoreError,
    StoredChat, Timer, Write,
};
use serde::{Deserialize, Serialize};

use crate::{
    account::Account,
    alarms::Alarm,
    chats::Slot,
    erasure::{ChatErasure, Unfinished},
    errands::Errand,
    runtime::Runtime,
    timers,
};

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
    Erase(Box<Erased>),
    /// What is left of an erasure after some erasers failed.
    FinishErasing(Box<Unfinished>),
}

impl Runtime {
    /// Returns the name of the timer under which the order is stored until it is done.
    pub async fn order(&self, chat: ChatId, order: Order) -> Result<String, StoreError> {
        let timer = self.errand_timer(chat, &Errand::Order(order.clone()))?;
        let name = timer.name.clone();
        self.set_timer(timer).await?;
        self.account(chat.account).inspect(|account| account.notice_order(chat, &order));
        Ok(name)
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
                self.outbox.withdraw(chat, self.runtime.next_seq(), self.cut_off(chat));
            }
        }
        let account = self.clone();
        let erases = if let Order::Erase(erased) = order { Some(erased.cause) } else { None };
        self.spawn(chat, async move {
            if let Some(cause) = erases {
                ChatErasure { account: &account, chat, exposure: &slot.exposure }.interrupt(cause).await?;
            }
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
        let erasure = ChatErasure { account: self, chat, exposure: &slot.exposure };
        if slot.has_orders.swap(false, Ordering::Acquire) | self.chats.take_expected_orders(chat) {
            let carried_out = Box::pin(self.carry_out_orders(&erasure, &mut stored)).await;
            carried_out.inspect_err(|_| slot.has_orders.store(true, Ordering::Release))?;
        }
        erasure.catch_up_on_retention(&mut stored).await?;
        Ok(stored)
    }

    async fn carry_out_orders(&self, erasure: &ChatErasure<'_>, stored: &mut StoredChat) -> Result<(), StoreError> {
        let (chat, runtime) = (erasure.chat, &self.runtime);
        for timer in runtime.store.timers(chat).await? {
            let Some(Errand::Order(order)) = Errand::of(&timer) else { continue };
            let mut writes = Vec::new();
            let mut control = None;
            let unfinished = match order {
                Order::Erase(erased) => {
                    control = erased.person().map(Control::Erase);
                    erasure.carry_out(*erased, stored).await?
                }
                Order::Control(Control::Erase(person), given) => {
                    erasure.carry_out(Erased::new(chat, ErasureCause::Person(person), given), stored).await?
                }
                Order::FinishErasing(_) if timer.due > runtime.clock.now() => continue,
                Order::FinishErasing(unfinished) => unfinished.try_again(&runtime.registry).await,
                Order::Control(given_control, given) => {
                    writes = self.obey(chat, &given_control, given, stored).await?;
                    writes.push(Write::SaveState { chat, state: Box::new(stored.state.clone()) });
                    control = Some(given_control);
                    None
                }
                Order::Remind(name, reminder) => {
                    remind(chat, name, reminder, &mut stored.state);
                    writes.push(Write::SaveState { chat, state: Box::new(stored.state.clone()) });
                    None
                }
            };
            let retry = unfinished.as_ref().map(|unfinished| runtime.clock.after(unfinished.delay()));
            writes.push(match unfinished.zip(retry) {
                Some((unfinished, due)) => {
                    // It keeps its name, so that whoever waits for it goes on waiting.
                    let payload = serde_json::to_value(Errand::Order(Order::FinishErasing(Box::new(unfinished))))?;
                    Write::SetTimer(Timer { due, payload, ..timer })
                }
                None => timers::delete(&timer),
            });
            self.commit(writes).await?;
            retry.inspect(|&due| self.alarms.set(chat, Alarm::Timers, due));
            runtime.orders_done.send_replace(());
            if matches!(control, Some(Control::Stop | Control::Reset)) {
                runtime.stops.announce(chat);
            }
            if let Some(control) = control {
                runtime.emit(BotEvent::Control(chat, control));
            }
        }
        Ok(())
    }

    async fn obey(
        &self,
        chat: ChatId,
        control: &Control,
        given: Seq,
        stored: &mut StoredChat,
    ) -> Result<Vec<Write>, StoreError> {
        match control {
            Control::Quiet(_) | Control::Erase(_) => Ok(Vec::new()),
            Control::Cancel => {
                let waiting = stored.state.waiting.take();
                let writes = self.stop(chat, given, &mut stored.state).await;
                stored.state.waiting = waiting;
                writes
            }
            Control::Stop => self.stop(chat, given, &mut stored.state).await,
            Control::Reset => {
                let mut writes = self.stop(chat, given, &mut stored.state).await?;
                stored.view.clear();
                let state = &mut stored.state;
                state.view_from = self.runtime.next_seq();
                state.cursor = state.cursor.max(given);
                state.resting = None;
                state.refused = false;
                writes.push(Write::DropTranscript { chat, before: state.view_from });
                Ok(writes)
            }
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

fn remind(chat: ChatId, name: String, reminder: Option<Reminder>, state: &mut ChatState) {
    state.reminders.remove(&name);
    if state.reminders.len() < MOST_REMINDERS {
        state.reminders.extend(reminder.map(|reminder| (name, reminder)));
    } else {
        tracing::warn!(%chat, "the reminder {name} is dropped: a chat has at most {MOST_REMINDERS}");
    }
}

/// The outcome of what `/stop` or `/reset` cut off.
pub fn stopped() -> Outcome {
    Outcome::Aborted { by: "/stop".into(), reason: "the chat was told to stop, or was reset".into() }
}
