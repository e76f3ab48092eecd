//! How a run ends that does not reach its answer. Its transcript has been rolled back.

use liao_core::{
    catalogue::ChatLine,
    model::{BudgetScope, ModelError},
    outcome::{AbortedBy, Attention, Cause, Outcome},
    session::{Finished, Retry, SessionError, Step},
};

use super::{
    ending::{End, settle_triggers},
    recovery, speech,
    transcript::WorkingTranscript,
    triggers,
};
use crate::limits::Failure;

/// What becomes of the messages of a run that did not finish.
pub struct Setback {
    outcome: Outcome,
    /// What those who asked are told.
    line: Option<ChatLine>,
    error: Option<SessionError>,
}

impl Setback {
    pub fn silent(outcome: Outcome) -> Self {
        Self { outcome, line: None, error: None }
    }

    pub fn too_many_steps(transcript: &WorkingTranscript) -> Self {
        let line = transcript.progress.answered.is_none().then_some(ChatLine::TooManySteps);
        Self { outcome: Outcome::TooManySteps, line, error: None }
    }

    pub fn panic(text: String) -> Self {
        let outcome = Outcome::Aborted { by: AbortedBy::Panic, reason: text.clone().into() };
        Self { outcome, line: Some(ChatLine::Failed), error: Some(SessionError::Panicked(text)) }
    }

    /// `paid` says whether the provider may charge for the failure.
    pub fn no_answer(transcript: &mut WorkingTranscript, error: ModelError, paid: bool) -> Self {
        transcript.state.refused = matches!(error, ModelError::Filtered(_) | ModelError::Rejected(_));
        let (outcome, line) = match &error {
            ModelError::OverBudget { setting, budget_scope } => {
                spare_others(transcript, budget_scope);
                (Outcome::OverBudget { setting: setting.clone() }, budget_line(transcript, budget_scope))
            }
            ModelError::Filtered(_) => {
                recovery::forget_refused(transcript);
                (Outcome::Refused, Some(ChatLine::Filtered))
            }
            error => {
                let apologised = transcript.state.retry.is_some_and(|retry| retry.apologised);
                transcript.state.retry = plan_retry(transcript, error, paid, apologised);
                let line = if transcript.state.retry.is_some() { ChatLine::WillRetry } else { ChatLine::Failed };
                (Outcome::ProviderFailed { cause: error.into() }, (!apologised).then_some(line))
            }
        };
        Self { outcome, line, error: Some(error.into()) }
    }

    /// Whether what the run has said so far was not its answer.
    fn voids_answer(&self) -> bool {
        self.error.is_some() || matches!(self.outcome, Outcome::Aborted { by: AbortedBy::Hook(_), .. })
    }

    pub async fn settle(self, transcript: &mut WorkingTranscript<'_>) -> End {
        if self.voids_answer() {
            // Its receipts come first, or they would overwrite the outcome.
            transcript.delivered().await;
            transcript.items.iter_mut().for_each(|item| item.answers = None);
            transcript.progress.answered = None;
        }
        let Self { outcome, line, error } = self;
        settle_triggers(transcript, &outcome);
        release_bystanders(transcript);
        if let Some(line) = line.filter(|_| triggers::someone_asked(&transcript.run.scope)) {
            speech::notify(transcript, &line);
        }
        let will_retry = outcome.attention() == Attention::Held && transcript.state.retry.is_some();
        let stays_open = will_retry && transcript.saved().state.open_run.is_some();
        let step =
            error.map_or_else(|| Step::Success(Finished { outcome: outcome.clone(), answer: None }), Step::Failure);
        End { outcome, step, stays_open }
    }
}

/// The next try, if the same request may work later. A program that drives a chat is told of the failure instead.
fn plan_retry(transcript: &WorkingTranscript, error: &ModelError, paid: bool, apologised: bool) -> Option<Retry> {
    let scope = &transcript.run.scope;
    let may_pass = matches!(error, ModelError::Failed(_) | ModelError::NoModel(_));
    let is_driven = scope.agent.is_some() || scope.chat.account.is_local();
    if !may_pass || is_driven || !scope.triggers.iter().any(|message| message.addressed) {
        return None;
    }
    let earlier = transcript.state.retry.map_or(0, |retry| retry.failures);
    let person_waits = triggers::someone_asked(scope);
    let wait = Failure { earlier, paid, person_waits }.wait()?;
    let at = transcript.context.services.clock.after(wait);
    Some(Retry { at, failures: earlier + 1, apologised: apologised || person_waits })
}

/// Talk that was waiting for the gate and only came along must not wake the chat into the same failure.
fn release_bystanders(transcript: &mut WorkingTranscript) {
    let triggers = &transcript.run.scope.triggers;
    let bystanders = transcript.run.heard.iter().filter(|message| {
        let unread = message.seq > transcript.saved().state.cursor && message.outcome.attention() == Attention::Due;
        unread && !message.addressed && triggers.iter().all(|trigger| trigger.seq != message.seq)
    });
    let bystanders = bystanders.map(|message| message.seq).collect();
    transcript.set_outcome(bystanders, Outcome::Declined { reason: Cause::RunUnfinished, setting: None });
}

/// One person's spent budget is not the others': their messages stay due, and get a run of their own.
fn spare_others(transcript: &mut WorkingTranscript, spent: &BudgetScope) {
    if let (BudgetScope::Person(person), Some(_)) = (spent, transcript.context.conversation) {
        transcript.run.scope.triggers.retain(|message| message.authority().sole() == Some(person));
        transcript.context.wake_again();
    }
}

/// Says once a day that a budget is spent, and only to someone who asked.
fn budget_line(transcript: &mut WorkingTranscript, spent: &BudgetScope) -> Option<ChatLine> {
    if !triggers::someone_asked(&transcript.run.scope) {
        return None;
    }
    let today = transcript.context.services.today();
    let whose = if let BudgetScope::Person(person) = spent { person.to_string() } else { "chat".into() };
    let told = &mut transcript.state.told_of_budget;
    told.retain(|_, day| *day == today);
    told.insert(whose, today).is_none().then_some(ChatLine::BudgetSpent)
}
