//! The plugin's three hooks: deciding to compact, compacting, and preparing a summary between runs.

use std::{ops::Range, sync::Arc};

use liao_core::{
    async_trait,
    bot::MeteredModels,
    model::Payer,
    pipeline::{Effects, Event, Flow, Hook, Run, Update},
    store::{Log, StoreError},
};
use tokio::sync::OnceCell;

use super::{
    ahead::{PreparedSummaries, Progress},
    backlog,
    counter::{Counter, Tiktoken},
    failures::{Conversation, Failures},
    plan::Plan,
    settings::{CompactionSettings, Counting},
    summarise::{Job, Stretch, Summary},
};

/// What the hooks share.
pub(super) struct Compactor {
    pub(super) settings: CompactionSettings,
    pub(super) ahead: PreparedSummaries,
    prompt: String,
    tiktoken: OnceCell<Arc<Tiktoken>>,
    failures: Arc<Failures>,
}

impl Compactor {
    pub(super) fn new(settings: CompactionSettings, prompt: String) -> Self {
        Self {
            settings,
            ahead: PreparedSummaries::default(),
            prompt,
            tiktoken: OnceCell::new(),
            failures: Arc::default(),
        }
    }
}

pub(super) enum Step {
    Guard,
    Compact,
    Prepare,
}

pub(super) struct StepHook {
    pub(super) compactor: Arc<Compactor>,
    pub(super) log: Arc<dyn Log>,
    pub(super) models: Arc<dyn MeteredModels>,
    pub(super) step: Step,
}

/// Marks the turn in which the guard last jumped.
struct Jumped {
    turn: u32,
    overflowed: bool,
}

#[async_trait]
impl Hook for StepHook {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let Compactor { settings, tiktoken, .. } = &*self.compactor;
        let counter = match settings.counter {
            Counting::Base => Counter::Base(run.token_ratio),
            Counting::Tiktoken => Counter::Tiktoken(tiktoken.get_or_try_init(Tiktoken::load).await?.clone()),
        };
        let plan = Plan::new(run, settings, counter);
        Ok(match self.step {
            Step::Guard => self.guard(&plan).await,
            Step::Compact => self.compact(&plan).await?,
            Step::Prepare => self.prepare(&plan).await?,
        })
    }
}

impl StepHook {
    async fn guard(&self, plan: &Plan<'_>) -> Effects {
        let run = plan.run;
        // Once a turn, and once more if the provider then refuses the request: it cannot loop.
        let spent = |last: &Jumped| last.turn == run.turns && (last.overflowed || !run.overflowed);
        if run.value().is_some_and(spent) {
            return Effects::default();
        }
        self.compactor.failures.count_turn(&run.scope);
        let due = match self.compactor.ahead.progress(&*self.log, run).await {
            Some(Progress::Ready) => true,
            // The ceiling is about cost, which is no reason to keep anyone waiting.
            Some(Progress::Working | Progress::Failed) => plan.is_too_large(),
            None => plan.is_too_large() || self.is_worth_a_wait(plan),
        };
        if !due {
            return Effects::default();
        }
        let jumped = Jumped { turn: run.turns, overflowed: run.overflowed };
        Effects { updates: vec![Update::Attach(Arc::new(jumped))], flow: Flow::Goto(Event::Compact) }
    }

    /// Whether to summarise now although the window has room. What has failed is tried between runs where it can be.
    fn is_worth_a_wait(&self, plan: &Plan) -> bool {
        let Compactor { settings, failures, .. } = &*self.compactor;
        let scope = &plan.run.scope;
        if settings.ahead && scope.agent.is_none() {
            plan.is_too_costly() && !failures.last_failed(scope)
        } else {
            (plan.is_too_costly() || plan.backlog_end().is_some()) && failures.may_try(scope)
        }
    }

    async fn compact(&self, plan: &Plan<'_>) -> Result<Effects, StoreError> {
        let (mut end, mut summaries) = self.compactor.ahead.take(&*self.log, plan.run).await.unwrap_or_default();
        let mut unsummarised = None;
        let cut = plan.cut();
        if cut > end && (end == 0 || plan.needs_more_than(end)) {
            let stretch = self.stretch(plan.run, end..cut).await?;
            match self.job(plan, stretch).await {
                Some(made) => summaries.extend(made),
                None if plan.is_too_large() => unsummarised = backlog::of(plan.run, end, cut),
                None if end == 0 => return Ok(Effects::default()),
                None => return Ok(Effects { updates: plan.replace(end, summaries, None), flow: Flow::Next }),
            }
            end = cut;
        }
        Ok(Effects { updates: plan.replace(end, summaries, unsummarised), flow: Flow::Next })
    }

    async fn prepare(&self, plan: &Plan<'_>) -> Result<Effects, StoreError> {
        let Compactor { ahead, failures, .. } = &*self.compactor;
        let run = plan.run;
        let end = if plan.is_nearly_full() { Some(plan.cut()) } else { plan.backlog_end() };
        if let Some(end) = end
            && run.scope.agent.is_none()
            && failures.may_try(&run.scope)
            && ahead.progress(&*self.log, run).await.is_none()
        {
            let stretch = self.stretch(run, 0..end).await?;
            ahead.start(&run.scope.chat, end, stretch.fingerprint(), self.job(plan, stretch));
        }
        Ok(Effects::default())
    }

    async fn stretch(&self, run: &Run, entries: Range<usize>) -> Result<Stretch, StoreError> {
        Ok(Stretch::of(&backlog::restored(&*self.log, run, &run.view[entries]).await?))
    }

    /// Summarises `stretch`, also after the run has ended, and notes whether that worked.
    fn job(&self, plan: &Plan, stretch: Stretch) -> impl Future<Output = Option<Vec<Summary>>> + use<> {
        let mut prompt = self.compactor.prompt.clone();
        if self.compactor.settings.with_persona {
            let scope = &plan.run.scope;
            let persona = scope.options.persona_text(scope.settings.bot.language);
            prompt += &format!("\nThe bot's character:\n<persona>{persona}</persona>");
        }
        let job = Job {
            models: self.models.clone(),
            // The whole chat gains from it, so it does not use up the budget of whoever spoke last.
            payer: Payer { chat: plan.run.scope.chat.clone(), person: None },
            prompt,
            stretch,
            counter: plan.counter.clone(),
            length: (plan.summary_room() / 3).clamp(80, 800),
        };
        let failures = self.compactor.failures.clone();
        let conversation = Conversation::of(&plan.run.scope);
        async move {
            let summaries = job.run().await;
            failures.record(conversation, summaries.is_some());
            summaries
        }
    }
}
