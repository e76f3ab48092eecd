//! Fires stored timers: those of plugins, and the errands that the engine leaves for whichever node serves a chat.

use std::{sync::Arc, time::Duration};

use liao_core::{ChatId, Fired, OutboxItem, StoreError, Timer, Write};

use crate::{account::Account, alarms::Alarm, contain::contained, errands::Errand, runtime::Runtime};

const HANDLER_DEADLINE: Duration = Duration::from_secs(30);
const RETRY: Duration = Duration::from_secs(30);

pub fn delete(timer: &Timer) -> Write {
    Write::DeleteTimer { chat: timer.chat, plugin: timer.plugin.clone(), name: timer.name.clone() }
}

impl Runtime {
    pub async fn set_timer(&self, timer: Timer) -> Result<(), StoreError> {
        let (chat, due) = (timer.chat, timer.due);
        self.change_timer(chat, Write::SetTimer(timer)).await?;
        self.account(chat.account).inspect(|account| account.alarms.set(chat, Alarm::Timers, due));
        Ok(())
    }

    /// Unfenced, since any node may do it.
    pub async fn change_timer(&self, chat: ChatId, write: Write) -> Result<(), StoreError> {
        let slot = self.account(chat.account).map(|account| account.chats.slot(chat));
        let _alone = futures::future::OptionFuture::from(slot.as_ref().map(|slot| slot.changing_timers.lock())).await;
        self.store.commit(None, vec![write]).await
    }
}

impl Account {
    pub fn fire_timers(self: &Arc<Self>, chat: ChatId) {
        if !self.timer_rounds.request(chat) {
            return;
        }
        let account = self.clone();
        self.spawn(chat, async move {
            while account.timer_rounds.next_round(chat) {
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
                Ok(fired) if self.must_wait(chat, &fired) => {
                    self.hush_ends(chat).inspect(|&end| self.alarms.set(chat, Alarm::Timers, end));
                }
                Ok(fired) => self.carry_out(timer, fired).await?,
                Err(error) => {
                    tracing::debug!(%chat, "the timer {} of {} must wait: {error:#}", timer.name, timer.plugin);
                    self.alarms.set(chat, Alarm::Timers, clock.after(RETRY));
                }
            }
        }
        Ok(())
    }

    /// What falls due while the bot may not speak is done afterwards. A quiet only keeps the model from speaking.
    fn must_wait(&self, chat: ChatId, fired: &Fired) -> bool {
        (fired.send.is_some() && self.is_muted(chat)) || (fired.wake.is_some() && self.hushed(chat).is_some())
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
        let slot = self.chats.slot(chat);
        let _alone = slot.changing_timers.lock().await;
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
        let timer = (!wakes).then(|| Box::new(timer));
        let items = fired.send.map(|message| OutboxItem { timer, ..runtime.plain_item(chat, message) });
        self.commit_and_send(writes, items.into_iter().collect()).0.await?;
        again.inspect(|&due| self.alarms.set(chat, Alarm::Timers, due));
        if wakes {
            self.wake_addressed(chat);
        }
        Ok(())
    }
}
