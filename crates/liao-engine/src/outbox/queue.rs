//! An account's outbox: one lane for each chat that has something to send.

use std::sync::Arc;

use futures::{
    FutureExt,
    future::{BoxFuture, Shared, join_all},
};
use liao_core::{
    bot::Receipt,
    erasure::{Erased, Sources},
    ids::{ChatId, Seq},
    message::{Message, Outgoing},
    outcome::{Cause, Outcome},
    platform::{Capabilities, Carrier, InReplyTo, Platform, Relayed},
    store::{OutboxItem, StoreError, Write},
};
use tokio::sync::{oneshot, watch};

use super::{
    closing::{self, Fate},
    holds::Hold,
    offers::Offers,
    postponed::Postponed,
    posts::Post,
    quotas::Quotas,
    sender::{OutboxParts, Sender},
    voice,
    withdrawals::OverheardLine,
};
use crate::{account::Lanes, compose, services::Services};

/// With this many messages waiting, a chat starts no run and takes no more from plugins.
const MOST_QUEUED: usize = 100;
/// Fewer, so that a downstream bot that floods a chat keeps no run from starting.
const MOST_RELAYED: usize = MOST_QUEUED / 2;

/// Postponed messages leave this many of a new message's replies for its own answer.
const KEPT_FOR_ANSWER: usize = 2;

pub type Committed = Shared<BoxFuture<'static, Result<(), StoreError>>>;

pub struct Outbox {
    parts: OutboxParts,
    lanes: Lanes<Queued>,
    lane_ended: watch::Sender<()>,
    sender: Sender,
    quotas: Quotas,
    postponed: Postponed,
    pub offers: Offers,
}

struct Queued {
    item: OutboxItem,
    carrier: Option<Box<dyn Carrier>>,
    stored: Committed,
    receipt: oneshot::Sender<Outcome>,
}

impl Outbox {
    pub fn new(parts: OutboxParts) -> Self {
        Self {
            sender: Sender::new(parts.clone()),
            parts,
            lanes: Lanes::default(),
            lane_ended: watch::Sender::default(),
            quotas: Quotas::default(),
            postponed: Postponed::default(),
            offers: Offers::default(),
        }
    }

    /// A row that was marked may have gone out before the crash, so it is closed rather than sent.
    pub fn resume(self: &Arc<Self>, items: Vec<OutboxItem>, recent: &[Message]) {
        self.quotas.resume(&items, recent);
        let mut heard: Vec<_> = recent.iter().filter(|message| message.is_from_person()).collect();
        heard.sort_by_key(|message| message.seq);
        heard.into_iter().for_each(|message| self.postponed.hear(message));
        let claim = &self.parts.claim;
        let stored = std::future::ready(Ok(())).boxed().shared();
        for item in items {
            if item.marked {
                claim.spawn(&item.chat, claim.commit(self.closing_writes(&item, &Outcome::SendUnconfirmed.into())));
            } else if item.postponed.is_some() {
                self.park(item);
            } else if item.relayed.is_some() {
                let lost = Outcome::SendFailed { cause: Cause::Restarted };
                claim.spawn(&item.chat, claim.commit(self.closing_writes(&item, &lost.into())));
            } else {
                drop(self.queue(item, None, stored.clone()));
            }
        }
    }

    pub fn capabilities(&self) -> Arc<Capabilities> {
        self.parts.link.capabilities()
    }

    /// The platform, while it can take a message.
    pub fn platform(&self) -> Option<Arc<dyn Platform>> {
        self.parts.link.ready()
    }

    /// How many more replies a message allows, if the platform limits them.
    pub fn replies_left(&self, chat: &ChatId, to: &InReplyTo) -> Option<usize> {
        let quota = self.capabilities().reply_quota_in(&chat.key)?;
        Some(self.quotas.left(&chat.key, to, quota, self.services().clock.now()))
    }

    /// Someone has written, so what was postponed in the chat can go out as a reply to that.
    pub fn hear(self: &Arc<Self>, message: &Message) {
        if self.capabilities().reply_quota_in(&message.chat.key).is_some() {
            self.postponed.hear(message);
            self.release(&message.chat, KEPT_FOR_ANSWER);
        }
    }

    /// Queues postponed messages as replies to the chat's latest, while that allows more than `kept`.
    fn release(self: &Arc<Self>, chat: &ChatId, kept: usize) {
        let Some(to) = self.postponed.latest(&chat.key) else { return };
        let may_go = || {
            self.replies_left(chat, &to) > Some(kept)
                && self.quotas.take(&chat.key, &to, &self.capabilities(), self.services().clock.now())
        };
        while let Some(row) = self.postponed.take_if(&chat.key, may_go) {
            let stored = std::future::ready(Ok(())).boxed().shared();
            drop(self.queue(OutboxItem { in_reply_to: Some(to.clone()), ..row }, None, stored));
        }
    }

    fn park(&self, row: OutboxItem) {
        if let Some(oldest) = self.postponed.park(row) {
            let claim = &self.parts.claim;
            claim.spawn(&oldest.chat, claim.commit(self.closing_writes(&oldest, &Outcome::Expired.into())));
        }
    }

    /// The chat's latest message may still allow a reply, unless the platform has just refused one to it.
    fn postpone(self: &Arc<Self>, item: &OutboxItem, receipt: oneshot::Sender<Outcome>) {
        let chat = &item.chat;
        let (row, writes) = closing::postpone(item, self.services());
        let committed = self.parts.claim.commit(writes);
        self.sender.posts.note_closed(chat, item.id);
        self.park(row);
        if self.postponed.latest(&chat.key) != item.in_reply_to {
            self.release(chat, 0);
        }
        self.parts.claim.spawn(chat, async { committed.await.map(|()| drop(receipt.send(Outcome::Postponed))) });
    }

    pub fn is_full(&self, chat: &ChatId) -> bool {
        self.lanes.backlog(chat) >= Some(MOST_QUEUED)
    }

    /// Keeps what a run queues from now on from going out until it has had the last word.
    pub fn hold<'a>(&'a self, chat: &'a ChatId, run: Seq) -> Hold<'a> {
        self.sender.holds.hold(chat, run)
    }

    /// The messages of the chat's runs that appeared after the line at `line` came, or have yet to, oldest first.
    pub async fn posts_after(&self, chat: &ChatId, line: Seq) -> Result<Vec<Post>, StoreError> {
        self.sender.posts.after(&*self.services().store, chat, line).await
    }

    /// Drops what the chat's runs so far have yet to send, and gives what it answers this outcome.
    pub fn withdraw(&self, chat: &ChatId, outcome: Outcome) {
        self.withdraw_for(chat, outcome, None);
    }

    /// Like [`withdraw`](Self::withdraw). If the cause is only a `line`, an answer that has begun may go on.
    pub fn withdraw_for(&self, chat: &ChatId, outcome: Outcome, line: Option<OverheardLine>) {
        if self.lanes.backlog(chat).is_some() {
            self.sender.withdrawals.withdraw(chat, self.services().next_seq(), outcome, line);
        }
    }

    /// Drops the waiting replies and reminders that came from erased words.
    pub fn withdraw_derived(&self, erased: &Erased) {
        if self.lanes.backlog(&erased.chat).is_some() {
            self.sender.withdrawals.withdraw_derived(self.services().next_seq(), erased);
        }
    }

    /// Waits until the chat's lane is empty and its messages are logged, or nothing can be sent any more.
    pub async fn flush(&self, chat: &ChatId) {
        let mut lane_ended = self.lane_ended.subscribe();
        tokio::select! {
            _ = lane_ended.wait_for(|()| self.lanes.backlog(chat).is_none()) => {}
            () = self.parts.link.until_down() => {}
            () = self.parts.claim.ended.cancelled() => {}
        }
        // Commits apply in order, so this one ends after the lane's last. That one reports its own failure.
        drop(self.parts.claim.commit(Vec::new()).await);
    }

    /// Commits `writes` together with the outbox rows of `items`, and sends those once that has succeeded. Each item
    /// has one receipt, however many messages its platform needs for it.
    pub fn commit_and_send(
        self: &Arc<Self>,
        mut writes: Vec<Write>,
        items: Vec<OutboxItem>,
    ) -> (Committed, Vec<Receipt>) {
        let mut rows: Vec<Vec<_>> = items.into_iter().map(|item| self.rows_of(item)).collect();
        // A message that has nothing to wait for is marked in this commit, which saves it one of its own.
        if let Some(first) = rows.iter_mut().flatten().next() {
            first.marked = self.lanes.backlog(&first.chat).is_none() && self.sender.take_turn_now(first);
        }
        writes.extend(rows.iter().flatten().cloned().map(Write::Enqueue));
        let committed = self.parts.claim.commit(writes).shared();
        let queue_all =
            |rows: Vec<_>| worst(rows.into_iter().map(|row| self.queue(row, None, committed.clone())).collect());
        let receipts = rows.into_iter().map(queue_all).collect();
        (committed, receipts)
    }

    /// Queues a downstream bot's message as it is. If that answers a message, no run will.
    pub fn relay(self: &Arc<Self>, relayed: Relayed) -> Result<Receipt, StoreError> {
        let Relayed { chat, line, words, cause, is_answer, carrier } = relayed;
        let backlog = self.lanes.backlog(&chat);
        if backlog >= Some(MOST_RELAYED) {
            return Err(StoreError::Unavailable("this chat's outbox is full".into()));
        }
        let bot = line.bot.clone();
        let mut item = OutboxItem {
            id: self.services().next_seq(),
            answers: cause.filter(|_| is_answer),
            continues: true,
            sources: Sources::messages(cause),
            relayed: Some(Box::new(line)),
            ..super::item(&chat, Outgoing::text(words))
        };
        item.marked = backlog.is_none() && self.sender.take_turn_now(&item);
        let mut writes = vec![Write::Enqueue(item.clone())];
        if let Some(seq) = item.answers.filter(|_| self.parts.mutes.silence(&chat).is_none()) {
            self.offers.note_answer(seq, &bot);
            writes.push(Write::SetOutcome {
                chat,
                messages: vec![seq],
                outcome: Outcome::AnsweredBy { bot },
                run: None,
            });
        }
        Ok(self.queue(item, Some(carrier), self.parts.claim.commit(writes).shared()))
    }

    /// The rows that `item` takes on this platform.
    fn rows_of(&self, mut item: OutboxItem) -> Vec<OutboxItem> {
        let services = self.services();
        let capabilities = self.capabilities();
        // A blocked word must not get through by lying across a cut.
        let messages = match services.settings().limits.blocks(item.message.texts()) {
            true => vec![std::mem::take(&mut item.message)],
            false => compose::fit(std::mem::take(&mut item.message), &capabilities, services.settings().bot.language),
        };
        let has_quota = |to: &InReplyTo| self.quotas.take(&item.chat.key, to, &capabilities, services.clock.now());
        let row = |(place, message): (usize, Outgoing)| {
            let in_reply_to = item.in_reply_to.clone().filter(has_quota);
            let figures = compose::figures_in(&message, &item.figures);
            let row = OutboxItem { id: services.next_seq(), message, figures, in_reply_to, ..item.clone() };
            if place == 0 {
                row
            } else {
                OutboxItem { typing_ms: 0, continues: true, timer: None, quotes_if_late: None, ..row }
            }
        };
        messages.into_iter().enumerate().map(row).collect()
    }

    fn queue(self: &Arc<Self>, item: OutboxItem, carrier: Option<Box<dyn Carrier>>, stored: Committed) -> Receipt {
        let chat = item.chat.clone();
        let (receipt, settled) = oneshot::channel();
        self.sender.posts.note_queued(&item);
        if self.lanes.push(&chat, Queued { item, carrier, stored, receipt }) {
            self.parts.claim.spawn(&chat, self.clone().send_lane(chat.clone()));
        }
        let down = self.parts.link.until_down();
        Box::pin(async move {
            tokio::select! {
                biased;
                outcome = settled => outcome.unwrap_or(Outcome::Sending),
                () = down => Outcome::Sending,
            }
        })
    }

    async fn send_lane(self: Arc<Self>, chat: ChatId) -> Result<(), StoreError> {
        while let Some(Queued { mut item, carrier, stored, receipt }) =
            self.lanes.take(&chat, |_| 1).and_then(|mut one| one.pop())
        {
            if stored.await.is_err() {
                self.sender.posts.note_closed(&chat, item.id);
                continue;
            }
            let Some(fate) = self.sender.deliver(&mut item, carrier.as_deref()).await else { return Ok(()) };
            self.close(&item, fate, receipt);
        }
        self.sender.withdrawals.forget(&chat);
        self.lane_ended.send_replace(());
        Ok(())
    }

    /// The next message need not wait for this row to close, but whoever waits for the receipt may read the log.
    fn close(self: &Arc<Self>, item: &OutboxItem, fate: Fate, receipt: oneshot::Sender<Outcome>) {
        if fate.outcome == Outcome::Postponed {
            return self.postpone(item, receipt);
        }
        if fate.outcome == Outcome::Blocked {
            tracing::warn!(chat = %item.chat, "a message was not sent, as it holds one of limits.blocked_words");
        }
        // Messages that take a refused one's place are logged in its place, and their fate is its fate.
        let substitutes = self.substitutes(item, &fate.outcome);
        let writes = match substitutes.is_empty() {
            true => self.closing_writes(item, &fate),
            false => vec![Write::Dequeue { chat: item.chat.clone(), id: item.id }],
        };
        let (closed, substitutes) = self.commit_and_send(writes, substitutes);
        let outbox = self.clone();
        let chat = item.chat.clone();
        let id = item.id;
        self.parts.claim.spawn(&item.chat, async move {
            let closed = closed.await;
            outbox.sender.posts.note_closed(&chat, id);
            closed?;
            if fate.outcome == Outcome::Waiting {
                outbox.parts.alarms.wake(&chat);
            }
            let outcome = if substitutes.is_empty() { fate.outcome } else { worst(substitutes).await };
            drop(receipt.send(outcome));
            Ok(())
        });
    }

    /// What the platform would rather have than a message that it refused. A refusal means that nothing was delivered.
    fn substitutes(&self, item: &OutboxItem, outcome: &Outcome) -> Vec<OutboxItem> {
        if !matches!(outcome, Outcome::SendFailed { .. }) || item.postponed.is_some() {
            return Vec::new();
        }
        let language = self.services().settings().bot.language;
        let forwards = self.capabilities().merged_forwards.clone();
        let unmerged = forwards.into_iter().flat_map(|forwards| forwards.unmerge(&item.message, language));
        let substitute = |(place, message): (usize, Outgoing)| OutboxItem {
            message,
            typing_ms: 0,
            continues: item.continues || place > 0,
            marked: false,
            timer: None,
            ..item.clone()
        };
        unmerged.chain(voice::as_text(&item.message)).enumerate().map(substitute).collect()
    }

    fn closing_writes(&self, item: &OutboxItem, fate: &Fate) -> Vec<Write> {
        closing::writes(item, fate, self.services(), &self.parts.alarms)
    }

    fn services(&self) -> &Services {
        &self.parts.claim.services
    }
}

/// One receipt for several: the first that is not `Sent`, if one is not.
fn worst(mut receipts: Vec<Receipt>) -> Receipt {
    if receipts.len() == 1 {
        return receipts.remove(0);
    }
    let first_failure = |all: Vec<Outcome>| all.into_iter().find(|outcome| *outcome != Outcome::Sent);
    join_all(receipts).map(move |all| first_failure(all).unwrap_or(Outcome::Sent)).boxed()
}
