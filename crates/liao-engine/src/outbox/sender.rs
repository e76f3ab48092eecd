//! Takes one message at a time to the platform: typed, in its turn, and marked before it goes on the wire.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use liao_core::{
    host::Figures,
    ids::{MessageId, Seq},
    message::{DrawnFigure, Outgoing},
    outcome::Outcome,
    platform::{Carrier, Delivery, InReplyTo, Platform, PlatformError},
    store::{OutboxItem, Write},
};
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    closing::Fate,
    holds::Holds,
    lateness,
    pacing::{Pacing, Turn},
    postponed,
    posts::Posts,
    quotas,
    voice::{self, Voice},
    withdrawals::Withdrawals,
};
use crate::{
    account::{Alarms, Claim, Link, Mutes},
    follow_ups::GroupTalk,
    limits::LoopGuard,
    services::Services,
};

const RETRY: Duration = Duration::from_secs(1);

/// What a platform made of a message.
type Sent = Result<Option<MessageId>, PlatformError>;

#[derive(Clone)]
pub struct OutboxParts {
    pub claim: Arc<Claim>,
    pub link: Arc<Link>,
    pub mutes: Arc<Mutes>,
    pub alarms: Arc<Alarms>,
    pub loop_guard: Arc<LoopGuard>,
    pub group_talk: Arc<GroupTalk>,
    pub voice: Arc<dyn Voice>,
    pub figures: Arc<dyn Figures>,
}

pub struct Sender {
    parts: OutboxParts,
    pacing: Pacing,
    pub withdrawals: Withdrawals,
    pub holds: Holds,
    pub posts: Posts,
}

impl Sender {
    pub fn new(parts: OutboxParts) -> Self {
        let posts = Posts::new(parts.claim.services.clock.now());
        Self { parts, pacing: Pacing::default(), withdrawals: Withdrawals::default(), holds: Holds::default(), posts }
    }

    /// Takes a turn for a message, if it has nothing to wait for.
    pub fn take_turn_now(&self, item: &OutboxItem) -> bool {
        item.typing_ms == 0
            && item.figures.is_empty()
            && !item.shadow
            && item.aloud.is_none()
            && !self.holds.is_held(item)
            && self.parts.link.ready().is_some()
            && self.objection(item).is_none()
            && self.pacing.take_now(&item.chat.key, self.sends_per_minute())
    }

    /// Nothing if the engine is closing and the message must stay for the next start.
    pub async fn deliver(&self, item: &mut OutboxItem, carrier: Option<&dyn Carrier>) -> Option<Fate> {
        let closing = &self.services().closing;
        if let Some(line) = item.postponed {
            match Box::pin(closing.run_until_cancelled(self.postponed_message(item, line))).await? {
                Some(message) => item.message = message,
                None => return Some(Outcome::TakenBack.into()),
            }
        }
        if item.aloud.is_some() {
            Box::pin(closing.run_until_cancelled(self.read_aloud(item))).await;
        }
        let mut figures = Vec::new();
        if !item.marked && self.objection(item).is_none() {
            let typing = sleep(Duration::from_millis(item.typing_ms));
            if !item.figures.is_empty() && !item.shadow {
                figures = closing.run_until_cancelled(self.parts.figures.draw(&item.figures)).await.unwrap_or_default();
            }
            closing.run_until_cancelled(typing).await;
        }
        if item.shadow {
            return Some(self.last_objection(item).await.unwrap_or(Outcome::ShadowRemark).into());
        }
        loop {
            let platform = match self.parts.link.ready() {
                Some(platform) => platform,
                None if item.marked => {
                    self.mark(item, false).await;
                    continue;
                }
                None => closing.run_until_cancelled(self.parts.link.until_ready()).await?,
            };
            if !item.marked {
                let has_turn = closing.run_until_cancelled(self.wait_for_turn(item)).await.is_some();
                // While the engine closes, what need not wait still goes out.
                if !has_turn && !self.pacing.take_now(&item.chat.key, self.sends_per_minute()) {
                    return None;
                }
                if let Some(outcome) = self.last_objection(item).await {
                    return Some(outcome.into());
                }
                self.mark(item, true).await;
            }
            if let Some(question) = item.quotes_if_late.take() {
                Box::pin(self.quote_if_late(item, question)).await;
            }
            let now = self.services().clock.now();
            let sent = match carrier.zip(item.relayed.as_deref_mut()) {
                Some((carrier, line)) => carrier.send(&mut line.segments).await,
                None => self.send(&*platform, item, &figures, now).await,
            };
            match self.fate_of(item, sent, now) {
                Ok(fate) => return Some(fate),
                Err(pause) => {
                    self.mark(item, false).await;
                    closing.run_until_cancelled(sleep(pause)).await?;
                }
            }
        }
    }

    /// Puts one of liao's own messages on the wire.
    async fn send(&self, platform: &dyn Platform, item: &OutboxItem, figures: &[DrawnFigure], now: Timestamp) -> Sent {
        if item.run.is_some() {
            self.parts.loop_guard.note_answer(&item.chat.key, now);
        }
        if !item.housekeeping {
            // An answer to it can come before the platform has confirmed it.
            self.parts.group_talk.add_own(&item.chat, &item.message, now);
        }
        self.withdrawals.note_sending(item);
        self.posts.note_sending(item, now);
        let quota = self.parts.link.capabilities().reply_quota_in(&item.chat.key);
        let in_time = |to: &&InReplyTo| quota.is_none_or(|quota| quotas::is_open(to, quota, now));
        let in_reply_to = item.in_reply_to.as_ref().filter(in_time).map(|to| &to.id);
        let is_markdown = item.run.is_some() && !item.housekeeping;
        let delivery = Delivery {
            chat: &item.chat.key,
            message: &item.message,
            is_markdown,
            figures,
            outbox_id: item.id,
            in_reply_to,
        };
        match platform.send(delivery).await {
            // Nothing was delivered, and words are refused less readily than pictures.
            Err(PlatformError::Refused(_)) if !figures.is_empty() => {
                platform.send(Delivery { figures: &[], ..delivery }).await
            }
            sent => sent,
        }
    }

    /// What became of a message that went on the wire at `now`, or how long to wait before trying again.
    fn fate_of(&self, item: &OutboxItem, sent: Sent, now: Timestamp) -> Result<Fate, Duration> {
        let fate = match sent {
            Ok(id) => Fate { outcome: Outcome::Sent, id, at: None },
            Err(PlatformError::NotConnected) => return Err(RETRY),
            Err(PlatformError::RetryAfter(pause)) => return Err(pause.max(RETRY)),
            Err(PlatformError::OnlyReplies) if postponed::can_wait(&item.message) => {
                return Ok(Outcome::Postponed.into());
            }
            Err(error) => {
                tracing::warn!(chat = %item.chat, "a message was not sent: {error}");
                match error {
                    PlatformError::Unconfirmed(_) => Outcome::SendUnconfirmed.into(),
                    refusal => Outcome::SendFailed { cause: (&refusal).into() }.into(),
                }
            }
        };
        let got_through = fate.outcome == Outcome::Sent;
        // A downstream bot's message may be at fault itself, which says nothing of the account.
        if (got_through || item.relayed.is_none())
            && let Some(can_send) = self.pacing.note_send(got_through)
        {
            self.services().statuses.update(&item.chat.account, |status| status.can_send = Some(can_send));
        }
        Ok(Fate { at: Some(now), ..fate })
    }

    /// Nothing if its line has been erased meanwhile.
    async fn postponed_message(&self, item: &OutboxItem, line: Seq) -> Option<Outgoing> {
        loop {
            // An empty commit ends after the one that logs the line.
            let logged = self.parts.claim.commit(Vec::new()).await;
            match logged.and(self.services().store.message_at(&item.chat, line).await) {
                Ok(line) => return postponed::message_of(line?, item),
                Err(error) => tracing::error!(chat = %item.chat, "cannot read a postponed message: {error}"),
            }
            sleep(RETRY).await;
        }
    }

    async fn read_aloud(&self, item: &mut OutboxItem) {
        let Some(payer) = item.aloud.take().filter(|_| !item.shadow && self.objection(item).is_none()) else { return };
        let capabilities = self.parts.link.capabilities();
        if let Some(spoken) = voice::read_aloud(&*self.parts.voice, *payer, &item.message, &capabilities).await {
            item.message = spoken;
            item.typing_ms = 0;
            item.quotes_if_late = None;
        }
    }

    async fn quote_if_late(&self, item: &mut OutboxItem, question: Seq) {
        if !self.parts.link.capabilities().quotes {
            return;
        }
        match lateness::id_to_quote(self.services(), &item.chat, question).await {
            Ok(id) => item.message.reply_to = id,
            Err(error) => tracing::warn!(chat = %item.chat, "an answer goes without its quote: {error}"),
        }
    }

    /// Waits until the account's pace lets the message go, or there is a reason not to send it.
    async fn wait_for_turn(&self, item: &OutboxItem) {
        while self.objection(item).is_none() {
            match self.pacing.take_next(&item.chat.key, self.sends_per_minute()) {
                Turn::At(turn) if turn <= Instant::now() => return,
                Turn::At(turn) => return sleep_until(turn).await,
                Turn::AskAgain(then) => sleep_until(then).await,
            }
        }
    }

    /// Nothing goes on the wire unmarked, so this goes on until the store takes it or the claim ends.
    async fn mark(&self, item: &mut OutboxItem, marked: bool) {
        let mark = Write::Mark { chat: item.chat.clone(), id: item.id, marked };
        while let Err(error) = self.parts.claim.commit(vec![mark.clone()]).await {
            tracing::error!(chat = %item.chat, "cannot mark a message of the outbox: {error}");
            sleep(RETRY).await;
        }
        item.marked = marked;
    }

    /// The objection at the last moment, when a run that holds the message has had its say.
    async fn last_objection(&self, item: &OutboxItem) -> Option<Outcome> {
        if self.holds.is_held(item) && self.objection(item).is_none() {
            self.holds.ask(item).await;
        }
        self.objection(item)
    }

    /// Why the message must not be sent, if there is a reason.
    fn objection(&self, item: &OutboxItem) -> Option<Outcome> {
        let services = self.services();
        let limits = &services.settings().limits;
        let is_relayed = item.relayed.is_some();
        let grows_stale = (item.run.is_some() || is_relayed) && item.postponed.is_none();
        if self.parts.mutes.is_muted(&item.chat) {
            Some(Outcome::Muted)
        } else if is_relayed && let Some(quiet) = self.parts.mutes.silence(&item.chat) {
            Some(quiet)
        } else if let Some(outcome) = self.withdrawals.outcome_of(item) {
            Some(outcome)
        } else if self.holds.is_withdrawn(item) {
            Some(Outcome::Reconsidered)
        } else if grows_stale && limits.is_too_old(services.clock.since(item.id.issued_at())) {
            Some(Outcome::Expired)
        } else {
            limits.blocks(item.message.texts()).then_some(Outcome::Blocked)
        }
    }

    /// The stricter of the operator's pace and the platform's; 0 if neither has one.
    fn sends_per_minute(&self) -> u32 {
        let limits = &self.services().settings().limits;
        let applies = limits.enable && limits.sends_per_minute > 0 && !self.parts.claim.account.is_local();
        applies
            .then_some(limits.sends_per_minute)
            .into_iter()
            .chain(self.parts.link.capabilities().sends_per_minute)
            .min()
            .unwrap_or(0)
    }

    fn services(&self) -> &Services {
        &self.parts.claim.services
    }
}
