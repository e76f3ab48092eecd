//! The way out: each chat's messages in order, typed, paced, and sent at most once.

pub mod answer;
mod chunks;
mod markdown;
mod pacing;
pub mod speech;

use std::{collections::HashMap, sync::Arc, time::Duration};

use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use liao_core::{
    ChatId, Message, MessageId, Origin, OutPart, OutboxItem, Outcome, Outgoing, PlatformError, Receipt, Sender, Seq,
    StoreError, Write,
};
use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};

use self::pacing::Pacing;
use crate::{account::Account, errands::Errand, lanes::Lanes, runtime::Runtime};

/// With this many messages waiting, a chat starts no run and takes no more from plugins.
const MOST_QUEUED: usize = 100;
const RETRY: Duration = Duration::from_secs(1);
/// How many messages a merged forward that was refused may become.
const MOST_UNMERGED: usize = 5;

pub type Committed = Shared<BoxFuture<'static, Result<(), StoreError>>>;

#[derive(Default)]
pub struct Outbox {
    lanes: Lanes<Queued>,
    lane_ended: watch::Sender<()>,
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
        OutboxItem {
            chat,
            id: self.next_seq(),
            message,
            typing_ms: 0,
            answers: None,
            continues: false,
            run: None,
            marked: false,
        }
    }

    pub async fn send(&self, chat: ChatId, message: Outgoing) -> Result<Receipt, StoreError> {
        let Some(account) = self.account(chat.account) else {
            self.leave_errand(chat, &Errand::Send(message)).await?;
            return Ok(Box::pin(std::future::ready(Outcome::Sending)));
        };
        if account.outbox.is_full(chat) {
            return Err(StoreError::Unavailable("this chat's outbox is full".into()));
        }
        let (committed, mut receipts) = account.commit_and_send(Vec::new(), vec![self.plain_item(chat, message)]);
        committed.await.map(|()| receipts.remove(0))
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

    /// Waits until the chat's lane is empty and its messages are logged, or nothing can be sent any more.
    pub async fn flush_outbox(&self, chat: ChatId) {
        let (mut platform, mut lane_ended) = (self.platform.subscribe(), self.outbox.lane_ended.subscribe());
        tokio::select! {
            _ = lane_ended.wait_for(|()| self.outbox.lanes.backlog(chat).is_none()) => {}
            _ = platform.wait_for(Option::is_none) => {}
            () = self.lost.cancelled() => {}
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
            self.outbox.lanes.take(chat, |_| 1).and_then(|mut one| one.pop())
        {
            if stored.await.is_err() {
                continue;
            }
            let Some((id, outcome)) = self.deliver(&mut item).await else { return Ok(()) };
            if outcome == Outcome::Blocked {
                tracing::warn!(%chat, "a message was not sent, as it holds one of limits.blocked_words");
            }
            let unmerged = self.unmerged(&item, &outcome);
            // Pieces that take a message's place are logged in its place, and their fate is its fate.
            let (writes, outcome) = match unmerged.is_empty() {
                true => (self.closing_writes(&item, id, &outcome), outcome),
                false => (vec![Write::Dequeue { chat, id: item.id }], Outcome::Sent),
            };
            let (closed, pieces) = self.commit_and_send(writes, unmerged);
            // The next message need not wait for this row, but whoever waits for the receipt may read the log.
            self.spawn(chat, async move {
                closed.await?;
                let failure = join_all(pieces).await.into_iter().find(|piece| *piece != Outcome::Sent);
                drop(receipt.send(failure.unwrap_or(outcome)));
                Ok(())
            });
        }
        self.outbox.withdrawn.lock().remove(&chat);
        self.outbox.lane_ended.send_replace(());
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
            Some(self.cut_off(item.chat))
        } else if item.run.is_some() && limits.is_too_old(self.runtime.clock.since(item.id.issued_at())) {
            Some(Outcome::Expired)
        } else {
            limits.blocks(item.message.texts()).then_some(Outcome::Blocked)
        }
    }

    fn sends_per_minute(&self) -> u32 {
        let limits = &self.runtime.settings().limits;
        if limits.enable && !self.id.is_local() { limits.sends_per_minute } else { 0 }
    }

    fn note_sent(&self, outcome: &Outcome) {
        if let Some(can_send) = self.outbox.pacing.note_send(*outcome == Outcome::Sent) {
            self.runtime.update_status(self.id, |status| status.can_send = Some(can_send));
        }
    }

    /// QQ refuses merged forwards more readily than text, and a refusal means that nothing was delivered.
    fn unmerged(&self, item: &OutboxItem, outcome: &Outcome) -> Vec<OutboxItem> {
        let (Outcome::SendFailed { .. }, [OutPart::Forward(texts)]) = (outcome, &item.message.parts[..]) else {
            return Vec::new();
        };
        let mut pieces: Vec<_> = speech::pieces(&texts.join("\n\n")).take(MOST_UNMERGED + 1).collect();
        if let Some(beyond) = pieces.get_mut(MOST_UNMERGED) {
            let language = self.runtime.settings().bot.language;
            *beyond = language.pick("（后面的内容太长，没有发出）", "(The rest was too long to send.)").into();
        }
        let plain = |(place, text): (usize, String)| OutboxItem {
            answers: item.answers,
            continues: item.continues || place > 0,
            run: item.run,
            ..self.runtime.plain_item(item.chat, Outgoing::text(text))
        };
        pieces.into_iter().enumerate().map(plain).collect()
    }

    /// Moves a row from the outbox to the log.
    fn closing_writes(&self, item: &OutboxItem, id: Option<MessageId>, outcome: &Outcome) -> Vec<Write> {
        let (chat, runtime) = (item.chat, &self.runtime);
        let mut writes = vec![Write::Dequeue { chat, id: item.id }];
        let went_astray = matches!(outcome, Outcome::SendUnconfirmed | Outcome::SendFailed { .. } | Outcome::Blocked);
        if went_astray || *outcome == Outcome::Sent {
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
        // An answer with a hole in it must not count as simply sent.
        writes.extend(item.answers.filter(|_| went_astray || !item.continues).map(answered));
        writes
    }
}
