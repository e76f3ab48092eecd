//! Has a model read a chat's next stretch, and stores what it found together with how far it got.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, bail};
use liao_core::{
    bot::Bot,
    erasure::expiry,
    ids::{ChatId, Seq},
    model::{ModelError, Task},
    store::StoreError,
};

use super::{
    answer::Answer,
    keeping::keep,
    request,
    stretch::{Gathering, Stretch},
    vetting::Vetting,
};
use crate::memory::{
    ledger::Ledger,
    note::{KeptNote, is_current},
    note_store::NoteStore,
};

const STRETCH_TOKENS: u64 = 8000;
const KNOWN_TOKENS: u64 = 2500;
const DEADLINE: Duration = Duration::from_secs(180);
/// How often a stretch is read whose answer makes no sense.
const MOST_READINGS: u32 = 3;
/// A stretch that is refused is halved until it has no more lines than this.
const FEWEST_LINES: usize = 4;
/// A chat that trickles would pay for the prompt with every few lines. So at most `SHORT_READINGS` stretches of fewer
/// than `SHORT_LINES` are read in the time of `SHORT_PERIOD` lulls.
const SHORT_LINES: usize = 50;
const SHORT_READINGS: usize = 4;
const SHORT_PERIOD: u32 = 30;
/// How many lulls a chat waits before it is seen whether it may be read by now.
const PAUSE: u32 = 5;

/// What a chat needs after a reading.
pub(super) enum Next {
    /// Nothing, until somebody speaks.
    Done,
    /// Another reading after this long.
    Again(Duration),
}

/// A vetted note, and the ids of those that it contradicts.
type Found = (KeptNote, Vec<String>);

pub(super) struct Reader {
    pub(super) bot: Arc<Bot>,
    pub(super) note_store: Arc<NoteStore>,
    /// What was said up to here is never read.
    pub(super) began: Seq,
    pub(super) lull: Duration,
    pub(super) facts_per_person: usize,
}

impl Reader {
    pub(super) async fn read(&self, chat: &ChatId) -> anyhow::Result<Next> {
        let now = self.bot.clock.now();
        let settings = self.bot.settings();
        let ledger = self.note_store.table.ledger(chat).await?;
        let is_on = settings.for_chat(&chat.key).learn;
        let Some(model) = self.bot.models.model(&Task::Learning).filter(|_| is_on) else {
            // What is said while learning is off is not read once it is on.
            self.pass_over(chat, Some(Seq::at(now))).await?;
            return Ok(Next::Done);
        };
        let expired = expiry(settings.limits.retention_days, now).map(Seq::at).unwrap_or_default();
        let gathering = Gathering {
            bot: &self.bot,
            chat,
            ledger: &ledger,
            opt_outs: &self.note_store.opt_outs,
            after: ledger.unread_after(now).max(self.began).max(expired),
            most_tokens: STRETCH_TOKENS.min(model.input_room() / 2),
        };
        let stretch = gathering.stretch().await?;
        if stretch.lines.is_empty() {
            self.pass_over(chat, stretch.end).await?;
            return Ok(after(&stretch));
        }
        let has_had_its_short_readings = ledger.short_readings.len() >= SHORT_READINGS
            && self.bot.clock.since(ledger.short_readings[0]) < self.lull * SHORT_PERIOD;
        if is_short(&stretch) && has_had_its_short_readings {
            return Ok(Next::Again(self.lull * PAUSE));
        }
        self.learn_from(chat, stretch, &ledger, KNOWN_TOKENS.min(model.input_room() / 4)).await
    }

    async fn learn_from(
        &self,
        chat: &ChatId,
        mut stretch: Stretch,
        ledger: &Ledger,
        known_tokens: u64,
    ) -> anyhow::Result<Next> {
        let settings = self.bot.settings();
        let mut notes = self.note_store.list(chat).await?;
        notes.retain(|note| is_current(note, &settings, self.bot.clock.now()));
        let (answer, known) = loop {
            let known = request::known(&stretch, &notes, known_tokens);
            let request = request::build(&stretch, &known, ledger.failed_readings > 0);
            let reply = tokio::time::timeout(DEADLINE, self.bot.models.learn(chat, request)).await;
            match reply.context("the model took too long")? {
                Ok(reply) => {
                    let answer = Answer::read(&reply.said.text);
                    break (Answer { is_whole: answer.is_whole && !reply.cut_short, ..answer }, known);
                }
                Err(ModelError::Overflow(_) | ModelError::Filtered(_) | ModelError::OverBudget { .. })
                    if stretch.lines.len() > FEWEST_LINES =>
                {
                    stretch.halve();
                }
                Err(ModelError::OverBudget { .. }) => return Ok(Next::Again(self.lull * PAUSE)),
                Err(error @ (ModelError::Overflow(_) | ModelError::Filtered(_))) => {
                    self.pass_over(chat, stretch.end).await?;
                    bail!("{} lines are passed over: {error}", stretch.lines.len());
                }
                Err(ModelError::Rejected(_)) => break (Answer { findings: Vec::new(), is_whole: false }, known),
                Err(error) => return Err(error.into()),
            }
        };
        let mut found = Vec::new();
        if !answer.findings.is_empty() {
            let vetting = Vetting::new(chat, &settings, &stretch);
            for finding in &answer.findings {
                let contradicted = finding.replaces.iter().filter_map(|number| known.get(number.checked_sub(1)?));
                found
                    .extend(vetting.note(finding).map(|note| (note, contradicted.map(|old| old.id.clone()).collect())));
            }
        }
        let is_last_try = ledger.failed_readings + 1 >= MOST_READINGS;
        let is_finished = answer.is_whole || is_last_try;
        self.store(chat, ledger.read_to, found, is_finished.then_some(&stretch)).await?;
        if !is_finished {
            bail!("the model did not answer with the JSON that it was asked for");
        }
        if !answer.is_whole {
            tracing::warn!("{chat}: {} lines are passed over, since no answer could be read", stretch.lines.len());
        }
        Ok(after(&stretch))
    }

    /// Keeps what was `found` after the position `from`, and moves on if the stretch is `finished`.
    async fn store(
        &self,
        chat: &ChatId,
        from: Seq,
        mut found: Vec<Found>,
        finished: Option<&Stretch>,
    ) -> Result<(), StoreError> {
        let mut change = self.note_store.table.change(chat).await?;
        if change.ledger.read_to != from {
            // Another node has read it meanwhile.
            return Ok(());
        }
        found.sort_by_key(|(note, _)| note.source);
        for (note, contradicted) in found {
            if self.may_keep(chat, &change.ledger, &note).await? {
                let contradicted: Vec<_> = contradicted.iter().map(String::as_str).collect();
                keep(&mut change.notes, note, &contradicted, self.facts_per_person);
            }
        }
        let ledger = &mut change.ledger;
        match finished {
            None => ledger.failed_readings += 1,
            Some(stretch) => {
                ledger.advance(stretch.end.unwrap_or(from));
                if is_short(stretch) {
                    ledger.short_readings.push(self.bot.clock.now());
                    ledger.short_readings.drain(..ledger.short_readings.len().saturating_sub(SHORT_READINGS));
                }
            }
        }
        change.commit().await
    }

    /// Words may have been erased, and people may have opted out, while the model was reading.
    async fn may_keep(&self, chat: &ChatId, ledger: &Ledger, note: &KeptNote) -> Result<bool, StoreError> {
        for person in note.about.iter().chain([&note.author]) {
            if self.note_store.opt_outs.covers(chat, person, note.source).await? {
                return Ok(false);
            }
        }
        let is_skipped = note.borrowed.also_from.iter().chain([&note.source]).any(|seq| ledger.skips(*seq));
        Ok(!is_skipped && !ledger.bars(note) && is_current(note, &self.bot.settings(), self.bot.clock.now()))
    }

    /// Counts the log as read up to `end`, with no model.
    async fn pass_over(&self, chat: &ChatId, end: Option<Seq>) -> Result<(), StoreError> {
        let Some(end) = end else { return Ok(()) };
        let mut change = self.note_store.table.change(chat).await?;
        change.ledger.advance(end);
        change.commit().await
    }
}

fn is_short(stretch: &Stretch) -> bool {
    stretch.is_last && stretch.lines.len() < SHORT_LINES
}

fn after(stretch: &Stretch) -> Next {
    if stretch.is_last { Next::Done } else { Next::Again(Duration::ZERO) }
}
