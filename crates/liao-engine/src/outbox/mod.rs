//! The way out: each chat's messages in order, typed, paced, and sent at most once.

mod markdown;
mod pacing;
pub mod speech;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use liao_core::{
    ChatId, Message, MessageId, Origin, OutPart, OutboxItem, Outcome, Outgoing, PlatformError, Receipt, Sender, Seq,
    StoreError, Write,
};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use self::pacing::Pacing;
use crate::{
    account::Account,
    lanes::Lanes,
    runtime::{Runtime, issued_at},
};

/// With this many messages waiting, a chat starts no run and takes no more from plugins.
const MOST_QUEUED: usize = 100;
const RETRY: Duration = Duration::from_secs(1);
/// How many messages a merged forward that was refused may become.
const MOST_UNMERGED: usize = 5;

pub type Committed = Shared<BoxFuture<'static, Result<(), StoreError>>>;

#[derive(Default)]
pub struct Outbox {
    lanes: Lanes<Queued>,
    pacing: Pacing,
    /// What runs that began before this position have yet to send is dropped.
    withdrawn: Mutex<HashMap<ChatId, Seq>>,
}

struct Queued {
    item: OutboxItem,
    stored: Committed,
    receipt: oneshot::Sender<Outcome>,
}

impl Outbox {
    pub fn is_full(&self, chat: ChatId) -> bool {
        self.lanes.backlog(chat) >= Some(MOST_QUEUED)
    }

    pub fn withdraw(&self, chat: ChatId, before: Seq) {
        if self.lanes.backlog(chat).is_some() {
            self.withdrawn.lock().insert(chat, before);
        }
    }
}

impl Runtime {
    /// A message that no run wrote and that takes no time to type.
    pub fn plain_item(&self, chat: ChatId, message: Outgoing) -> OutboxItem {
        OutboxItem { chat, id: self.next_seq(), message, typing_ms: 0, answers: None, run: None, marked: false }
    }
}

impl Account {
    /// A row that was marked may have gone out before the crash, so it is closed rather than sent.
    pub fn resume_outbox(self: &Arc<Self>, items: Vec<OutboxItem>) {
        let stored = std::future::ready(Ok(())).boxed().shared();
        for item in items {
            if item.marked {
                self.spawn(item.chat, self.commit(self.closing_writes(&item, None, &Outcome::SendUnconfirmed)));
            } else {
                drop(self.queue(item, stored.clone()));
            }
        }
    }

    /// Waits until the chat's lane is empty and its messages are logged, or the account has no platform.
    pub async fn flush_outbox(&self, chat: ChatId) {
        while self.outbox.lanes.backlog(chat).is_some() && self.platform().is_some() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
        // Commits apply in order, so this one ends after the lane's last. That one reports its own failure.
        drop(self.commit(Vec::new()).await);
    }

    /// Commits `writes` together with the outbox rows of `items`, and sends those once that has succeeded.
    pub fn commit_and_send(
        self: &Arc<Self>,
        mut writes: Vec<Write>,
        mut items: Vec<OutboxItem>,
    ) -> (Committed, Vec<Receipt>) {
        // A message that has nothing to wait for is marked in this commit, which saves it one of its own.
        if let Some(first) = items.first_mut() {
            first.marked = first.typing_ms == 0
                && self.outbox.lanes.backlog(first.chat).is_none()
                && self.platform().is_some()
                && self.objection(first).is_none()
                && self.outbox.pacing.take_now(self.sends_per_minute());
        }
        writes.extend(items.iter().cloned().map(Write::Enqueue));
        let committed = self.commit(writes).shared();
        let receipts = items.into_iter().map(|item| self.queue(item, committed.clone())).collect();
        (committed, receipts)
    }

    fn queue(self: &Arc<Self>, item: OutboxItem, stored: Committed) -> Receipt {
        let (chat, (receipt, settled)) = (item.chat, oneshot::channel());
        if self.outbox.lanes.push(chat, Queued { item, stored, receipt }) {
            self.spawn(chat, self.clone().send_lane(chat));
        }
        let mut platform = self.platform.subscribe();
        Box::pin(async move {
            tokio::select! {
                biased;
                outcome = settled => outcome.unwrap_or(Outcome::Sending),
                _ = platform.wait_for(Option::is_none) => Outcome::Sending,
            }
        })
    }

    async fn send_lane(self: Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        while let Some(Queued { mut item, stored, receipt }) =
            self.outbox.lanes.take(chat, 1).and_then(|mut one| one.pop())
        {
            if stored.await.is_err() {
                continue;
            }
            let Some((id, outcome)) = self.deliver(&mut item).await else { return Ok(()) };
            if outcome == Outcome::Blocked {
                tracing::warn!(%chat, "a message was not sent, as it holds one of limits.blocked_words");
            }
            let unmerged = self.unmerged(&item, &outcome);
            let closed = self.commit_and_send(self.closing_writes(&item, id, &outcome), unmerged).0;
            // The next message need not wait for this row, but whoever waits for the receipt may read the log.
            self.spawn(chat, async move { closed.await.map(|()| drop(receipt.send(outcome))) });
        }
        self.outbox.withdrawn.lock().remove(&chat);
        Ok(())
    }

    /// Nothing if the engine is closing and the message must stay for the next start.
    async fn deliver(&self, item: &mut OutboxItem) -> Option<(Option<MessageId>, Outcome)> {
        let closing = &self.runtime.closing;
        if !item.marked && self.objection(item).is_none() {
            closing.run_until_cancelled(tokio::time::sleep(Duration::from_millis(item.typing_ms))).await;
        }
        loop {
            let platform = match self.platform() {
                Some(platform) => platform,
                None if item.marked => {
                    self.mark(item, false).await;
                    continue;
                }
                None => closing.run_until_cancelled(self.connected()).await?,
            };
            if !item.marked {
                if self.objection(item).is_none() {
                    let turn = self.outbox.pacing.take_next(self.sends_per_minute());
                    if turn > tokio::time::Instant::now() {
                        closing.run_until_cancelled(tokio::time::sleep_until(turn)).await?;
                    }
                }
                if let Some(outcome) = self.objection(item) {
                    return Some((None, outcome));
                }
                self.mark(item, true).await;
            }
            let (id, outcome) = match platform.send(item.chat.key, &item.message).await {
                Ok(id) => (id, Outcome::Sent),
                Err(PlatformError::NotConnected) => {
                    self.mark(item, false).await;
                    closing.run_until_cancelled(tokio::time::sleep(RETRY)).await?;
                    continue;
                }
                Err(error) => {
                    tracing::warn!(chat = %item.chat, "a message was not sent: {error}");
                    match error {
                        PlatformError::Unconfirmed(_) => (None, Outcome::SendUnconfirmed),
                        refusal => (None, Outcome::SendFailed { cause: refusal.to_string() }),
                    }
                }
            };
            self.note_sent(&outcome);
            return Some((id, outcome));
        }
    }

    /// Nothing goes on the wire unmarked, so this goes on until the store takes it or the claim ends.
    async fn mark(&self, item: &mut OutboxItem, marked: bool) {
        while let Err(error) = self.commit(vec![Write::Mark { chat: item.chat, id: item.id, marked }]).await {
            tracing::error!(chat = %item.chat, "cannot mark a message of the outbox: {error}");
            tokio::time::sleep(RETRY).await;
        }
        item.marked = marked;
    }

    /// Why the message must not be sent, if there is a reason.
    fn objection(&self, item: &OutboxItem) -> Option<Outcome> {
        let limits = &self.runtime.settings().limits;
        let withdrawn = self.outbox.withdrawn.lock().get(&item.chat).copied();
        if self.is_muted(item.chat) {
            Some(Outcome::Muted)
        } else if item.run.is_some() && item.run < withdrawn {
            Some(crate::orders::stopped())
        } else if item.run.is_some() && limits.is_too_old(self.runtime.clock.since(issued_at(item.id))) {
            Some(Outcome::Expired)
        } else {
            limits.blocks(item.message.texts()).then_some(Outcome::Blocked)
        }
    }

    fn sends_per_minute(&self) -> u32 {
        let limits = &self.runtime.settings().limits;
        if limits.enable && !crate::connections::is_local(self.id) { limits.sends_per_minute } else { 0 }
    }

    fn note_sent(&self, outcome: &Outcome) {
        if let Some(can_send) = self.outbox.pacing.can_send(*outcome == Outcome::Sent) {
            self.runtime.update_status(self.id, |status| status.can_send = Some(can_send));
        }
    }

    /// QQ refuses merged forwards more readily than text, and a refusal means that nothing was delivered.
    fn unmerged(&self, item: &OutboxItem, outcome: &Outcome) -> Vec<OutboxItem> {
        let (Outcome::SendFailed { .. }, [OutPart::Forward(texts)]) = (outcome, &item.message.parts[..]) else {
            return Vec::new();
        };
        let plain = |text: String| OutboxItem {
            answers: item.answers,
            run: item.run,
            ..self.runtime.plain_item(item.chat, Outgoing::text(text))
        };
        speech::pieces(&texts.join("\n\n")).take(MOST_UNMERGED).map(plain).collect()
    }

    /// Moves a row from the outbox to the log.
    fn closing_writes(&self, item: &OutboxItem, id: Option<MessageId>, outcome: &Outcome) -> Vec<Write> {
        let (chat, runtime) = (item.chat, &self.runtime);
        let mut writes = vec![Write::Dequeue { chat, id: item.id }];
        if matches!(outcome, Outcome::Sent | Outcome::SendUnconfirmed | Outcome::SendFailed { .. } | Outcome::Blocked) {
            let sender = Sender { id: self.id, name: runtime.settings().bot.name.clone(), ..Sender::default() };
            let message = Message {
                chat,
                seq: runtime.next_seq(),
                id,
                at: runtime.clock.now(),
                segments: item.message.segments(&sender),
                sender,
                origin: Origin::Bot,
                addressed: false,
                outcome: outcome.clone(),
                run: item.run,
            };
            writes.push(Write::Log { message: Arc::new(message), chat_title: None });
        }
        let answered = |seq| Write::SetOutcome { chat, messages: vec![seq], outcome: outcome.clone(), run: None };
        writes.extend(item.answers.map(answered));
        writes
    }
}
