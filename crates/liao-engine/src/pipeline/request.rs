//! The model call.

use std::sync::Arc;

use liao_core::{
    async_trait,
    ids::ChatId,
    model::{Amount, Attempt, CallObserver, Delta, ModelError, ModelInfo, ModelRequest, Reply},
    outcome::TraceStep,
    pipeline::{Event, Flow},
    session::StreamObserver,
};
use tokio::sync::mpsc;

use super::{halt::Halt, parts::Pipeline, prompt, recovery};
use crate::budgets::Meter;

/// What the call tells the run while it is under way.
enum News {
    Text(String),
    Restart,
    Attempt { step: Box<TraceStep>, cost: Amount, billable: bool },
}

struct Observer<'a> {
    chat: &'a ChatId,
    meter: &'a Meter,
    stream: Option<Arc<dyn StreamObserver>>,
    news: mpsc::UnboundedSender<News>,
}

#[async_trait]
impl CallObserver for Observer<'_> {
    async fn before_attempt(&self, model: &Arc<ModelInfo>) -> Result<(), ModelError> {
        self.meter.before_attempt(model).await
    }

    fn output_limit(&self) -> Option<u64> {
        self.meter.output_limit()
    }

    fn after_attempt(&self, attempt: Attempt) {
        self.meter.after_attempt(attempt.clone());
        let Attempt { model, usage, elapsed, error, billable } = attempt;
        let ms = elapsed.as_millis() as u64;
        let step = TraceStep::Model { model: model.name.clone(), usage: usage.unwrap_or_default(), ms, error };
        let cost = model.price.of(usage.unwrap_or_default());
        // The receiver outlives the call.
        let _ = self.news.send(News::Attempt { step: Box::new(step), cost, billable });
    }

    fn delta(&self, delta: Delta<'_>) {
        self.stream.iter().for_each(|observer| observer.delta(self.chat, delta));
        let _ = self.news.send(match delta {
            Delta::Text(text) => News::Text(text.to_owned()),
            Delta::Restart => News::Restart,
        });
    }

    fn takes_alerts(&self) -> bool {
        self.meter.takes_alerts()
    }

    fn alert(&self, problem: &str) {
        self.meter.alert(problem);
    }
}

impl Pipeline<'_> {
    pub(super) async fn request(&mut self) -> Result<Flow, Halt> {
        if self.transcript.run.reply.is_some() {
            return Ok(Flow::Next);
        }
        // A hook may have jumped past the steps that do this.
        self.transcript.show_unread();
        self.prompt.prepare_once(&mut self.transcript);
        if std::mem::take(&mut self.transcript.run.overflowed) {
            self.recovery.trim(&mut self.transcript);
        }
        loop {
            let request = prompt::derive_request(&self.transcript, self.plain_text.must_call);
            let estimate = request.estimated_tokens();
            if recovery::exceeds_window(&self.transcript.run, estimate) && self.recovery.trim(&mut self.transcript) {
                continue;
            }
            let error = match self.call_model(&request, estimate).await {
                Ok(reply) => {
                    self.take_reply(reply, estimate);
                    self.recovery.settle_left_out(&mut self.transcript);
                    return Ok(Flow::Next);
                }
                Err(error) => error,
            };
            let Self { recovery, transcript, .. } = self;
            match error {
                ModelError::Overflow(_) if recovery.note_overflow(&mut transcript.run) => {
                    return Ok(Flow::Goto(Event::BeforeCompact));
                }
                ModelError::Overflow(_) if recovery.trim(transcript) => {}
                ModelError::Filtered(_) | ModelError::Rejected(_) if recovery.drop_suspect_input(transcript) => {}
                error => return Err(Halt::Model(error)),
            }
        }
    }

    async fn call_model(&mut self, request: &ModelRequest, estimate: u64) -> Result<Reply, ModelError> {
        let context = self.transcript.context;
        let run = &self.transcript.run;
        let input = (estimate as f64 * run.token_ratio) as u64;
        let meter = context.budgets.meter(run.scope.payer(), request.task.clone(), input);
        let (sender, mut news) = mpsc::unbounded_channel();
        let stream = context.adapters.stream_observer.clone().filter(|_| request.stream);
        let observer = Observer { chat: context.chat, meter: &meter, stream, news: sender };
        let sends_early = request.stream && self.may_send_early();
        self.speech.restart_stream();
        self.recovery.paid = false;
        let mut call = context.adapters.request.request(request, &observer);
        let result = loop {
            tokio::select! {
                biased;
                Some(news) = news.recv() => self.take_news(news, sends_early),
                result = &mut call => break result,
            }
        };
        while let Ok(news) = news.try_recv() {
            // The text that came with the end of the call goes out with the answer.
            self.take_news(news, false);
        }
        self.transcript.writes.extend(meter.take_writes());
        result
    }

    /// Whether a chunk may go out while the model still writes: not if a guard must see the whole answer first.
    fn may_send_early(&self) -> bool {
        let judges_answers =
            |event| matches!(event, Event::Request | Event::AfterRequest | Event::TurnEnd | Event::AgentEnd);
        let guarded = self.components.hooks.iter().any(|hook| hook.item.1.guard && judges_answers(hook.item.0));
        !guarded && self.transcript.run.scope.options.policies().plain_text_answers
    }

    fn take_news(&mut self, news: News, sends_early: bool) {
        match news {
            News::Text(text) if sends_early => self.speech.stream(&mut self.transcript, &text),
            News::Text(_) => {}
            News::Restart => self.speech.restart_stream(),
            News::Attempt { step, cost, billable } => {
                self.trace.cost = self.trace.cost + cost;
                self.recovery.paid |= billable;
                self.trace.record(*step);
            }
        }
    }

    fn take_reply(&mut self, reply: Reply, estimate: u64) {
        let transcript = &mut self.transcript;
        // A template's fixed overhead would distort the ratio of a tiny request, and some relays report nonsense.
        if reply.usage.input > 0 && estimate >= 100 {
            let ratio = (reply.usage.input as f64 / estimate as f64).clamp(0.5, 3.0);
            transcript.run.token_ratio = (ratio * 100.0).round() / 100.0;
            transcript.state.token_ratio = Some(transcript.run.token_ratio);
        }
        transcript.state.refused = false;
        if reply.cut_short {
            tracing::warn!(chat = %transcript.context.chat, "a reply was cut off by max_tokens or a budget");
        }
        transcript.accept_reply(reply);
    }
}
