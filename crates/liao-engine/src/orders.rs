//! Carries out orders to a chat: stop, reset, quiet, erase, remind.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use liao_core::{
    Attention, BotEvent, ChatId, ChatKey, ChatState, Control, Entry, Erasure, Outcome, Part, Seq, StoreError,
    StoredChat, UserId, Write,
};

use crate::{
    account::Account,
    alarms::Alarm,
    chats::Slot,
    timers::{self, Errand, Order},
};

const RETRY: Duration = Duration::from_secs(3);
const MOST_REMINDERS: usize = 32;
const MOST_STOPPED: usize = 10_000;

impl Account {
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
        &self,
        chat: ChatId,
        slot: &Slot,
        cached: Option<StoredChat>,
    ) -> Result<StoredChat, StoreError> {
        let store = &self.runtime.store;
        let mut stored = match cached {
            Some(stored) => stored,
            None => store.load_chat(chat).await?,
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
            Order::Control(Control::Erase(person), _) => self.erase(chat, *person, stored).await,
        }
    }

    async fn stop(&self, chat: ChatId, given: Seq, state: &mut ChatState) -> Result<Vec<Write>, StoreError> {
        (state.open_run, state.waiting) = (None, None);
        let unread = self.runtime.store.unread(chat, state.cursor, MOST_STOPPED, 0).await?;
        let due = unread.iter().filter(|message| message.seq < given && message.outcome.attention() == Attention::Due);
        let messages: Vec<_> = due.map(|message| message.seq).collect();
        let write = (!messages.is_empty()).then(|| Write::SetOutcome { chat, messages, outcome: stopped(), run: None });
        Ok(write.into_iter().collect())
    }

    async fn erase(&self, chat: ChatId, person: UserId, stored: &mut StoredChat) -> Result<Vec<Write>, StoreError> {
        self.runtime.erase(Erasure::Person(chat, person)).await?;
        stored.view = if chat.key == ChatKey::Private(person) { Vec::new() } else { without(&stored.view, person) };
        let before = self.runtime.next_seq();
        stored.state.view_from = before;
        let append = |entry: &Arc<Entry>| Write::Append { chat, seq: self.runtime.next_seq(), entry: entry.clone() };
        Ok(stored.view.iter().map(append).chain([Write::DropTranscript { chat, before }]).collect())
    }
}

/// The outcome of what an order cut off.
pub fn stopped() -> Outcome {
    Outcome::Aborted { by: "/stop".into(), reason: "the chat was told to stop".into() }
}

/// The view less what a person said, and less what the model said or looked up in the exchanges that they were part of.
fn without(view: &[Arc<Entry>], person: UserId) -> Vec<Arc<Entry>> {
    let id = person.to_string();
    let theirs = |part: &Part| match part {
        Part::Line { speaker, text, .. } => *speaker == person || text.contains(&id),
        Part::Summary { speakers, .. } => speakers.contains(&person),
        Part::Text(text) => text.contains(&id),
        Part::Media(_) => false,
    };
    let involves = |entry: &Arc<Entry>| match &**entry {
        Entry::User(parts) => parts.iter().any(theirs),
        Entry::Assistant(_) => false,
        Entry::ToolResult(result) => result.content.contains(&id),
    };
    let mut kept = Vec::new();
    for exchange in view.chunk_by(|_, next| !matches!(**next, Entry::User(_))) {
        if !exchange.iter().any(involves) {
            kept.extend_from_slice(exchange);
        } else if let Entry::User(parts) = &*exchange[0] {
            // Pictures and their captions do not say whose they are, so they go too.
            let others =
                parts.iter().filter(|part| matches!(part, Part::Line { .. } | Part::Summary { .. }) && !theirs(part));
            kept.push(Arc::new(Entry::User(others.cloned().collect())));
        }
    }
    kept
}
