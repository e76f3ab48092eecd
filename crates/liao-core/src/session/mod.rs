//! Sessions, which decide when a chat runs, with their adapters and their stored state.

mod adapters;
mod gate;
mod state;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;

pub use self::{adapters::*, gate::*, state::*};
use crate::{
    bot::Wakeup,
    ids::{AccountId, ChatId},
    model::ModelError,
    outcome::Outcome,
    settings::ChatSettings,
    store::StoreError,
};

/// The signature under which the engine registers its [`ChatCoreService`].
pub const CHAT_CORE: &str = "default_chatter:service:chat_core";

/// The type of the service [`CHAT_CORE`].
pub type ChatCoreService = Arc<dyn ChatCore>;

/// A session's options. They are the keys of `[chat]`.
pub type SessionOptions = ChatSettings;

/// Makes sessions. It holds no run state.
///
/// While a session of a chat exists, the engine's scheduler leaves that chat to it. The chat may already be active: the
/// session's first step waits for the run in progress, and goes on with the same conversation.
///
/// ```
/// use liao_core::{ids::ChatId, session::{ChatCore, SessionOptions, Step}};
///
/// /// Waits for the chat's next run, and returns its answer.
/// async fn next_answer(core: &dyn ChatCore, chat: ChatId) -> anyhow::Result<Option<String>> {
///     let mut session = core.create_default_session(chat, SessionOptions::default())?;
///     let mut resume = None;
///     loop {
///         match session.step(resume.take()).await {
///             Step::Wait(wait) => resume = Some(session.wait(wait).await),
///             Step::Success(run) => return Ok(run.answer),
///             Step::Stop(_) => return Ok(None),
///             Step::Failure(error) => return Err(error.into()),
///         }
///     }
/// }
/// ```
pub trait ChatCore: Send + Sync {
    /// The adapters that the bot itself uses. Swap any of them and pass them to [`create_session`](Self::create_session).
    fn default_adapters(&self) -> Adapters;

    /// A session with the default adapters.
    fn create_default_session(&self, chat: ChatId, options: SessionOptions) -> Result<Box<dyn Session>, SessionError> {
        self.create_session(chat, options, self.default_adapters())
    }

    /// A session with the caller's adapters.
    fn create_session(
        &self,
        chat: ChatId,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError>;

    /// A session of the same pipeline that stands apart from the chat's conversation, as a sub-agent's does. Its
    /// transcript lives in memory, it posts nothing, and its plain text is its result. The chat pays for it.
    fn create_agent_session(
        &self,
        chat: ChatId,
        name: &str,
        options: SessionOptions,
        adapters: Adapters,
    ) -> Result<Box<dyn Session>, SessionError>;
}

/// One chat's session. It computes the next step and yields; its driver decides when to resume it.
#[async_trait]
pub trait Session: Send {
    /// Does what there is to do, at most one run. `resume` says why it is called; the first call needs no reason.
    async fn step(&mut self, resume: Option<Resume>) -> Step;

    /// Waits as `wait` asks, for a driver that has no scheduler of its own.
    async fn wait(&mut self, wait: Wait) -> Resume;

    /// Waits until all that the bot has said so far has left the outbox and is in the log.
    async fn flush(&mut self);

    /// Follows the session's phase.
    fn phase(&self) -> watch::Receiver<Phase>;
}

/// What a step yields.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// Nothing to do until a message comes or the time is up.
    Wait(Wait),
    /// A run is done, and the session may start again at once.
    Success(Finished),
    /// The conversation has ended. The chat rests this long first.
    Stop(Duration),
    /// A run failed.
    Failure(SessionError),
}

/// What a session waits for: a message, or at most some time.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Wait {
    /// How long at most.
    pub at_most: Option<Duration>,
}

/// A finished run.
#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    /// What became of the messages that caused it.
    pub outcome: Outcome,
    /// Its plain-text answer.
    pub answer: Option<String>,
}

/// Why a session is resumed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resume {
    /// A message has come.
    Message,
    /// The time of a [`Wait`] is up.
    Timer,
    /// A sub-agent or a plugin has something to tell the model; the wake-up's source says which.
    Wakeup(Wakeup),
}

/// Where a session is in the pipeline.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// Between runs.
    #[default]
    WaitUser,
    /// In a run's first turn.
    ModelTurn,
    /// Running tools.
    ToolExec,
    /// In a later turn.
    FollowUp,
}

/// Why a session could not be made, or a run failed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SessionError {
    /// An option is out of range.
    #[error("bad options: {0}")]
    Options(String),
    /// The chat's account has not connected to this node. Chats of `AccountId::LOCAL` need no connection.
    #[error("the account {0} is not connected here")]
    Offline(AccountId),
    /// No model answered.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The store failed.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// An adapter panicked.
    #[error("the run panicked: {0}")]
    Panicked(String),
}
