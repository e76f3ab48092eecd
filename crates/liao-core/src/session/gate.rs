//! The gate, which decides whether a companion joins in a group's talk.

use async_trait::async_trait;
use jiff::Timestamp;

use crate::{
    message::Message,
    model::{ModelError, ModelRequest, Reply},
    outcome::Cause,
    pipeline::Scope,
    session::TalkStats,
};

/// Whether to start a run, and why.
#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    /// Whether the bot responds.
    pub respond: bool,
    /// Why, with the numbers that decided.
    pub reason: Cause,
    /// The setting responsible, if one is.
    pub setting: Option<String>,
}

impl Decision {
    /// A decision to respond.
    pub fn respond(reason: impl Into<Cause>) -> Self {
        Self { respond: true, reason: reason.into(), setting: None }
    }

    /// A decision to keep quiet.
    pub fn decline(reason: impl Into<Cause>, setting: Option<&str>) -> Self {
        Self { respond: false, reason: reason.into(), setting: setting.map(str::to_owned) }
    }
}

/// All that a gate goes by. It has no clock, store or chance of its own, so the same input can be put to it again.
#[derive(Debug, Clone, Copy)]
pub struct GateInput<'a> {
    /// The chat and its settings. The triggers are the batch.
    pub scope: &'a Scope,
    /// The end of the log, the batch included, newest first.
    pub recent: &'a [Message],
    /// How much the bot has been talking.
    pub talk: &'a TalkStats,
    /// The setting of a budget that is nearly spent, if one is.
    pub low_budget: Option<&'a str>,
    /// The most that a plugin's [`Expertise`] knows about a question in the batch.
    pub knows: &'a Knows,
    /// The time.
    pub now: Timestamp,
    /// A random number in `0.0..1.0`.
    pub die: f64,
}

/// The model that a gate may ask. The chat pays for it.
#[async_trait]
pub trait Judge: Send + Sync {
    /// Makes the request.
    async fn ask(&self, request: ModelRequest) -> Result<Reply, ModelError>;
}

/// Knows which questions the bot can answer well, such as those in its FAQ. A companion joins in for those.
#[async_trait]
pub trait Expertise: Send + Sync {
    /// What the bot knows about `question`, which was put to the group. Many lines come here, so it must be cheap.
    async fn knows(&self, scope: &Scope, question: &Message) -> Knows;
}

/// What the bot knows about a question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Knows {
    /// Nothing that a model does not.
    Nothing,
    /// Something on this subject, such as a heading in its FAQ. The judge is told.
    Subject(String),
    /// The answer, beyond doubt. No judge is asked.
    Answer,
}

/// Decides whether to join in a group's talk. Addressed messages never reach it.
///
/// ```
/// use liao_core::{async_trait, session::{Decision, GateAdapter, GateInput, Judge}};
///
/// struct QuestionsOnly;
///
/// #[async_trait]
/// impl GateAdapter for QuestionsOnly {
///     async fn decide(&self, input: GateInput<'_>, _: &dyn Judge) -> Decision {
///         let asks = input.scope.triggers.iter().any(|message| message.typed_text().ends_with(['?', '？']));
///         if asks { Decision::respond("a question") } else { Decision::decline("no question", None) }
///     }
/// }
/// ```
#[async_trait]
pub trait GateAdapter: Send + Sync {
    /// Judges a batch.
    async fn decide(&self, input: GateInput<'_>, judge: &dyn Judge) -> Decision;
}
