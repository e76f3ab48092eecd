//! Takes what is asked of a chat to its account, or leaves it in the store if this node does not serve that.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use liao_core::{
    async_trait,
    bot::{Outbox, Receipt, Timers, Wakeup},
    catalogue::Localize,
    erasure::{Erased, Sources},
    ids::{AccountId, ChatId, Seq, UserId},
    message::{Message, Outgoing},
    outcome::Outcome,
    plugin::Timer,
    store::{OutboxItem, StoreError, Write},
};

use super::accounts::ServedAccounts;
use crate::{
    erasure::ErasureOrders,
    limits::{Limit, limited_person},
    orders::{Order, Request},
    outbox,
    services::Services,
};

/// How often the store is asked about an order that another node carries out.
const POLL: Duration = Duration::from_secs(3);

pub struct Dispatcher(pub Arc<ServedAccounts>);

impl Dispatcher {
    pub fn services(&self) -> &Arc<Services> {
        self.0.services()
    }

    pub async fn wake(&self, chat: &ChatId, wakeup: Wakeup) -> Result<(), StoreError> {
        let Some(account) = self.0.get(&chat.account) else {
            return self.set(self.timer_for(chat, &Request::Wake(wakeup))?).await;
        };
        let message = self.services().wakeup_message(chat, wakeup);
        account.claim().commit(vec![Write::Log { message, chat_title: None }]).await?;
        account.scheduler.wake_addressed(chat);
        Ok(())
    }

    /// Returns the name of the timer under which the order is stored until it is done.
    pub async fn order(&self, chat: &ChatId, order: Order) -> Result<String, StoreError> {
        let timer = self.timer_for(chat, &Request::Order(order.clone()))?;
        let name = timer.name.clone();
        self.set(timer).await?;
        self.0.get(&chat.account).inspect(|account| account.sessions.orders.notice(chat, &order));
        Ok(name)
    }

    /// The position at which an order given now takes effect.
    pub fn order_position(&self, chat: &ChatId) -> Seq {
        self.0
            .get(&chat.account)
            .map_or_else(|| self.services().next_seq(), |account| account.intake.order_position(chat))
    }

    async fn queue(&self, item: OutboxItem) -> Result<Receipt, StoreError> {
        let Some(account) = self.0.get(&item.chat.account) else {
            self.set(self.timer_for(&item.chat, &Request::Send(item.message))?).await?;
            return Ok(Box::pin(std::future::ready(Outcome::Sending)));
        };
        let outbox = &account.sessions.outbox;
        if outbox.is_full(&item.chat) {
            return Err(StoreError::Unavailable("this chat's outbox is full".into()));
        }
        let (committed, mut receipts) = outbox.commit_and_send(Vec::new(), vec![item]);
        committed.await.map(|()| receipts.remove(0))
    }

    /// Counts a plugin's reply against the sender of `to`, and says how long it must wait. Nothing if it is dropped.
    async fn reply_delay(&self, to: &Message) -> Result<Option<Duration>, StoreError> {
        let settings = self.services().settings();
        let Some((account, person)) = self.0.get(&to.chat.account).zip(limited_person(to, &settings)) else {
            return Ok(Some(Duration::ZERO));
        };
        let throttle = &account.sessions.throttle;
        let delay = throttle.count_reply(&person, &settings.limits);
        let limit = Limit::Person(person);
        if delay != Some(Duration::ZERO) && throttle.is_news(&to.chat.key, &limit) {
            let notice = Outgoing::text(limit.notice().localize(settings.bot.language));
            drop(self.queue(outbox::notice(to, notice.replying_to(to.id_to_quote()))).await?);
        }
        Ok(delay)
    }

    fn timer_for(&self, chat: &ChatId, request: &Request) -> Result<Timer, StoreError> {
        request.as_timer(chat, self.services().next_seq())
    }

    async fn change_timer(&self, chat: &ChatId, write: Write) -> Result<(), StoreError> {
        match self.0.get(&chat.account) {
            Some(account) => account.timers.change(chat, write).await,
            None => self.services().store.commit(None, vec![write]).await,
        }
    }
}

#[async_trait]
impl Outbox for Dispatcher {
    async fn send(&self, chat: &ChatId, message: Outgoing) -> Result<Receipt, StoreError> {
        self.queue(outbox::item(chat, message)).await
    }

    async fn notify(&self, chat: &ChatId, message: Outgoing, about: Vec<UserId>) -> Result<(), StoreError> {
        if self.0.get(&chat.account).is_none() {
            // Stored for later, it would go out as an ordinary message.
            return Err(StoreError::Unavailable("this chat's account is not served here".into()));
        }
        // The log knows housekeeping by its `reply_to`. This position is no message's.
        let sources = Sources { reply_to: Some(self.services().next_seq()), ..Sources::people(about) };
        self.queue(OutboxItem { housekeeping: true, sources, ..outbox::item(chat, message) }).await.map(drop)
    }

    async fn send_result(&self, to: &Message, message: Outgoing, sources: Sources) -> Result<Receipt, StoreError> {
        self.queue(OutboxItem { sources, ..outbox::reply(to, message) }).await
    }

    async fn send_derived(&self, chat: &ChatId, message: Outgoing, sources: Sources) -> Result<Receipt, StoreError> {
        self.queue(OutboxItem { sources, ..outbox::item(chat, message) }).await
    }

    async fn reply(&self, to: &Message, messages: Vec<Outgoing>) -> Result<(), StoreError> {
        if messages.is_empty() {
            return Ok(());
        }
        let Some(delay) = self.reply_delay(to).await? else { return Ok(()) };
        for message in messages {
            if delay.is_zero() {
                drop(
                    self.queue(OutboxItem { sources: Sources::messages([to.seq]), ..outbox::reply(to, message) })
                        .await?,
                );
            } else {
                // It waits outside the outbox, where it would hold up the answers to others.
                let due = self.services().clock.after(delay);
                self.set(Timer { due, ..self.timer_for(&to.chat, &Request::Reply(message, to.seq))? }).await?;
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Timers for Dispatcher {
    async fn list(&self, chat: &ChatId) -> Result<Vec<Timer>, StoreError> {
        self.services().store.timers(chat).await
    }

    async fn set(&self, timer: Timer) -> Result<(), StoreError> {
        self.change_timer(&timer.chat.clone(), Write::SetTimer(timer)).await
    }

    async fn cancel(&self, chat: &ChatId, plugin: &str, name: &str) -> Result<(), StoreError> {
        self.change_timer(chat, Write::DeleteTimer { chat: chat.clone(), plugin: plugin.into(), name: name.into() })
            .await
    }
}

#[async_trait]
impl ErasureOrders for Dispatcher {
    fn serves(&self, account: &AccountId) -> bool {
        self.0.get(account).is_some()
    }

    async fn give(&self, erased: Erased) -> Result<BoxFuture<'static, ()>, StoreError> {
        let chat = erased.chat.clone();
        let name = self.order(&chat, Order::Erase(Box::new(erased))).await?;
        let store = self.services().store.clone();
        let mut orders_done = self.0.node.order_news.done.subscribe();
        Ok(Box::pin(async move {
            while !store.timers(&chat).await.is_ok_and(|timers| timers.iter().all(|timer| timer.name != name)) {
                // Either way it is time to look again.
                let _ = tokio::time::timeout(POLL, orders_done.changed()).await;
            }
        }))
    }
}
