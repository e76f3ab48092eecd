//! The parts of one run, which the built-in steps work on.

use std::{collections::HashSet, sync::Arc};

use liao_core::{
    message::Message,
    model::Amount,
    outcome::{Outcome, RunTrace, TraceStep},
    pipeline::Scope,
    plugin::Components,
    store::StoredChat,
};
use tokio::time::Instant;

use super::{
    context::StepContext, plain_text::PlainText, prompt::Prompt, recovery::Recovery, repeats::Repeats,
    second_look::SecondLook, speech::Speech, transcript::WorkingTranscript,
};

pub struct Pipeline<'a> {
    pub(super) transcript: WorkingTranscript<'a>,
    pub(super) components: Arc<Components>,
    pub(super) prompt: Prompt,
    pub(super) speech: Speech,
    pub(super) repeats: Repeats,
    pub(super) second_look: SecondLook,
    pub(super) recovery: Recovery,
    pub(super) plain_text: PlainText,
    /// Fingerprints of the informational calls that have succeeded since anything last changed.
    pub(super) looked_up: HashSet<u64>,
    pub(super) trace: Trace,
}

/// A run for the triggers in `scope`, which is shown `heard`.
pub fn pipeline<'a>(
    context: StepContext<'a>,
    saved: &'a mut StoredChat,
    scope: Scope,
    heard: Vec<Arc<Message>>,
) -> Box<Pipeline<'a>> {
    let transcript = WorkingTranscript::open(context, saved, scope, heard);
    let components = context.services.registry.snapshot();
    Box::new(Pipeline {
        prompt: Prompt::new(components.clone()),
        speech: Speech::after(&transcript.progress),
        repeats: Repeats::default(),
        second_look: SecondLook::default(),
        recovery: Recovery::default(),
        plain_text: PlainText::default(),
        looked_up: HashSet::new(),
        trace: Trace { began: Instant::now(), steps: Vec::new(), cost: Amount::default() },
        components,
        transcript,
    })
}

/// What has happened in the run so far.
pub(super) struct Trace {
    began: Instant,
    steps: Vec<(u64, TraceStep)>,
    /// Of its own model calls.
    pub cost: Amount,
}

impl Trace {
    pub fn record(&mut self, step: TraceStep) {
        self.steps.push((self.began.elapsed().as_millis() as u64, step));
    }

    pub fn finish(&mut self, transcript: &WorkingTranscript, outcome: Outcome) -> RunTrace {
        let took = self.began.elapsed();
        RunTrace {
            chat: transcript.context.chat.clone(),
            id: transcript.run.id,
            at: transcript.context.services.clock.now() - took,
            ms: took.as_millis() as u64,
            outcome,
            steps: std::mem::take(&mut self.steps),
        }
    }

    /// Writes the run's line in the program's log.
    pub fn log(&self, transcript: &WorkingTranscript, outcome: &Outcome, ms: u64) {
        let summary = outcome.summary(transcript.run.scope.settings.bot.language);
        tracing::info!(
            chat = %transcript.context.chat,
            // The words are our own, and searching Chinese for something to escape is slow.
            outcome = %format_args!("\"{summary}\""),
            ms,
            tokens = self.cost.tokens,
            cost = self.cost.micros as f64 / 1e6,
            "run"
        );
    }
}
