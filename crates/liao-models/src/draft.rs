//! A reply while it arrives, in terms that all protocols share.

use std::{mem, sync::Arc};

use liao_core::{
    model::{AssistantEntry, CallObserver, Delta, ModelInfo, ProviderState, Reply, Usage},
    tool::ToolSpec,
};
use serde_json::Value;

use crate::{
    calls::{self, DraftCall},
    conversation::is_portable_id,
    fault::{Fault, Kind},
    quirks::{Quirk, Quirks},
    scrub::Scrubber,
};

const MAX_CALLS: usize = 256;

#[derive(Default)]
pub(crate) struct Draft<'a> {
    pub(crate) calls: Vec<DraftCall>,
    pub(crate) finish_reason: Option<String>,
    /// Whether the provider has said that nothing follows.
    pub(crate) done: bool,
    pub(crate) usage: Option<Usage>,
    scrubber: Scrubber,
    /// Who gets the text as it is written.
    observer: Option<&'a dyn CallObserver>,
    quirks: Quirks,
    /// How much of the text the observer has.
    delivered: usize,
}

impl<'a> Draft<'a> {
    pub(crate) fn new(observer: Option<&'a dyn CallObserver>, quirks: Quirks) -> Self {
        Self { observer, quirks, ..Self::default() }
    }

    pub(crate) fn push_text(&mut self, more: &str) {
        self.scrub(|scrubber| scrubber.push(more));
        // What has been posted cannot be taken back when a closing tag shows it to be reasoning.
        let starts_clean = self.quirks.has(Quirk::StartsClean) && !self.quirks.has(Quirk::UnopenedThink);
        if starts_clean || self.scrubber.reasoning_is_over {
            self.deliver();
        }
    }

    /// Voids the text so far.
    pub(crate) fn clear_text(&mut self) {
        self.scrubber = Scrubber::default();
        self.retract();
    }

    /// Notes that reasoning comes apart from the text.
    pub(crate) fn saw_reasoning(&mut self) {
        self.scrubber.reasoning_is_over = true;
    }

    pub(crate) fn has_text(&self) -> bool {
        !self.scrubber.text.is_empty()
    }

    pub(crate) fn met_unopened_think(&self) -> bool {
        self.scrubber.met_unopened_think
    }

    pub(crate) fn set_finish_reason(&mut self, reason: &Value) {
        if let Some(reason) = reason.as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_lowercase());
        }
    }

    pub(crate) fn start_call(&mut self, call: DraftCall) -> Result<(), Fault> {
        if self.calls.len() == MAX_CALLS {
            return Err(Fault::new(Kind::Unusable, format!("the reply has over {MAX_CALLS} tool calls")));
        }
        self.calls.push(call);
        Ok(())
    }

    /// Ends a reply that arrived whole and was allowed `max_tokens`. `echo` sees the calls with their final ids.
    pub(crate) fn finish(
        &mut self,
        model: &ModelInfo,
        max_tokens: u64,
        tools: &[Arc<ToolSpec>],
        echo: impl FnOnce(&mut Self) -> Value,
    ) -> Result<Reply, Fault> {
        // llama.cpp's Responses calls a reply complete that it cut, so without a reason the count must tell.
        let used_up = self.finish_reason.is_none() && self.usage.is_some_and(|usage| usage.output == max_tokens);
        let cut_short = self.check_finish_reason()? || used_up;
        self.scrub(Scrubber::finish);
        if cut_short && self.quirks.has(Quirk::UnopenedThink) && !self.scrubber.reasoning_is_over {
            self.clear_text();
        }
        if let Some(last) = self.calls.last_mut().filter(|_| cut_short) {
            last.mark_as_cut_off();
        }
        self.calls = calls::distinct(mem::take(&mut self.calls));
        if !self.has_text() && self.calls.is_empty() {
            if cut_short {
                return Err(Fault::new(Kind::Unusable, "the output limit came before any answer; raise `max_tokens`"));
            } else if self.scrubber.met_markup {
                return Err(Fault::new(Kind::Passing, "the reply is only tool markup, which the server did not parse"));
            }
        }
        if self.observer.is_none() {
            self.scrubber.text.truncate(self.scrubber.text.trim_end().len());
        }
        self.deliver();
        let data = echo(self);
        let has_own_ids = self.calls.iter().any(|call| !is_portable_id(&call.id));
        let echo = (has_own_ids || !data.is_null()).then(|| ProviderState { model: model.name.clone(), data });
        let calls = self.calls.drain(..).map(|call| call.finish(tools));
        let said = AssistantEntry { text: mem::take(&mut self.scrubber.text), calls: calls.collect(), echo };
        Ok(Reply { said, cut_short, usage: self.usage.unwrap_or_default() })
    }

    /// Whether the reply ran into a limit, unless it is no reply at all.
    fn check_finish_reason(&self) -> Result<bool, Fault> {
        let reason = self.finish_reason.as_deref().unwrap_or_default();
        let kind = match reason {
            "length" | "max_tokens" | "max_output_tokens" => return Ok(true),
            "model_context_window_exceeded" if self.has_text() || !self.calls.is_empty() => return Ok(true),
            "model_context_window_exceeded" => Kind::Overflow,
            "sensitive" | "refusal" | "safety" | "prohibited_content" | "recitation" | "blocklist" | "spii" => {
                Kind::Filtered
            }
            _ if reason.starts_with("content_filter") => Kind::Filtered,
            "insufficient_system_resource" | "aborted" | "abort" | "network_error" | "error" => Kind::Passing,
            // Gemini could not parse the call that its model wrote.
            "malformed_function_call" | "unexpected_tool_call" => Kind::Passing,
            _ if reason.starts_with("function_call_filter") => Kind::Passing,
            _ => return Ok(false),
        };
        Err(Fault::new(kind, format!("the reply ended with `{reason}`")))
    }

    fn scrub(&mut self, step: impl FnOnce(&mut Scrubber)) {
        let was_reasoning = self.scrubber.met_unopened_think;
        step(&mut self.scrubber);
        if self.scrubber.met_unopened_think != was_reasoning {
            self.retract();
        }
    }

    fn deliver(&mut self) {
        if let Some(observer) = self.observer.filter(|_| self.delivered < self.scrubber.text.len()) {
            observer.delta(Delta::Text(&self.scrubber.text[self.delivered..]));
            self.delivered = self.scrubber.text.len();
        }
    }

    /// Tells the observer that what it has is void.
    pub(crate) fn retract(&mut self) {
        if let Some(observer) = self.observer.filter(|_| self.delivered > 0) {
            observer.delta(Delta::Restart);
            self.delivered = 0;
        }
    }
}
