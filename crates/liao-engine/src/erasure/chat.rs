//! Carries out an erasure in a chat that this node serves.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
    time::Duration,
};

use liao_core::{
    erasure::{Erased, ErasureCause, expiry},
    ids::{ChatId, Seq},
    message::{Message, speaker_line},
    model::{Entry, Part},
    outcome::{Attention, Outcome},
    store::{Erasure, MessageQuery, StoreError, StoredChat, Write},
};

use super::{
    erasers::{self, Unfinished},
    retention::BETWEEN_ROUNDS,
    stored::StoredData,
    view::Scrub,
};
use crate::{
    account::{Alarms, Claim, Exposure},
    limits::MOST_DUE,
    outbox::{Outbox, OverheardLine},
    services::Services,
};

/// How long a message that is on the wire, or being typed, is waited for.
const OUTBOX_PATIENCE: Duration = Duration::from_secs(30);
/// How far back the messages are looked for that shared an answer.
const RECENT_LINES: usize = 500;

pub struct ErasureParts {
    pub claim: Arc<Claim>,
    pub outbox: Arc<Outbox>,
    pub alarms: Arc<Alarms>,
    pub stored: StoredData,
}

pub struct ChatErasure<'a> {
    pub parts: &'a ErasureParts,
    pub chat: &'a ChatId,
    pub exposure: &'a Exposure,
}

impl ChatErasure<'_> {
    /// Interrupts the run in flight if it may have read the words. It does not wait for the chat.
    pub async fn interrupt(&self, cause: ErasureCause) -> Result<(), StoreError> {
        let store = &self.services().store;
        let newest = self.exposure.newest();
        let is_taken_back = matches!(cause, ErasureCause::TakenBack(_));
        let message = match cause {
            ErasureCause::Person(person) => {
                let query = MessageQuery::latest(self.chat, 1);
                store
                    .messages(MessageQuery { speaker: Some(person), before: Some(Seq(newest.0 + 1)), ..query })
                    .await?
                    .pop()
            }
            ErasureCause::TakenBack(id) => store.message(self.chat, &id).await?,
            ErasureCause::Expired(_) => None,
        };
        if let Some(message) = message.filter(|message| message.seq <= newest && !message.segments.is_empty()) {
            self.exposure.interrupt();
            // The chat may be held by another erasure, which is letting an answer finish.
            if !matches!(message.outcome, Outcome::Consumed { .. }) {
                let line = OverheardLine::of(&message).filter(|_| is_taken_back);
                self.parts.outbox.withdraw_for(self.chat, Outcome::Waiting, line);
            }
        }
        Ok(())
    }

    /// Erases, while the caller holds the chat. The log goes last, since the links start from it, so that an erasure
    /// which was cut short can be repeated.
    pub async fn carry_out(&self, erased: Erased, stored: &mut StoredChat) -> Result<Option<Unfinished>, StoreError> {
        let services = self.services();
        let mut erased = services.store.trace(erased).await?;
        self.parts.outbox.withdraw_derived(&erased);
        let newest = self.exposure.newest().max(stored.state.cursor);
        let mut due = BTreeSet::new();
        if erased.first_hand.first().is_some_and(|&first| first <= newest) {
            let line = self.overheard_line(&erased).await?;
            if line.is_some() {
                // It has only its sending left, and the outbox makes its question due again if that is cut off.
                stored.state.open_run.take_if(|run| run.concluded && run.answered.is_some());
            }
            self.withdraw_sends(line).await;
            // What was on the wire is in the log now.
            erased = services.store.trace(erased).await?;
            due = self.ask_again(&erased, stored).await?;
        }
        let rewritten = self.rewritten_lines(&erased, &stored.view).await?;
        let view = Scrub { erased: &erased, rewritten, due }.apply(&stored.view);
        self.replace_view(stored, view).await?;
        let unfinished = erasers::call_all(&services.registry, &erased).await;
        self.parts.stored.erase(Erasure::Traced(Box::new(erased))).await?;
        Ok(unfinished)
    }

    /// Keeps a request from holding what no round of retention has reached yet, as after a start.
    pub async fn catch_up_on_retention(&self, stored: &mut StoredChat) -> Result<(), StoreError> {
        let services = self.services();
        let Some(moment) = expiry(services.settings().limits.retention_days, services.clock.now()) else {
            return Ok(());
        };
        // Overheard lines before the cursor are not shown.
        stored.state.cursor = stored.state.cursor.max(Seq::at(moment));
        let expired = |moment| Erased::new(self.chat.clone(), ErasureCause::Expired(moment), Seq::at(moment));
        // Erasing at every step would cost the provider's cache each time.
        let overdue = expired(moment.checked_sub(BETWEEN_ROUNDS).unwrap_or(moment));
        if Scrub::of(&overdue).touches(&stored.view) {
            // Whatever an eraser fails to do now, the next round asks of it again.
            Box::pin(self.carry_out(expired(moment), stored)).await?;
        }
        Ok(())
    }

    /// The line that is taken back, if nobody has put it to the bot.
    async fn overheard_line(&self, erased: &Erased) -> Result<Option<OverheardLine>, StoreError> {
        match &erased.cause {
            ErasureCause::TakenBack(id) if erased.first_hand.len() == 1 => {
                Ok(self.services().store.message(self.chat, id).await?.as_ref().and_then(OverheardLine::of))
            }
            _ => Ok(None),
        }
    }

    async fn withdraw_sends(&self, line: Option<OverheardLine>) {
        let outbox = &self.parts.outbox;
        let flushed = || tokio::time::timeout(OUTBOX_PATIENCE, outbox.flush(self.chat));
        if line.is_some() {
            outbox.withdraw_for(self.chat, Outcome::Waiting, line);
            if flushed().await.is_ok() {
                return;
            }
        }
        outbox.withdraw(self.chat, Outcome::Waiting);
        if flushed().await.is_err() {
            tracing::warn!(chat = %self.chat, "an erasure goes on without waiting for the outbox");
        }
    }

    /// Makes the others' messages due again whose answer was cut off, and returns all that are due.
    async fn ask_again(&self, erased: &Erased, stored: &mut StoredChat) -> Result<BTreeSet<Seq>, StoreError> {
        let chat = self.chat;
        let store = &self.services().store;
        let unread = store.unread(chat, stored.state.cursor, MOST_DUE, 0).await?;
        let is_due = |message: &&Message| message.outcome.attention() == Attention::Due;
        let mut due: BTreeSet<_> = unread.iter().filter(is_due).map(|message| message.seq).collect();
        let mut cut_off = stored.state.open_run.take().map(|run| run.triggers).unwrap_or_default();
        for message in store.messages(MessageQuery::latest(chat, RECENT_LINES)).await? {
            let lost_its_answer = |into| erased.removes(into) && due.contains(&into);
            if message.addressed && matches!(message.outcome, Outcome::Merged { into, .. } if lost_its_answer(into)) {
                cut_off.push(message.seq);
            }
        }
        cut_off.retain(|&seq| !erased.removes(seq));
        due.extend(&cut_off);
        let mut writes = vec![Write::SaveState { chat: chat.clone(), state: stored.state.clone().into() }];
        if !cut_off.is_empty() {
            writes.push(Write::SetOutcome {
                chat: chat.clone(),
                messages: cut_off,
                outcome: Outcome::Waiting,
                run: None,
            });
        }
        self.parts.claim.commit(writes).await?;
        self.parts.alarms.wake(chat);
        Ok(due)
    }

    async fn rewritten_lines(&self, erased: &Erased, view: &[Arc<Entry>]) -> Result<HashMap<Seq, String>, StoreError> {
        let services = self.services();
        let settings = services.settings();
        let time_format = &settings.for_chat(&self.chat.key).time_format;
        let mut lines = HashMap::new();
        for entry in view {
            for part in entry.parts() {
                if let Part::Line { seq, text, .. } = part
                    && erased.redacted.contains(seq)
                    && !erased.removes(*seq)
                    && let Some(mut message) = services.store.message_at(self.chat, *seq).await?
                {
                    erased.redact(&mut message);
                    lines.insert(*seq, speaker_line(&message, time_format, &settings.time_zone, text.chars().count()));
                }
            }
        }
        Ok(lines)
    }

    async fn replace_view(&self, stored: &mut StoredChat, view: Vec<Arc<Entry>>) -> Result<(), StoreError> {
        if view == stored.view {
            return Ok(());
        }
        let chat = self.chat;
        let services = self.services();
        stored.state.view_from = services.next_seq();
        stored.view = view;
        let mut writes = vec![Write::DropTranscript { chat: chat.clone(), before: stored.state.view_from }];
        writes.extend(stored.view.iter().map(|entry| Write::Append {
            chat: chat.clone(),
            seq: services.next_seq(),
            entry: entry.clone(),
        }));
        writes.push(Write::SaveState { chat: chat.clone(), state: stored.state.clone().into() });
        self.parts.claim.commit(writes).await
    }

    fn services(&self) -> &Services {
        &self.parts.claim.services
    }
}
