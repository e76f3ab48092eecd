//! How a run ends that does not reach its answer.

use liao_core::{Attention, Finished, ModelError, Outcome, Purse, Retry, SessionError, Step, StoreError};

use super::Pipeline;
use crate::{orders::stopped, retries::Failure};

/// Why a run ends before `agent_end` has handed over its answer.
pub enum Halt {
    Hook {
        by: String,
        reason: String,
    },
    StepCap,
    Cancelled,
    /// An erasure needs the chat.
    Interrupted,
    Muted,
    Model(ModelError),
    Panic(String),
    Store(StoreError),
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl Pipeline<'_> {
    /// Ends a run that did not reach the end of the pipeline.
    pub(super) async fn halt(&mut self, halt: Halt) -> Result<Step, StoreError> {
        let language = self.run.scope.settings.bot.language;
        let failed = language.pick(
            "抱歉，我这边出了点问题，请稍后再试。",
            "Sorry, something went wrong on my side. Please try again later.",
        );
        let will_retry = language.pick(
            "抱歉，我这边出了点问题，恢复后会回复你。",
            "Sorry, something went wrong on my side. I will answer when it works again.",
        );
        let by_hook = matches!(halt, Halt::Hook { .. });
        let mut stays_open = false;
        self.roll_back(by_hook);
        let (outcome, line, error) = match halt {
            Halt::Store(error) => return Err(error),
            Halt::Interrupted => return self.step_aside().await,
            Halt::Hook { by, reason } => (Outcome::Aborted { by, reason }, None, None),
            Halt::Cancelled => {
                let account = self.context.journal.account();
                (account.map_or_else(stopped, |account| account.cut_off(self.run.scope.chat)), None, None)
            }
            Halt::Muted => (Outcome::Muted, None, None),
            Halt::StepCap => {
                let line = language.pick("这件事步骤太多，我先停下了。", "That took too many steps, so I stopped.");
                let line = self.progress.answered.is_none().then_some(line);
                (Outcome::TooManySteps, line, None)
            }
            Halt::Panic(text) => {
                let outcome = Outcome::Aborted { by: "panic".into(), reason: text.clone() };
                (outcome, Some(failed), Some(SessionError::Panicked(text)))
            }
            Halt::Model(error) => {
                self.state.refused = matches!(error, ModelError::Filtered(_) | ModelError::Rejected(_));
                let (outcome, line) = match &error {
                    ModelError::OverBudget { setting, purse } => {
                        self.spare_others(*purse);
                        (Outcome::OverBudget { setting: setting.clone() }, self.budget_line(*purse))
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
                    error => {
                        let apologised = self.state.retry.is_some_and(|retry| retry.apologised);
                        self.state.retry = self.plan_retry(error, apologised);
                        stays_open = self.state.retry.is_some() && self.memory.state.open_run.is_some();
                        let line = if self.state.retry.is_some() { will_retry } else { failed };
                        (Outcome::ProviderFailed { cause: error.to_string() }, (!apologised).then_some(line))
                    }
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
        if let Some(line) = line.filter(|_| self.someone_asked() && self.run.scope.agent.is_none()) {
            self.notify(line);
        }
        self.close(outcome.clone(), stays_open).await?;
        let (scope, settled) = (&self.run.scope, outcome.attention() != Attention::Held);
        if settled {
            self.context.flush(scope, &scope.triggers).await;
        } else {
            self.context.notes.clear();
        }
        Ok(error.map_or(Step::Success(Finished { outcome, answer: None }), Step::Failure))
    }

    /// The next try, if the same request may work later. A program that drives a chat is told of the failure instead.
    fn plan_retry(&self, error: &ModelError, apologised: bool) -> Option<Retry> {
        let scope = &self.run.scope;
        let may_pass = matches!(error, ModelError::Failed(_) | ModelError::NoModel(_));
        let is_driven = scope.agent.is_some() || scope.chat.account.is_local();
        if !may_pass || is_driven || !scope.triggers.iter().any(|message| message.addressed) {
            return None;
        }
        let earlier = self.state.retry.map_or(0, |retry| retry.failures);
        let wait = Failure { earlier, paid: self.recovery.paid, person_waits: self.someone_asked() }.wait()?;
        let at = self.context.runtime.clock.after(wait);
        Some(Retry { at, failures: earlier + 1, apologised: apologised || self.someone_asked() })
    }

    /// Talk that was waiting for the gate and only came along must not wake the chat into the same failure.
    fn release_bystanders(&mut self) {
        let triggers = &self.run.scope.triggers;
        let bystanders = self.run.heard.iter().filter(|message| {
            let unread = message.seq > self.memory.state.cursor && message.outcome.attention() == Attention::Due;
            unread && !message.addressed && triggers.iter().all(|trigger| trigger.seq != message.seq)
        });
        let outcome = Outcome::Declined { reason: "the run that read it did not finish".into(), setting: None };
        self.set_outcome(bystanders.map(|message| message.seq).collect(), outcome);
    }

    /// One person's spent budget is not the others': their messages stay due, and get a run of their own.
    fn spare_others(&mut self, purse: Purse) {
        let (Purse::Person(person), Some(account)) = (purse, self.context.journal.account()) else {
            return;
        };
        self.run.scope.triggers.retain(|message| message.authority().sole() == Some(person));
        account.wake(self.run.scope.chat);
    }

    pub(super) fn someone_asked(&self) -> bool {
        self.run.scope.triggers.iter().any(|message| message.is_asked_by_person())
    }

    /// Says once a day that a budget is spent, and only to someone who asked.
    fn budget_line(&mut self, purse: Purse) -> Option<&'static str> {
        let (scope, today) = (&self.run.scope, self.context.runtime.today());
        if !self.someone_asked() {
            return None;
        }
        let whose = if let Purse::Person(person) = purse { person.to_string() } else { "chat".into() };
        let told = &mut self.state.told_of_budget;
        told.retain(|_, day| *day == today);
        let is_news = told.insert(whose, today).is_none();
        is_news.then(|| {
            scope
                .settings
                .bot
                .language
                .pick("今天的额度用完了，明天再聊吧。", "Today's budget is spent. Let's talk tomorrow.")
        })
    }
}
