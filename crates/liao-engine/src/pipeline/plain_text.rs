//! What becomes of a reply that says nothing, or says it in plain text where only tools speak.

use std::sync::Arc;

use liao_core::{Ending, Entry, Event, Flow, ModelError, NoteSource, Origin, PlainTextAction, ToolCall, ToolKind};

use super::{Halt, Pipeline};

const REMINDER: &str =
    "(Nobody saw that: plain text is not posted. Call send_text to say it, or pass_and_wait to say nothing.)";

#[derive(Default)]
pub struct PlainText {
    retries: u32,
    /// Whether the next reply must be a call.
    pub must_call: bool,
    /// The latest plain text that the chat has not seen.
    pub unposted: Option<String>,
    /// Whether the model's last calls told it something, which it has yet to pass on.
    looked_up: bool,
}

impl Pipeline<'_> {
    /// The built-in step of `after_request`.
    pub(super) fn judge_reply(&mut self) -> Result<Flow, Halt> {
        let Some(said) = self.run.reply.as_ref().map(|reply| &reply.said) else { return Ok(Flow::Next) };
        self.plain_text.must_call = false;
        if self.run.scope.options.policies().plain_text_answers {
            return if said.is_empty() { self.judge_silence() } else { Ok(Flow::Next) };
        }
        let text = Some(said.text.clone()).filter(|text| !text.trim().is_empty());
        if !said.calls.is_empty() {
            let is_action = |call: &ToolCall| {
                self.run.tools.iter().any(|tool| tool.spec.name == call.name && tool.spec.kind == ToolKind::Action)
            };
            self.plain_text.looked_up = !said.calls.iter().all(is_action);
            self.plain_text.unposted = text;
            return Ok(Flow::Next);
        }
        let owes_words = self.progress.said.is_empty() || self.plain_text.looked_up;
        let action = match (&self.context.adapters.plain_text, &text) {
            (Some(policy), Some(text)) => policy.on_plain_text(&self.run, text, self.plain_text.retries),
            (None, _) if owes_words && self.plain_text.retries == 0 && (text.is_some() || self.was_asked()) => {
                PlainTextAction::Retry(REMINDER.into())
            }
            _ => PlainTextAction::Wait,
        };
        self.plain_text.unposted = text.or(self.plain_text.unposted.take());
        match action {
            PlainTextAction::Retry(reminder) if self.has_turns_left() => return Ok(self.ask_for_a_call(reminder)),
            PlainTextAction::Stop => self.ask_to_end(Ending::Stop(Ending::DEFAULT_REST)),
            // A model that cannot be brought to call a tool has still answered.
            _ if owes_words && self.was_asked() && self.context.adapters.plain_text.is_none() => {
                self.run.answer = self.plain_text.unposted.take();
            }
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// The built-in step of `turn_end`. Some models write their answer beside the call that ends the run.
    pub(super) fn judge_last_turn(&mut self) -> Flow {
        let forgot_to_send = self.progress.concluded
            && self.progress.said.is_empty()
            && self.plain_text.unposted.is_some()
            && self.plain_text.retries == 0;
        if forgot_to_send && self.was_asked() && self.has_turns_left() && self.context.adapters.plain_text.is_none() {
            return self.ask_for_a_call(REMINDER.into());
        }
        Flow::Next
    }

    /// Someone asked, so silence is a fault of the model's, unless a tool has answered.
    fn judge_silence(&mut self) -> Result<Flow, Halt> {
        if !self.progress.said.is_empty() || !self.progress.done.is_empty() {
            return Ok(Flow::Next);
        }
        if self.plain_text.retries == 0 && self.has_turns_left() {
            self.plain_text.retries += 1;
            return Ok(Flow::Goto(Event::TurnStart));
        }
        Err(Halt::Model(ModelError::Failed("the model's reply was empty".into())))
    }

    fn ask_for_a_call(&mut self, reminder: String) -> Flow {
        self.plain_text.retries += 1;
        self.plain_text.must_call = true;
        if !reminder.is_empty() {
            self.push_fresh(Arc::new(Entry::user(reminder)));
        }
        Flow::Goto(Event::TurnStart)
    }

    fn has_turns_left(&self) -> bool {
        self.run.turns < self.run.scope.options.max_turns
    }

    /// Whether someone expects words. The end of the model's own wait expects none.
    fn was_asked(&self) -> bool {
        let is_timer = |origin: &Origin| matches!(origin, Origin::Note { source: NoteSource::Timer, .. });
        self.is_prompted()
            && self.run.scope.triggers.iter().any(|message| message.addressed && !is_timer(&message.origin))
    }
}
