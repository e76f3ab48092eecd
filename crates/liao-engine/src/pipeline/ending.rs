//! How a run ends: its last commit gives every message that caused it an outcome.

use std::{sync::Arc, time::Duration};

use liao_core::{
    Attention, Ending, Entry, Finished, ModelError, Outcome, Rest, RunTrace, Seq, SessionError, Step, StoreError,
    TimedWait, UserId, Wait, Write,
};

use super::{Halt, MOST_SELF_WAKES, Pipeline, is_own_doing};

const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 24 * 3600);
const FIRST_RETRY: Duration = Duration::from_secs(30);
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
        let outcome = self.settle_triggers(&Outcome::Passed);
        self.count_talk();
        if self.run.turns > 0 {
            self.state.reminders.retain(|_, reminder| !reminder.once);
        }
        let step = self.next_step(Finished { outcome: outcome.clone(), answer });
        self.close(outcome).await.map(|()| step)
    }

    /// Gives the triggers their outcomes, and returns the run's. Those that came after its last word get `otherwise`.
    fn settle_triggers(&mut self, otherwise: &Outcome) -> Outcome {
        let answered = self.progress.answered;
        let triggers = self.run.scope.triggers.iter().map(|message| message.seq).filter(|&seq| Some(seq) != answered);
        let (covered, later): (Vec<_>, Vec<_>) = triggers.partition(|&seq| Some(seq) < answered);
        self.set_outcome(later, otherwise.clone());
        let Some(into) = answered else { return otherwise.clone() };
        self.set_outcome(covered, Outcome::Merged { into });
        Outcome::Sending
    }

    fn set_outcome(&mut self, messages: Vec<Seq>, outcome: Outcome) {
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
        let (talk, triggers, spoke) =
            (&mut self.state.talk, &self.run.scope.triggers, self.progress.answered.is_some());
        talk.self_wakes = if triggers.iter().all(|message| is_own_doing(message)) { talk.self_wakes + 1 } else { 0 };
        if triggers.iter().any(|message| message.addressed && message.is_from_person()) {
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

    /// Ends a run that did not reach the end of the pipeline.
    pub(super) async fn halt(&mut self, halt: Halt) -> Result<Step, StoreError> {
        let language = self.run.scope.settings.bot.language;
        let failed = language.pick(
            "抱歉，我这边出了点问题，请稍后再试。",
            "Sorry, something went wrong on my side. Please try again later.",
        );
        let aborted = |by: &str, reason: &str| Outcome::Aborted { by: by.into(), reason: reason.into() };
        let by_hook = matches!(halt, Halt::Hook { .. });
        self.roll_back(by_hook);
        let (outcome, line, error) = match halt {
            Halt::Store(error) => return Err(error),
            Halt::Hook { by, reason } => (Outcome::Aborted { by, reason }, None, None),
            Halt::Cancelled => (crate::orders::stopped(), None, None),
            Halt::Muted => (Outcome::Muted, None, None),
            Halt::StepCap => {
                let line = language.pick("这件事步骤太多，我先停下了。", "That took too many steps, so I stopped.");
                let line = self.progress.answered.is_none().then_some(line);
                (aborted("chat.max_turns", "the run took too many steps"), line, None)
            }
            Halt::Panic(text) => (aborted("panic", &text), Some(failed), Some(SessionError::Panicked(text))),
            Halt::Model(error) => {
                self.state.refused = matches!(error, ModelError::Filtered(_) | ModelError::Rejected(_));
                let (outcome, line) = match &error {
                    ModelError::OverBudget(setting) => {
                        self.spare_others(setting);
                        (Outcome::OverBudget { setting: setting.clone() }, self.budget_line(setting))
                    }
                    ModelError::Filtered(_) => {
                        self.forget_refused();
                        (
                            Outcome::Refused,
                            Some(language.pick(
                                "这个话题我没法回答，换一个吧。",
                                "I can't answer that one. Let's talk about something else.",
                            )),
                        )
                    }
                    error => (Outcome::ProviderFailed { cause: error.to_string() }, Some(failed)),
                };
                (outcome, line, Some(error.into()))
            }
        };
        if error.is_some() || by_hook {
            // What was said so far was not the answer. Its receipts come first, or they would overwrite the outcome.
            self.speech.delivered().await;
            self.speech.answer_nothing();
            self.progress.answered = None;
        }
        self.settle_triggers(&outcome);
        self.release_bystanders();
        let someone_asked = self.run.scope.triggers.iter().any(|message| message.addressed && message.is_from_person());
        if let Some(line) = line.filter(|_| someone_asked && self.run.scope.agent.is_none()) {
            self.notify(line);
        }
        if !someone_asked && outcome.attention() == Attention::Held {
            self.retry_notes_later();
        }
        self.close(outcome.clone()).await?;
        let (scope, settled) = (&self.run.scope, outcome.attention() != Attention::Held);
        if settled {
            self.context.flush(scope, &scope.triggers).await;
        } else {
            self.context.notes.clear();
        }
        Ok(error.map_or(Step::Success(Finished { outcome, answer: None }), Step::Failure))
    }

    /// Nobody will ask again for a scheduled task or a sub-agent's result, so after a failure the chat wakes itself.
    fn retry_notes_later(&mut self) {
        let (scope, talk) = (&self.run.scope, &mut self.state.talk);
        if scope.triggers.iter().any(|message| message.addressed) && talk.self_wakes < MOST_SELF_WAKES {
            let until = self.context.runtime.clock.after(FIRST_RETRY * 2u32.pow(talk.self_wakes));
            self.state.waiting = Some(TimedWait { until, authority: scope.authority.clone() });
            talk.self_wakes += 1;
        }
    }

    /// Talk that was waiting for the gate and only came along must not wake the chat into the same failure.
    fn release_bystanders(&mut self) {
        let triggers = &self.run.scope.triggers;
        let bystanders = self.run.heard.iter().filter(|message| {
            let unread = message.seq > self.memory.state.cursor && message.outcome.attention() == Attention::Due;
            unread && !message.addressed && triggers.iter().all(|trigger| trigger.seq != message.seq)
        });
        self.set_outcome(bystanders.map(|message| message.seq).collect(), Outcome::NotAddressed);
    }

    /// One person's spent budget is not the others': their messages stay due, and get a run of their own.
    fn spare_others(&mut self, setting: &str) {
        let (Some(person), Some(account)) = (self.whose_budget(setting), self.context.journal.account()) else {
            return;
        };
        self.run.scope.triggers.retain(|message| message.authority().sole() == Some(person));
        account.wake(self.run.scope.chat);
    }

    fn whose_budget(&self, setting: &str) -> Option<UserId> {
        self.run.scope.payer().person.filter(|_| setting.starts_with("limits.user_"))
    }

    /// Says once a day that a budget is spent, and only to someone who asked.
    fn budget_line(&mut self, setting: &str) -> Option<&'static str> {
        let (scope, today) = (&self.run.scope, self.context.runtime.today());
        self.run.scope.triggers.iter().find(|message| message.addressed && message.is_from_person())?;
        let person = self.whose_budget(setting);
        let told = &mut self.state.told_of_budget;
        told.retain(|_, day| *day == today);
        let is_news = told.insert(person.map_or_else(|| "chat".into(), |person| person.to_string()), today).is_none();
        is_news.then(|| {
            scope
                .settings
                .bot
                .language
                .pick("今天的额度用完了，明天再聊吧。", "Today's budget is spent. Let's talk tomorrow.")
        })
    }

    async fn close(&mut self, outcome: Outcome) -> Result<(), StoreError> {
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
        let committed = self.commit(false);
        self.await_commit(committed).await
    }
}
