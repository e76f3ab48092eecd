//! How a run ends: its last commit gives every message that caused it an outcome.

use std::{sync::Arc, time::Duration};

use liao_core::{
    Ending, Entry, Finished, Message, Outcome, Rest, RunTrace, Seq, Step, StoreError, TimedWait, Wait, Write,
};

use super::{MOST_SELF_WAKES, Pipeline, is_own_doing};

const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 24 * 3600);
const MOST_PASSES: u32 = 4;

impl Pipeline<'_> {
    /// Hands over the answer.
    pub(super) async fn finish(&mut self) -> Result<Step, StoreError> {
        // A hook may have answered, or ended the run, before any model was asked.
        self.show_unread();
        let answer = self.run.answer.take();
        if let Some(answer) = &answer {
            if self.run.reply.is_none() {
                self.push_fresh(Arc::new(Entry::assistant(answer)));
            }
            if self.run.scope.agent.is_none() {
                self.hand_over(answer);
            }
        }
        self.mark_read();
        let dropped = self.run.scope.triggers.extract_if(.., |message| self.recovery.dropped.contains(&message.seq));
        let dropped = dropped.map(|message| message.seq).collect();
        self.set_outcome(dropped, Outcome::Refused);
        let silence = if self.plain_text.unposted.is_some() { Outcome::NotPosted } else { Outcome::Passed };
        let outcome = self.settle_triggers(&silence);
        self.state.retry = None;
        self.count_talk();
        if self.run.turns > 0 {
            self.state.reminders.retain(|_, reminder| !reminder.once);
        }
        let step = self.next_step(Finished { outcome: outcome.clone(), answer });
        self.close(outcome, false).await.map(|()| step)
    }

    /// Gives the triggers their outcomes, and returns the run's. Those that came after its last word get `otherwise`.
    pub(super) fn settle_triggers(&mut self, otherwise: &Outcome) -> Outcome {
        let answered = self.progress.answered;
        let others = self.run.scope.triggers.iter().filter(|message| Some(message.seq) != answered);
        let (covered, later): (Vec<_>, Vec<_>) = others.cloned().partition(|message| Some(message.seq) < answered);
        self.set_outcome(later.iter().map(|message| message.seq).collect(), otherwise.clone());
        let Some(into) = answered else { return otherwise.clone() };
        for message in covered {
            let setting = self.merged_by(&message).map(str::to_owned);
            self.set_outcome(vec![message.seq], Outcome::Merged { into, setting });
        }
        Outcome::Sending
    }

    /// The setting that kept a trigger waiting until the next one came, if one did.
    fn merged_by<'m>(&self, message: &'m Message) -> Option<&'m str> {
        let scope = &self.run.scope;
        let pause = Duration::from_millis(scope.options.debounce_ms);
        let next = self.run.heard.iter().find(|next| next.seq > message.seq && next.is_from_person());
        match message.outcome {
            Outcome::Delayed { .. } | Outcome::CoolingDown { .. } => message.outcome.setting(),
            Outcome::Waiting if !message.addressed => Some("chat.gate.pause_seconds"),
            Outcome::Waiting if next?.seq.issued_at() <= message.seq.issued_at() + pause => Some("chat.debounce_ms"),
            _ => None,
        }
    }

    pub(super) fn set_outcome(&mut self, messages: Vec<Seq>, outcome: Outcome) {
        if !messages.is_empty() {
            self.writes.push(Write::SetOutcome {
                chat: self.run.scope.chat,
                messages,
                outcome,
                run: Some(self.run.id),
            });
        }
    }

    fn count_talk(&mut self) {
        self.state.talk.uninvited = !self.is_prompted();
        let someone_asked = self.someone_asked();
        let (talk, triggers, spoke) =
            (&mut self.state.talk, &self.run.scope.triggers, self.progress.answered.is_some());
        talk.self_wakes = if triggers.iter().all(|message| is_own_doing(message)) { talk.self_wakes + 1 } else { 0 };
        if someone_asked {
            talk.ignored = 0;
        } else if triggers.iter().all(|message| !message.addressed) {
            talk.ignored += u32::from(spoke);
            talk.passes = if spoke { talk.passes.saturating_sub(1) } else { (talk.passes + 1).min(MOST_PASSES) };
        }
    }

    /// Stores the timer or the rest that the run asked for.
    fn next_step(&mut self, finished: Finished) -> Step {
        let (scope, clock) = (&self.run.scope, self.context.runtime.clock);
        match self.progress.ending {
            Some(Ending::Stop(rest)) => {
                let rest = if scope.options.enable_cooldown { rest.min(LONGEST_PAUSE) } else { Duration::ZERO };
                self.state.resting =
                    (!rest.is_zero()).then(|| Rest { until: clock.after(rest), rolled: self.state.cursor });
                Step::Stop(rest)
            }
            Some(Ending::Wait(at_most)) => {
                let at_most = at_most
                    .filter(|_| self.state.talk.self_wakes < MOST_SELF_WAKES)
                    .map(|wait| wait.min(LONGEST_PAUSE));
                self.state.waiting =
                    at_most.map(|wait| TimedWait { until: clock.after(wait), authority: scope.authority.clone() });
                Step::Wait(Wait { at_most })
            }
            None if scope.options.policies().plain_text_answers => Step::Success(finished),
            None => Step::Wait(Wait::default()),
        }
    }

    /// Makes the last commit. A run that `stays_open` is taken up again by a retry.
    pub(super) async fn close(&mut self, outcome: Outcome, stays_open: bool) -> Result<(), StoreError> {
        let took = self.began.elapsed();
        let trace = RunTrace {
            chat: self.run.scope.chat,
            id: self.run.id,
            at: self.context.runtime.clock.now() - took,
            ms: took.as_millis() as u64,
            outcome,
            steps: std::mem::take(&mut self.trace),
        };
        self.context.adapters.logger.finished(&trace);
        self.writes.push(Write::Trace(Box::new(trace)));
        let committed = self.commit(stays_open);
        self.await_commit(committed).await
    }
}
