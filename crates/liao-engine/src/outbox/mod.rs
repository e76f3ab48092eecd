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
    Sources, StoreError, Write,
};
use parking_lot::Mutex;
use tokio::{
    sync::{oneshot, watch},
    time::{Instant, sleep_until},
};

use self::pacing::{Pacing, Turn};
use crate::{
    account::Account,
    alarms::Alarm,
    errands::Errand,
    lanes::Lanes,
    runtime::Runtime,
    throttle::{Limit, limited_person},
};

/// With this many messages waiting, a chat starts no run and takes no more from plugins.
const MOST_QUEUED: usize = 100;
const RETRY: Duration = Duration::from_secs(1);
/// How many messages a merged forward that was refused may become.
const MOST_UNMERGED: usize = 5;
/// A timer whose message did not go out fires again after half of its lateness, within these bounds.
const SOONEST_REFIRING: Duration = Duration::from_secs(10);
const LATEST_REFIRING: Duration = Duration::from_secs(1800);
/// By then the bot has most likely been removed from the chat.
const REFIRING_ENDS: Duration = Duration::from_secs(3 * 24 * 3600);

pub type Committed = Shared<BoxFuture<'static, Result<(), StoreError>>>;

#[derive(Default)]
pub struct Outbox {
    lanes: Lanes<Queued>,
    lane_ended: watch::Sender<()>,
    pacing: Pacing,
    /// What runs that began before this position have yet to send is dropped, and what it answers gets this outcome.
    withdrawn: Mutex<HashMap<ChatId, (Seq, Outcome)>>,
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

    pub fn withdraw(&self, chat: ChatId, before: Seq, outcome: Outcome) {
        if self.lanes.backlog(chat).is_some() {
            self.withdrawn.lock().insert(chat, (before, outcome));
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
            sources: Sources::default(),
            marked: false,
            housekeeping: false,
            timer: None,
        }
    }

    /// One of liao's own short lines, which the model need not see.
    pub fn notice_item(&self, chat: ChatId, message: Outgoing) -> OutboxItem {
        OutboxItem { housekeeping: true, ..self.plain_item(chat, message) }
    }

    pub async fn reply(&self, to: &Message, messages: Vec<Outgoing>) -> Result<(), StoreError> {
        let (chat, settings) = (to.chat, self.settings());
        let mut delay = Some(Duration::ZERO);
        let person = limited_person(to, &settings).filter(|_| !messages.is_empty());
        if let Some((account, person)) = self.account(chat.account).zip(person) {
            delay = account.throttle.count_reply(person, &settings.limits);
            if delay != Some(Duration::ZERO) && account.throttle.is_news(chat.key, Limit::Person(person)) {
                let notice = Outgoing::text(Limit::Person(person).notice(settings.bot.language));
                let item = self.notice_item(chat, notice.replying_to(to.id_to_quote()));
                account.commit_and_send(Vec::new(), vec![item]).0.await?;
            }
        }
        let Some(delay) = delay else { return Ok(()) };
        for message in messages {
            if delay.is_zero() {
                drop(self.send_from(chat, message, Sources::messages([to.seq])).await?);
            } else {
                // It waits outside the outbox, where it would hold up the answers to others.
                self.leave_errand_for(chat, &Errand::Send(message), self.clock.after(delay)).await?;
            }
        }
        Ok(())
    }

    pub async fn send(&self, chat: ChatId, message: Outgoing) -> Result<Receipt, StoreError> {
        self.send_from(chat, message, Sources::default()).await
    }

    async fn send_from(&self, chat: ChatId, message: Outgoing, sources: Sources) -> Result<Receipt, StoreError> {
        let Some(account) = self.account(chat.account) else {
            self.leave_errand(chat, &Errand::Send(message)).await?;
            return Ok(Box::pin(std::future::ready(Outcome::Sending)));
        };
        if account.outbox.is_full(chat) {
            return Err(StoreError::Unavailable("this chat's outbox is full".into()));
        }
        let item = OutboxItem { sources, ..self.plain_item(chat, message) };
        let (committed, mut receipts) = account.commit_and_send(Vec::new(), vec![item]);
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
        let mut lane_ended = self.outbox.lane_ended.subscribe();
        tokio::select! {
            _ = lane_ended.wait_for(|()| self.outbox.lanes.backlog(chat).is_none()) => {}
            () = self.link.until_down() => {}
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
                && self.link.ready().is_some()
                && self.objection(first).is_none()
                && self.outbox.pacing.take_now(first.chat.key, self.sends_per_minute());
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
        let down = self.link.until_down();
        Box::pin(async move {
            tokio::select! {
                biased;
                outcome = settled => outcome.unwrap_or(Outcome::Sending),
                () = down => Outcome::Sending,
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
            let account = self.clone();
            self.spawn(chat, async move {
                closed.await?;
                if outcome == Outcome::Waiting {
                    account.wake(chat);
                }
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
            let platform = match self.link.ready() {
                Some(platform) => platform,
                None if item.marked => {
                    self.mark(item, false).await;
                    continue;
                }
                None => closing.run_until_cancelled(self.link.until_ready()).await?,
            };
            if !item.marked {
                closing.run_until_cancelled(self.wait_for_turn(item)).await.or_else(|| self.may_go_at_once(item))?;
                if let Some(outcome) = self.objection(item) {
                    return Some((None, outcome));
                }
                self.mark(item, true).await;
            }
            if item.run.is_some() {
                self.loop_guard.note_answer(item.chat.key, self.runtime.clock.now());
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

    /// Waits until the account's pace lets the message go, or there is a reason not to send it.
    async fn wait_for_turn(&self, item: &OutboxItem) {
        while self.objection(item).is_none() {
            match self.outbox.pacing.take_next(item.chat.key, self.sends_per_minute()) {
                Turn::At(turn) if turn <= Instant::now() => return,
                Turn::At(turn) => return sleep_until(turn).await,
                Turn::AskAgain(then) => sleep_until(then).await,
            }
        }
    }

    /// While the engine closes, what need not wait still goes out.
    fn may_go_at_once(&self, item: &OutboxItem) -> Option<()> {
        self.outbox.pacing.take_now(item.chat.key, self.sends_per_minute()).then_some(())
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
        let withdrawn = self.outbox.withdrawn.lock().get(&item.chat).cloned();
        if self.is_muted(item.chat) {
            Some(Outcome::Muted)
        } else if let Some((_, outcome)) = withdrawn.filter(|(before, _)| item.run.is_some_and(|run| run < *before)) {
            Some(outcome)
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
            housekeeping: item.housekeeping,
            sources: item.sources.clone(),
            ..self.runtime.plain_item(item.chat, Outgoing::text(text))
        };
        pieces.into_iter().enumerate().map(plain).collect()
    }

    /// Moves a row from the outbox to the log.
    fn closing_writes(&self, item: &OutboxItem, id: Option<MessageId>, outcome: &Outcome) -> Vec<Write> {
        let (chat, runtime) = (item.chat, &self.runtime);
        let mut writes = vec![Write::Dequeue { chat, id: item.id }];
        if let Some(timer) = item.timer.as_deref()
            && matches!(outcome, Outcome::SendFailed { .. } | Outcome::Muted)
            && runtime.clock.since(timer.due) < REFIRING_ENDS
        {
            let pause = (runtime.clock.since(timer.due) / 2).clamp(SOONEST_REFIRING, LATEST_REFIRING);
            self.alarms.set(chat, Alarm::Timers, runtime.clock.after(pause));
            writes.push(Write::SetTimer(timer.clone()));
            return writes;
        }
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
                earlier: Vec::new(),
                run: item.run,
                sources: item.sources.clone(),
            };
            let seq = message.seq;
            writes.push(Write::Log { message: Arc::new(message), chat_title: None });
            // What a run says is in its transcript already.
            if item.run.is_none() && !item.housekeeping && matches!(outcome, Outcome::Sent | Outcome::SendUnconfirmed) {
                writes.push(Write::KeepUnread { chat, seq });
            }
        }
        let answered = |seq| Write::SetOutcome { chat, messages: vec![seq], outcome: outcome.clone(), run: None };
        // An answer with a hole in it must not count as simply sent.
        let leaves_hole = went_astray || *outcome == Outcome::Waiting;
        writes.extend(item.answers.filter(|_| leaves_hole || !item.continues).map(answered));
        writes
    }
}
