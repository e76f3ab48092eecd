//! Language models: requests, replies, the transcript and what they cost.

mod tokens;
mod transcript;
mod usage;

use std::{fmt, sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{tokens::*, transcript::*, usage::*};
use crate::{
    host::{MediaKind, MediaRef},
    ids::ChatId,
    tool::ToolSpec,
};

/// A kind of work, which the settings map to a list of models.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(with = "String")]
pub enum Task {
    /// Talks in the chat.
    Actor,
    /// Judges whether to join in. Falls back to the actor.
    Gate,
    /// Runs sub-agents. Falls back to the actor.
    Worker,
    /// Summarises. Falls back to the actor.
    Utility,
    /// Learns about a chat's people and ways from its talk. Falls back to the utility task.
    Learning,
    /// Describes pictures.
    Vision,
    /// Transcribes voice.
    Voice,
    /// Embeds text.
    Embedding,
    /// Scores passages by how well they answer a question.
    Rerank,
    /// Draws pictures, and changes them.
    Image,
    /// Reads text aloud.
    Speech,
    /// A task that the operator named, or one model written as `provider/model`.
    Named(String),
}

impl Task {
    /// The tasks that liao itself asks for.
    pub const BUILT_IN: [Self; 11] = [
        Self::Actor,
        Self::Gate,
        Self::Worker,
        Self::Utility,
        Self::Learning,
        Self::Vision,
        Self::Voice,
        Self::Embedding,
        Self::Rerank,
        Self::Image,
        Self::Speech,
    ];

    /// Its name in the settings.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Actor => "actor",
            Self::Gate => "gate",
            Self::Worker => "worker",
            Self::Utility => "utility",
            Self::Learning => "learning",
            Self::Vision => "vision",
            Self::Voice => "voice",
            Self::Embedding => "embedding",
            Self::Rerank => "rerank",
            Self::Image => "image",
            Self::Speech => "speech",
            Self::Named(name) => name,
        }
    }

    /// Whether its models are language models that take a conversation and write a reply.
    pub fn converses(&self) -> bool {
        !matches!(self, Self::Voice | Self::Embedding | Self::Rerank | Self::Image | Self::Speech)
    }
}

impl From<String> for Task {
    fn from(name: String) -> Self {
        Self::BUILT_IN.into_iter().find(|task| task.as_str() == name).unwrap_or(Self::Named(name))
    }
}

impl From<Task> for String {
    fn from(task: Task) -> Self {
        task.as_str().to_owned()
    }
}

impl fmt::Display for Task {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What is known about a model. It holds no key.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ModelInfo {
    /// `provider/model`.
    pub name: String,
    /// The most tokens that a request and its answer may have together.
    pub context_window: u64,
    /// The most tokens that it may write.
    pub max_tokens: u64,
    /// The media that it takes beside text.
    pub media: Vec<MediaKind>,
    /// What it costs.
    pub price: Price,
}

impl ModelInfo {
    /// The most tokens that a request may have. Half of the window is left for it however large `max_tokens` is.
    pub fn input_room(&self) -> u64 {
        self.context_window - self.max_tokens.min(self.context_window / 2)
    }
}

/// One request to a model.
#[derive(Debug, Clone)]
pub struct ModelRequest {
    /// Chooses the models.
    pub task: Task,
    /// The chat that it is for, which makes a stable cache key.
    pub chat: Option<ChatId>,
    /// The system prompt; may be empty.
    pub system: String,
    /// The tools on offer.
    pub tools: Vec<Arc<ToolSpec>>,
    /// The conversation, as [`valid_history`] leaves it.
    pub history: Vec<Arc<Entry>>,
    /// User text that follows the history in this request only, so it lies outside the cached prefix; may be empty.
    pub tail: String,
    /// Whether the caller wants the text as it is written.
    pub stream: bool,
    /// Whether the reply must be a tool call, where the protocol can demand that. Plain text may still come back.
    pub must_call: bool,
}

impl ModelRequest {
    /// A request of one instruction and one input, without tools.
    pub fn single(task: Task, system: impl Into<String>, input: Entry) -> Self {
        let history = vec![Arc::new(input)];
        Self {
            task,
            chat: None,
            system: system.into(),
            tools: Vec::new(),
            history,
            tail: String::new(),
            stream: false,
            must_call: false,
        }
    }

    /// About how many input tokens it has.
    pub fn estimated_tokens(&self) -> u64 {
        let tools: u64 = self.tools.iter().map(|tool| tool.tokens(estimate_tokens)).sum();
        let history: u64 = self.history.iter().map(|entry| entry.tokens(estimate_tokens)).sum();
        estimate_tokens(&self.system) + tools + history + estimate_tokens(&self.tail)
    }
}

/// A model's complete reply. A stream that was cut off never becomes one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reply {
    /// What it said, which may be nothing.
    pub said: AssistantEntry,
    /// Whether it ran into its output limit.
    pub cut_short: bool,
    /// What the provider reported; zeros if it reported nothing.
    pub usage: Usage,
}

/// Why no model of a task answered, by what the caller should do next. No text in it holds a key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModelError {
    /// Shrink the context and ask again.
    #[error("the context is too long: {0}")]
    Overflow(String),
    /// Drop the input that a content filter refused.
    #[error("a content filter refused the request: {0}")]
    Filtered(String),
    /// A daily budget does not cover the call.
    #[error("the budget `{setting}` is spent")]
    OverBudget {
        /// The budget's setting.
        setting: String,
        /// Whose budget it is.
        budget_scope: BudgetScope,
    },
    /// The task has no model.
    #[error("no model is set for the task `{0}`")]
    NoModel(Task),
    /// Every model refused this very request as invalid, so something in it may be to blame.
    #[error("{0}")]
    Rejected(String),
    /// Retries and fallbacks are used up.
    #[error("{0}")]
    Failed(String),
}

/// Text of a reply as it is written, free of reasoning and tool markup.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delta<'a> {
    /// More text.
    Text(&'a str),
    /// The attempt failed: the text so far is void, and another attempt may follow.
    Restart,
}

/// How one attempt at a call ended.
#[derive(Debug, Clone)]
pub struct Attempt {
    /// The model that was asked.
    pub model: Arc<ModelInfo>,
    /// What the provider reported, if anything.
    pub usage: Option<Usage>,
    /// Whether the provider may charge for it: it was reached, and did not refuse.
    pub billable: bool,
    /// How long it took.
    pub elapsed: Duration,
    /// Why it failed, if it did.
    pub error: Option<String>,
}

/// Follows one call through its retries and fallbacks. The unit type follows nothing.
#[async_trait]
pub trait CallObserver: Send + Sync {
    /// Called before each attempt. An error ends the call with it.
    async fn before_attempt(&self, _model: &Arc<ModelInfo>) -> Result<(), ModelError> {
        Ok(())
    }

    /// The most tokens that the attempt just allowed may write, if a budget covers fewer than the model's `max_tokens`.
    fn output_limit(&self) -> Option<u64> {
        None
    }

    /// Called once after each attempt that was allowed.
    fn after_attempt(&self, _attempt: Attempt) {}

    /// Called with streamed text.
    fn delta(&self, _delta: Delta<'_>) {}

    /// Whether an [`alert`](Self::alert) reaches anyone. If not, it is kept for the next call that meets the problem.
    fn takes_alerts(&self) -> bool {
        true
    }

    /// Called once when a provider starts to need an admin, as for a bad key or no credit.
    fn alert(&self, _problem: &str) {}
}

impl CallObserver for () {}

/// Models by task, with retry and fallback.
#[async_trait]
pub trait Models: Send + Sync {
    /// The model that would be asked first for `task` now.
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>>;

    /// Asks the models of the request's task until one answers.
    async fn complete(&self, request: &ModelRequest, observer: &dyn CallObserver) -> Result<Reply, ModelError>;

    /// One vector for each text, in order, from the `embedding` task.
    async fn embed(&self, _texts: &[String], _observer: &dyn CallObserver) -> Result<Embeddings, ModelError> {
        Err(ModelError::NoModel(Task::Embedding))
    }

    /// How well each text answers `query`, from 0 to 1, by the `rerank` task.
    async fn rerank(
        &self,
        _query: &str,
        _texts: &[String],
        _observer: &dyn CallObserver,
    ) -> Result<Vec<f32>, ModelError> {
        Err(ModelError::NoModel(Task::Rerank))
    }

    /// The words of a stored voice message, from the `voice` task.
    async fn transcribe(&self, _voice: &MediaRef, _observer: &dyn CallObserver) -> Result<String, ModelError> {
        Err(ModelError::NoModel(Task::Voice))
    }

    /// A stored picture, from the `image` task.
    async fn draw(&self, _request: &PictureRequest, _observer: &dyn CallObserver) -> Result<MediaRef, ModelError> {
        Err(ModelError::NoModel(Task::Image))
    }

    /// `text` as a stored voice message, from the `speech` task. A model that lacks `voice` uses its own.
    async fn speak(
        &self,
        _text: &str,
        _voice: Option<&str>,
        _observer: &dyn CallObserver,
    ) -> Result<MediaRef, ModelError> {
        Err(ModelError::NoModel(Task::Speech))
    }
}

/// A picture to draw.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PictureRequest {
    /// What it shows, or what is to change.
    pub prompt: String,
    /// The stored pictures to start from; none for a new one.
    pub originals: Vec<MediaRef>,
}

/// Vectors from one model. Those of different models cannot be compared.
#[derive(Debug, Clone, PartialEq)]
pub struct Embeddings {
    /// The model, as `provider/model`.
    pub model: String,
    /// One vector for each text.
    pub vectors: Vec<Vec<f32>>,
}
