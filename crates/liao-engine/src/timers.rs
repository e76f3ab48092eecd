//! Fires stored timers: those of plugins, and the errands that the engine leaves for whichever node serves a chat.

use std::{sync::Arc, time::Duration};

use liao_core::{ChatId, Control, Fired, Note, Outgoing, Reminder, Seq, StoreError, Timer, Write};
use serde::{Deserialize, Serialize};

use crate::{
    account::Account,
    alarms::Alarm,
    contain::contained,
    lanes::Lanes,
    runtime::{ENGINE_PLUGIN, Runtime},
};

const HANDLER_DEADLINE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Timers {
    rounds: Lanes<()>,
    /// Keeps a timer that is replaced or cancelled while it fires from being overwritten by that firing.
    changing: tokio::sync::Mutex<()>,
}

/// Something to do in a chat, stored as a timer that is due at once.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Errand {
    Send(Outgoing),
    Wake(Note),
    Order(Order),
}

/// An errand that changes the chat's state, and so must wait its turn.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// With the position at which it was given; what came later is not its concern.
    Control(Control, Seq),
    Remind(String, Option<Reminder>),
}

impl Errand {
    pub fn of(timer: &Timer) -> Option<Self> {
        Self::deserialize(&timer.payload).ok().filter(|_| timer.plugin == ENGINE_PLUGIN)
    }
}

pub fn delete(timer: &Timer) -> Write {
    Write::DeleteTimer { chat: timer.chat, plugin: timer.plugin.clone(), name: timer.name.clone() }
}

impl Runtime {
    pub async fn leave_errand(&self, chat: ChatId, errand: &Errand) -> Result<(), StoreError> {
        let seq = self.next_seq();
        // Errands are done in the order of their due times, which must not lie ahead.
        let due = crate::runtime::issued_at(seq) - Duration::from_secs(60);
        let payload = serde_json::to_value(errand)?;
        self.set_timer(Timer { chat, plugin: ENGINE_PLUGIN.into(), name: seq.to_string(), due, payload }).await
    }

    pub async fn set_timer(&self, timer: Timer) -> Result<(), StoreError> {
        let (chat, due) = (timer.chat, timer.due);
        self.change_timer(chat, Write::SetTimer(timer)).await?;
        self.account(chat.account).inspect(|account| account.alarms.set(chat, Alarm::Timers, due));
        Ok(())
    }

    /// Unfenced, since any node may do it.
    pub async fn change_timer(&self, chat: ChatId, write: Write) -> Result<(), StoreError> {
        let account = self.account(chat.account);
        let _alone =
            futures::future::OptionFuture::from(account.as_ref().map(|account| account.timers.changing.lock())).await;
        self.store.commit(None, vec![write]).await
    }
}

impl Account {
    pub fn fire_timers(self: &Arc<Self>, chat: ChatId) {
        if !self.timers.rounds.request(chat) {
            return;
        }
        let account = self.clone();
        self.spawn(chat, async move {
            while account.timers.rounds.next_round(chat) {
                if let Err(error) = account.fire_due(chat).await {
                    tracing::error!(%chat, "cannot fire timers: {error}");
                    account.alarms.set(chat, Alarm::Timers, account.runtime.clock.after(RETRY));
                }
            }
            Ok(())
        });
    }

    async fn fire_due(self: &Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        let clock = self.runtime.clock;
        for timer in self.runtime.store.timers(chat).await? {
            if timer.due > clock.now() {
                self.alarms.set(chat, Alarm::Timers, timer.due);
                break;
            }
            let fired = match Errand::of(&timer) {
                Some(Errand::Send(message)) => Ok(Fired { send: Some(message), ..Fired::default() }),
                Some(Errand::Wake(note)) => Ok(Fired { wake: Some(note), ..Fired::default() }),
                Some(Errand::Order(order)) => {
                    self.notice_order(chat, &order);
                    continue;
                }
                None => self.ask_handler(&timer).await,
            };
            match fired {
                Ok(fired) => self.carry_out(timer, fired).await?,
                Err(error) => {
                    tracing::debug!(%chat, "the timer {} of {} must wait: {error:#}", timer.name, timer.plugin);
                    self.alarms.set(chat, Alarm::Timers, clock.after(RETRY));
                }
            }
        }
        Ok(())
    }

    async fn ask_handler(&self, timer: &Timer) -> anyhow::Result<Fired> {
        let components = self.runtime.registry.snapshot();
        let handler = components.timer_handlers.iter().find(|handler| *handler.signature.plugin == timer.plugin);
        let handler = handler.ok_or_else(|| anyhow::anyhow!("the plugin is not loaded"))?;
        let fired = contained(HANDLER_DEADLINE, handler.item.fire(timer)).await;
        fired.inspect_err(|error| tracing::warn!("{} failed: {error:#}", handler.signature))
    }

    async fn carry_out(self: &Arc<Self>, timer: Timer, fired: Fired) -> Result<(), StoreError> {
        let (chat, runtime) = (timer.chat, &self.runtime);
        let _alone = self.timers.changing.lock().await;
        if !runtime.store.timers(chat).await?.contains(&timer) {
            return Ok(());
        }
        // A handler that names a past time must not make the engine spin.
        let again = fired.again.map(|due| due.max(runtime.clock.after(Duration::from_secs(1))));
        let mut writes =
            vec![again.map_or_else(|| delete(&timer), |due| Write::SetTimer(Timer { due, ..timer.clone() }))];
        let wakes = fired.wake.is_some();
        writes
            .extend(fired.wake.map(|note| Write::Log { message: runtime.note_message(chat, note), chat_title: None }));
        let items = fired.send.map(|message| runtime.plain_item(chat, message));
        self.commit_and_send(writes, items.into_iter().collect()).0.await?;
        again.inspect(|&due| self.alarms.set(chat, Alarm::Timers, due));
        if wakes {
            self.wake_addressed(chat);
        }
        Ok(())
    }
}
