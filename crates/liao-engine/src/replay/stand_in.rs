//! The judge of a replay. It counts what each judging costs, and asks a model only if it is told to.

use liao_core::{
    async_trait,
    bot::MeteredModels,
    message::Message,
    model::{AssistantEntry, ModelError, ModelRequest, Payer, Reply, Usage},
    outcome::{Cause, Outcome},
    session::Judge,
};
use parking_lot::Mutex;
use serde_json::json;

const VERDICT_TOKENS: u64 = 20;

/// What the judge would say, as far as that can be told without it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    /// The log shows what was decided at the time.
    Stored(bool),
    Guessed(bool),
}

impl Verdict {
    /// `guess` holds for lines that were never judged.
    pub fn on<'a>(lines: impl Iterator<Item = &'a Message> + Clone, guess: bool) -> Self {
        let was_refused = |line: &Message| matches!(&line.outcome, Outcome::Declined { reason, .. } if matches!(reason.innermost(), Cause::Judged { .. }));
        if lines.clone().any(|line| line.outcome == Outcome::Sent) {
            Self::Stored(true)
        } else if lines.clone().all(was_refused) {
            Self::Stored(false)
        } else {
            Self::Guessed(guess)
        }
    }

    pub fn is_yes(self) -> bool {
        matches!(self, Self::Stored(true) | Self::Guessed(true))
    }
}

/// The judge of one batch.
pub struct StandIn<'a> {
    /// The real judge, and who pays for it.
    pub models: Option<(&'a dyn MeteredModels, Payer)>,
    pub verdict: Verdict,
    /// The reason that it gives with its own verdict.
    pub reason: &'static str,
    /// What its judging took, once it has been asked.
    pub used: Mutex<Option<Usage>>,
}

#[async_trait]
impl Judge for StandIn<'_> {
    async fn ask(&self, request: ModelRequest) -> Result<Reply, ModelError> {
        let estimate = Usage { input: request.estimated_tokens(), cached: 0, output: VERDICT_TOKENS };
        let reply = match &self.models {
            Some((models, payer)) => models.complete(payer.clone(), request).await?,
            None => {
                let text = json!({ "should_respond": self.verdict.is_yes(), "reason": self.reason }).to_string();
                Reply { said: AssistantEntry { text, ..AssistantEntry::default() }, cut_short: false, usage: estimate }
            }
        };
        *self.used.lock() = Some(if reply.usage.input > 0 { reply.usage } else { estimate });
        Ok(reply)
    }
}
