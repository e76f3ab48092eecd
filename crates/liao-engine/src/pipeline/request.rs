//! The model call.

use std::sync::Arc;

use liao_core::{
    Attempt, CallObserver, ChatId, Delta, Event, Flow, ModelError, ModelInfo, ModelRequest, Reply, StreamObserver,
    TraceStep, async_trait,
};
use tokio::sync::mpsc;

use super::{Halt, Pipeline};
use crate::ledger::Meter;

/// What the call tells the run while it is under way.
enum News {
    Text(String),
    Restart,
    Attempt { step: Box<TraceStep>, billable: bool },
}

struct Observer<'a> {
    chat: ChatId,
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
        let (model, ms) = (model.name.clone(), elapsed.as_millis() as u64);
        let step = TraceStep::Model { model, usage: usage.unwrap_or_default(), ms, error };
        // The receiver outlives the call.
        let _ = self.news.send(News::Attempt { step: Box::new(step), billable });
    }

    fn delta(&self, delta: Delta<'_>) {
        self.stream.iter().for_each(|observer| observer.delta(self.chat, delta));
        let _ = self.news.send(match delta {
            Delta::Text(text) => News::Text(text.to_owned()),
            Delta::Restart => News::Restart,
        });
    }

    fn alert(&self, problem: &str) {
        self.meter.alert(problem);
    }
}

impl Pipeline<'_> {
    pub(super) async fn request(&mut self) -> Result<Flow, Halt> {
        if self.run.reply.is_some() {
            return Ok(Flow::Next);
        }
        // A hook may have jumped past the steps that do this.
        self.show_unread();
        if self.base_sections.is_none() {
            self.prepare_prompt();
        }
        if std::mem::take(&mut self.run.overflowed) {
            self.trim();
        }
        loop {
            let request = self.derive_request();
            let estimate = request.estimated_tokens();
            if self.exceeds_window(estimate) && self.trim() {
                continue;
            }
            match self.call_model(&request, estimate).await {
                Ok(reply) => {
                    self.learn_token_ratio(reply.usage.input, estimate);
                    self.state.refused = false;
                    if reply.cut_short {
                        tracing::warn!(chat = %self.run.scope.chat, "a reply was cut off by max_tokens or a budget");
                    }
                    self.accept_reply(reply);
                    return Ok(Flow::Next);
                }
                Err(ModelError::Overflow(_)) if self.note_overflow() => return Ok(Flow::Goto(Event::BeforeCompact)),
                Err(ModelError::Overflow(_)) if self.trim() => {}
                Err(ModelError::Filtered(_) | ModelError::Rejected(_)) if self.drop_suspect_input() => {}
                Err(error) => return Err(Halt::Model(error)),
            }
        }
    }

    async fn call_model(&mut self, request: &ModelRequest, estimate: u64) -> Result<Reply, ModelError> {
        let (adapters, scope) = (self.context.adapters, &self.run.scope);
        let input = (estimate as f64 * self.run.token_ratio) as u64;
        let meter = Meter::new(self.context.runtime.clone(), scope.payer(), request.task.clone(), input);
        let (sender, mut news) = mpsc::unbounded_channel();
        let stream = adapters.stream_observer.clone().filter(|_| request.stream);
        let observer = Observer { chat: scope.chat, meter: &meter, stream, news: sender };
        self.restart_stream();
        self.recovery.paid = false;
        let mut call = adapters.request.request(request, &observer);
        let result = loop {
            tokio::select! {
                biased;
                Some(news) = news.recv() => self.take_news(news, request.stream),
                result = &mut call => break result,
            }
        };
        while let Ok(news) = news.try_recv() {
            // The text that came with the end of the call goes out with the answer.
            self.take_news(news, false);
        }
        self.writes.extend(meter.take_writes());
        result
    }

    fn take_news(&mut self, news: News, streaming: bool) {
        match news {
            News::Text(text) if streaming => self.stream(&text),
            News::Text(_) => {}
            News::Restart => self.restart_stream(),
            News::Attempt { step, billable } => {
                self.recovery.paid |= billable;
                self.record(*step);
            }
        }
    }

    fn learn_token_ratio(&mut self, reported: u64, estimate: u64) {
        // A template's fixed overhead would distort the ratio of a tiny request, and some relays report nonsense.
        if reported > 0 && estimate >= 100 {
            self.run.token_ratio = ((reported as f64 / estimate as f64).clamp(0.5, 3.0) * 100.0).round() / 100.0;
            self.state.token_ratio = Some(self.run.token_ratio);
        }
    }
}
