//! The running bot, as plugins and the API use it.

mod clock;

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::broadcast;

pub use self::clock::*;
use crate::{
    erasure::Sources,
    host::MediaRef,
    ids::{AccountId, ChatId, Seq, UserId},
    message::{MemberEvent, Message, Notice, Outgoing, Sender, WakeupSource},
    model::{Embeddings, ModelError, ModelInfo, ModelRequest, Payer, PictureRequest, Reply, Task},
    outcome::{Outcome, RunTrace},
    permissions::Authority,
    platform::{ClockSkew, DownstreamStatus, Platform, Trouble},
    plugin::{Registry, Timer},
    settings::{LiveSettings, Settings},
    store::{Directory, KnowledgeStore, Log, Reports, StoreError, Vectors},
};

/// The state of a bot account. Being connected, logged in and able to send are three things.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AccountStatus {
    /// Its id.
    pub id: AccountId,
    /// Its nickname, once the gateway has told it.
    pub nickname: Option<String>,
    /// What people call its platform, once it has connected.
    #[serde(default)]
    pub platform: String,
    /// Whether anyone can find it on its platform and write to it.
    #[serde(default)]
    pub public: bool,
    /// What keeps it from working as it should, if its platform can tell.
    #[serde(default)]
    pub trouble: Option<Trouble>,
    /// Whether its gateway is connected to this node.
    pub connected: bool,
    /// Whether another node has taken it over since.
    pub elsewhere: bool,
    /// Whether it is logged in, if the gateway has said.
    pub online: Option<bool>,
    /// Whether sends are getting through, if any was tried.
    pub can_send: Option<bool>,
    /// How many seconds its gateway's clock is ahead of this machine's, if they differ by a minute or more.
    pub clock_skew_seconds: Option<ClockSkew>,
    /// Whether its gateway kept back the bytes of a picture or a voice when last asked, if it was asked.
    pub media_withheld: Option<bool>,
    /// The bots behind liao, by name.
    #[serde(default)]
    pub downstream: Vec<DownstreamStatus>,
}

/// Something for the model's eyes that wakes a chat.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wakeup {
    /// Who leaves it.
    pub source: WakeupSource,
    /// What it says.
    pub text: String,
    /// The rights of whoever caused it, which the run inherits.
    pub authority: Authority,
}

/// Text that follows the history in a chat's runs.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Reminder")]
pub struct PinnedText {
    /// What it says.
    pub text: String,
    /// Whether it is shown in one run only, rather than until it is removed.
    pub once: bool,
}

/// An order to a chat. None of them waits for a run, so a hook or a tool may give one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Control {
    /// Cancels the run, and what it has yet to send.
    Cancel,
    /// Cancels, and also ends the chat's wait and its sub-agents.
    Stop,
    /// Stops, and starts the conversation afresh. The log stays.
    Reset,
    /// Keeps the bot from speaking until then. A time in the past ends the quiet.
    Quiet(Timestamp),
    /// Erases this person up to now. See [`Chats::erase`].
    Erase(UserId),
}

/// Something that happened on this node.
#[derive(Debug, Clone)]
pub enum BotEvent {
    /// A message was logged or revised, the bot's own included.
    Message(Arc<Message>),
    /// Messages got a new outcome.
    Outcome {
        /// Their chat.
        chat: ChatId,
        /// Their positions.
        messages: Vec<Seq>,
        /// The outcome.
        outcome: Outcome,
    },
    /// A run of the chat's own, not a sub-agent's, ended.
    Run(Arc<RunTrace>),
    /// Someone joined, left, asks for something or edited a message.
    Notice(Arc<Notice>),
    /// An account's state changed.
    Account(AccountStatus),
    /// A chat was given an order.
    Control(ChatId, Control),
}

/// Resolves to what became of a queued message: `Sent`, `SendUnconfirmed`, `SendFailed`, `Postponed`, `Blocked` or
/// `Muted`; or `Sending` if its account is not connected here. Dropping it changes nothing.
pub type Receipt = BoxFuture<'static, Outcome>;

/// A picture that the day's allowance covers. It is drawn while it is awaited.
pub type PendingPicture = BoxFuture<'static, Result<MediaRef, ModelError>>;

/// The running bot, in parts. Keep the whole, or only the part that you need.
///
/// What is asked of a chat whose account is elsewhere or offline is stored, and done when that is possible.
///
/// ```
/// use liao_core::{bot::Bot, ids::ChatId, message::Outgoing, store::MessageQuery};
///
/// async fn count_lines(bot: &Bot, chat: &ChatId) -> anyhow::Result<()> {
///     let lines = bot.log.messages(MessageQuery::latest(chat, 100)).await?;
///     drop(bot.outbox.send(chat, Outgoing::text(format!("{} lines so far", lines.len()))).await?);
///     Ok(())
/// }
/// ```
pub struct Bot {
    /// The settings, as they change.
    pub settings: LiveSettings,
    /// The clock.
    pub clock: Clock,
    /// The components of all plugins.
    pub registry: Registry,
    /// What happens on this node.
    pub events: Events,
    /// What was said.
    pub log: Arc<dyn Log>,
    /// Which chats there are.
    pub directory: Arc<dyn Directory>,
    /// The traces and the books.
    pub reports: Arc<dyn Reports>,
    /// Search by meaning.
    pub vectors: Arc<dyn Vectors>,
    /// The knowledge bases.
    pub knowledge: Arc<dyn KnowledgeStore>,
    /// The bot's accounts.
    pub accounts: Arc<dyn Accounts>,
    /// The models, within the budgets.
    pub models: Arc<dyn MeteredModels>,
    /// Sending.
    pub outbox: Arc<dyn Outbox>,
    /// Waking, stopping and erasing.
    pub chats: Arc<dyn Chats>,
    /// Stored timers.
    pub timers: Arc<dyn Timers>,
}

impl Bot {
    /// The settings in force.
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.get()
    }
}

/// Tells what happens to whoever listens. Clones share the listeners.
#[derive(Clone)]
pub struct Events(broadcast::Sender<BotEvent>);

impl Default for Events {
    fn default() -> Self {
        Self(broadcast::Sender::new(256))
    }
}

impl Events {
    /// Follows what happens. A receiver that falls behind misses events.
    pub fn subscribe(&self) -> broadcast::Receiver<BotEvent> {
        self.0.subscribe()
    }

    /// Whether anyone listens.
    pub fn is_followed(&self) -> bool {
        self.0.receiver_count() > 0
    }

    /// Tells of an event.
    pub fn emit(&self, event: BotEvent) {
        // An error only means that nobody is listening.
        let _ = self.0.send(event);
    }
}

/// The bot's accounts.
pub trait Accounts: Send + Sync {
    /// Those that have connected since the start, or have failed to.
    fn statuses(&self) -> Vec<AccountStatus>;

    /// An account's connection, while it has one here.
    fn platform(&self, account: &AccountId) -> Option<Arc<dyn Platform>>;
}

/// The models. Each call is held to the budgets, and booked to its `payer`.
#[async_trait]
pub trait MeteredModels: Send + Sync {
    /// The model that would be asked first for `task`.
    fn model(&self, task: &Task) -> Option<Arc<ModelInfo>>;

    /// Calls a model.
    async fn complete(&self, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError>;

    /// Calls a model. Whatever its task, the call is booked as `plugin:NAME`.
    async fn complete_for(&self, plugin: &str, payer: Payer, request: ModelRequest) -> Result<Reply, ModelError>;

    /// Calls a model for something that nobody asked for and that can wait. Whatever its task, the call is booked as
    /// `learning`. It is refused as [`ModelError::OverBudget`] beyond `limits.learning_share`, or near a budget's end.
    async fn learn(&self, chat: &ChatId, request: ModelRequest) -> Result<Reply, ModelError>;

    /// Turns texts into vectors with the `embedding` task.
    async fn embed(&self, payer: Payer, texts: &[String]) -> Result<Embeddings, ModelError>;

    /// Scores each text from 0 to 1 by how well it answers `query`, with the `rerank` task.
    async fn rerank(&self, payer: Payer, query: &str, texts: &[String]) -> Result<Vec<f32>, ModelError>;

    /// Turns a voice message into words with the `voice` task.
    async fn transcribe(&self, payer: Payer, voice: &MediaRef) -> Result<String, ModelError>;

    /// Orders a picture from the `image` task. It returns at once, with an error if the day's pictures are used up.
    async fn draw(&self, payer: Payer, request: PictureRequest) -> Result<PendingPicture, ModelError>;
}

/// The way out. A message is stored, paced, checked for blocked words and sent at most once.
#[async_trait]
pub trait Outbox: Send + Sync {
    /// Queues a message. Its text is sent as it is, with no typing delay.
    async fn send(&self, chat: &ChatId, message: Outgoing) -> Result<Receipt, StoreError>;

    /// Like [`send`](Self::send), for a message that was made from `sources`, and is erased with them.
    async fn send_derived(&self, chat: &ChatId, message: Outgoing, sources: Sources) -> Result<Receipt, StoreError>;

    /// Like [`send`](Self::send), for a plugin's answer to a message. It counts against the sender's rate limit, so it
    /// may go out late, or not at all in a flood.
    async fn reply(&self, to: &Message, messages: Vec<Outgoing>) -> Result<(), StoreError>;

    /// Like [`send`](Self::send), for a message that no model may see, such as a stranger's words for an admin. It is
    /// erased with any of the people whom it is `about`.
    async fn notify(&self, chat: &ChatId, message: Outgoing, about: Vec<UserId>) -> Result<(), StoreError>;

    /// Like [`send`](Self::send), for the result of slow work that the message `to` led to. It is erased with `sources`.
    async fn send_result(&self, to: &Message, message: Outgoing, sources: Sources) -> Result<Receipt, StoreError>;
}

/// What can be asked of a chat's conversation.
#[async_trait]
pub trait Chats: Send + Sync {
    /// Logs a wake-up and wakes the chat with it.
    async fn wake(&self, chat: &ChatId, wakeup: Wakeup) -> Result<(), StoreError>;

    /// Logs what happened to a member, as a line that the model sees and that wakes nobody.
    async fn record(&self, chat: &ChatId, member: Sender, event: MemberEvent) -> Result<(), StoreError>;

    /// Sets or removes a chat's pinned text of this name.
    async fn pin(&self, chat: &ChatId, name: &str, pinned: Option<PinnedText>) -> Result<(), StoreError>;

    /// Gives a chat an order.
    async fn control(&self, chat: &ChatId, control: Control) -> Result<(), StoreError>;

    /// Orders that what a person wrote in a chat up to a position be erased, with all that was made from it. The future
    /// that it returns resolves when the log, the transcript and every [`Eraser`](crate::erasure::Eraser) are done. Dropping
    /// that changes nothing, and a hook or a tool must not wait for it.
    async fn erase(&self, chat: &ChatId, person: &UserId, until: Seq) -> Result<BoxFuture<'static, ()>, StoreError>;

    /// Resolves once the chat has next been stopped or reset on this node.
    fn stopped(&self, chat: &ChatId) -> BoxFuture<'static, ()>;
}

/// Timers that outlive a restart.
#[async_trait]
pub trait Timers: Send + Sync {
    /// A chat's timers, soonest first.
    async fn list(&self, chat: &ChatId) -> Result<Vec<Timer>, StoreError>;

    /// Stores a timer, replacing one of the same chat, plugin and name.
    async fn set(&self, timer: Timer) -> Result<(), StoreError>;

    /// Removes a timer.
    async fn cancel(&self, chat: &ChatId, plugin: &str, name: &str) -> Result<(), StoreError>;
}
