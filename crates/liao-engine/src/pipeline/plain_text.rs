//! What becomes of a reply that says nothing, or says it in plain text where only tools speak.

use liao_core::{
    model::{Entry, ModelError, ToolCall},
    pipeline::{Ending, Event, Flow, Run},
    session::PlainTextAction,
    tool::ToolKind,
};

use super::{halt::Halt, transcript::WorkingTranscript, triggers};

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

impl PlainText {
    /// The built-in step of `after_request`.
    pub fn judge_reply(&mut self, transcript: &mut WorkingTranscript) -> Result<Flow, Halt> {
        let run = &transcript.run;
        let Some(said) = run.reply.as_ref().map(|reply| &reply.said) else { return Ok(Flow::Next) };
        self.must_call = false;
        if run.scope.options.policies().plain_text_answers {
            return if said.is_empty() { self.judge_silence(transcript) } else { Ok(Flow::Next) };
        }
        let text = Some(said.text.clone()).filter(|text| !text.trim().is_empty());
        if !said.calls.is_empty() {
            self.looked_up = !said.calls.iter().all(|call| is_action(run, call));
            self.unposted = text;
            return Ok(Flow::Next);
        }
        let policy = &transcript.context.adapters.plain_text;
        let owes_words = transcript.progress.said.is_empty() || self.looked_up;
        let action = match (policy, &text) {
            (Some(policy), Some(text)) => policy.on_plain_text(run, text, self.retries),
            (None, _) if owes_words && self.retries == 0 && (text.is_some() || was_asked(transcript)) => {
                PlainTextAction::Retry(REMINDER.into())
            }
            _ => PlainTextAction::Wait,
        };
        self.unposted = text.or(self.unposted.take());
        match action {
            PlainTextAction::Retry(reminder) if has_turns_left(run) => {
                return Ok(self.ask_for_a_call(transcript, reminder));
            }
            PlainTextAction::Stop => transcript.progress.ending = Some(Ending::Stop(Ending::DEFAULT_REST)),
            // A model that cannot be brought to call a tool has still answered.
            _ if owes_words && was_asked(transcript) && policy.is_none() => {
                transcript.run.answer = self.unposted.take()
            }
            _ => {}
        }
        Ok(Flow::Next)
    }

    /// The built-in step of `turn_end`. Some models write their answer beside the call that ends the run.
    pub fn judge_last_turn(&mut self, transcript: &mut WorkingTranscript) -> Flow {
        let progress = &transcript.progress;
        let forgot_to_send = progress.concluded && progress.said.is_empty() && self.unposted.is_some();
        let may_remind =
            self.retries == 0 && has_turns_left(&transcript.run) && transcript.context.adapters.plain_text.is_none();
        if forgot_to_send && may_remind && was_asked(transcript) {
            return self.ask_for_a_call(transcript, REMINDER.into());
        }
        Flow::Next
    }

    /// Someone asked, so silence is a fault of the model's, unless a tool has answered.
    fn judge_silence(&mut self, transcript: &WorkingTranscript) -> Result<Flow, Halt> {
        if !transcript.progress.said.is_empty() || !transcript.progress.done.is_empty() {
            return Ok(Flow::Next);
        }
        if self.retries == 0 && has_turns_left(&transcript.run) {
            self.retries += 1;
            return Ok(Flow::Goto(Event::TurnStart));
        }
        Err(Halt::Model(ModelError::Failed("the model's reply was empty".into())))
    }

    fn ask_for_a_call(&mut self, transcript: &mut WorkingTranscript, reminder: String) -> Flow {
        self.retries += 1;
        self.must_call = true;
        if !reminder.is_empty() {
            transcript.push(Entry::user(reminder));
        }
        Flow::Goto(Event::TurnStart)
    }
}

pub fn is_action(run: &Run, call: &ToolCall) -> bool {
    run.tools.iter().any(|tool| tool.spec.name == call.name && tool.spec.kind == ToolKind::Action)
}

fn has_turns_left(run: &Run) -> bool {
    run.turns < run.scope.options.max_turns
}

/// Whether someone expects words. The end of the model's own wait expects none.
fn was_asked(transcript: &WorkingTranscript) -> bool {
    let scope = &transcript.run.scope;
    triggers::is_prompted(scope, &transcript.state.talk)
        && scope.triggers.iter().any(|message| message.addressed && !triggers::ends_wait(message))
}
