//! The database, as ports that are split by who uses them.

mod archive;
mod knowledge;

use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::broadcast;

pub use self::{archive::*, knowledge::*};
use crate::{
    erasure::Sources,
    ids::{AccountId, ChatId, MessageId, Seq},
    message::{Figure, Message, Outgoing},
    model::{Amount, BudgetScope, Entry, Payer, Reservation, UsageRecord},
    outcome::{Outcome, RunTrace},
    platform::{InReplyTo, RelayedLine},
    plugin::Timer,
    session::ChatState,
};

/// Why the store did not do something.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// Another node has claimed the account since this one did.
    #[error("another node now serves this account")]
    Fenced,
    /// The database is down, locked or full, and no more can be held for it.
    #[error("the database is unavailable: {0}")]
    Unavailable(String),
    /// Part of the database cannot be read. The text gives the cause and the remedy.
    #[error("数据库已损坏 (the database is damaged): {0}")]
    Damaged(String),
    /// Trying again will not help.
    #[error("{0}")]
    Failed(String),
}

impl From<serde_json::Error> for StoreError {
    fn from(error: serde_json::Error) -> Self {
        Self::Failed(format!("a stored value does not have the expected shape: {error}"))
    }
}

/// A message in the outbox.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OutboxItem {
    /// Where it goes.
    pub chat: ChatId,
    /// Its place in the chat's queue.
    pub id: Seq,
    /// The message.
    pub message: Outgoing,
    /// The lines of its text that go out as pictures if they can be drawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub figures: Vec<Figure>,
    /// How long typing it takes, in milliseconds.
    pub typing_ms: u64,
    /// The logged message whose outcome follows this send's.
    pub answers: Option<Seq>,
    /// The message that caused it, which a platform may need to be told.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub in_reply_to: Option<InReplyTo>,
    /// Whether it only goes on with an answer, and so changes that outcome only by not arriving.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub continues: bool,
    /// The run that wrote it.
    pub run: Option<Seq>,
    /// What it was made from.
    #[serde(default, skip_serializing_if = "Sources::is_empty")]
    pub sources: Sources,
    /// Whether it may have gone on the wire.
    pub marked: bool,
    /// Whether it is about the bot rather than part of the talk, so that the model is not shown it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub housekeeping: bool,
    /// The timer that sent it, which fires again if it cannot go out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timer: Option<Box<Timer>>,
    /// Whether it is a remark in shadow mode, which is typed and logged but never sent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shadow: bool,
    /// The position of the message that it quotes if, when it goes out, that is no longer the latest talk.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quotes_if_late: Option<Seq>,
    /// Who pays for reading its text aloud, if it is to go out as a voice message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aloud: Option<Box<Payer>>,
    /// What the log gets, if a downstream bot wrote it. `message` then holds only its words.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub relayed: Option<Box<RelayedLine>>,
    /// Its line in the log, if it was postponed. That line holds its words, so that erasure finds them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub postponed: Option<Seq>,
}

/// One change. The changes of a commit apply in order, all or none.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Write {
    /// Appends a message to the log, and names its chat.
    Log { message: Arc<Message>, chat_title: Option<String> },
    /// Replaces the `segments`, `sources`, `addressed` and `outcome` of a logged message, unless it was taken back.
    /// What it quotes is left out if that has been erased meanwhile.
    Revise(Arc<Message>),
    /// Sets the outcome of logged messages that have not been taken back, and their run if one is given.
    SetOutcome { chat: ChatId, messages: Vec<Seq>, outcome: Outcome, run: Option<Seq> },
    /// Adds an outcome to the earlier ones of logged messages, and leaves the present one.
    AddEarlier { chat: ChatId, messages: Vec<Seq>, outcome: Outcome },
    /// Gives the newest message with this id the outcome `TakenBack`, unless its attention is `Done` or `Hidden`,
    /// and marks the id as [erased](crate::store::Log::was_erased).
    TakeBack { chat: ChatId, id: MessageId },
    /// Has the next run see a message that is dealt with, as it sees an overheard line.
    KeepUnread { chat: ChatId, seq: Seq },
    /// Appends an entry to the transcript.
    Append { chat: ChatId, seq: Seq, entry: Arc<Entry> },
    /// Replaces the session state.
    SaveState { chat: ChatId, state: Box<ChatState> },
    /// Adds a message to the outbox.
    Enqueue(OutboxItem),
    /// Marks a message of the outbox as about to go on the wire, or takes the mark back.
    Mark { chat: ChatId, id: Seq, marked: bool },
    /// Removes a message from the outbox.
    Dequeue { chat: ChatId, id: Seq },
    /// Adds or replaces a timer.
    SetTimer(Timer),
    /// Removes a timer.
    DeleteTimer { chat: ChatId, plugin: String, name: String },
    /// Sets or removes a value in a plugin's key-value store.
    SetValue { plugin: String, key: String, value: Option<Value> },
    /// Books a model call.
    RecordUsage(UsageRecord),
    /// Adds an amount, which may be negative, to what each budget scope has spent on a day.
    Spend { day: Date, budget_scopes: Vec<BudgetScope>, amount: Amount },
    /// Records a run.
    Trace(Box<RunTrace>),
    /// Deletes the entries of a chat's transcript before a position.
    DropTranscript { chat: ChatId, before: Seq },
    /// Deletes the last `count` entries of a chat's transcript.
    DropLastEntries { chat: ChatId, count: usize },
}

/// What an account had left to do when this node took it over.
#[derive(Debug, Clone, Default)]
pub struct Recovered {
    /// No position of the account is above this one.
    pub last_seq: Seq,
    /// Messages that message hooks have yet to see, oldest first.
    pub unscreened: Vec<Message>,
    /// Chats with messages that are due.
    pub due: Vec<ChatId>,
    /// Each chat's [`ChatState::wake_at`].
    pub wakes: Vec<(ChatId, Timestamp)>,
    /// The due time of each timer.
    pub timers: Vec<(ChatId, Timestamp)>,
    /// The outbox, oldest first.
    pub outbox: Vec<OutboxItem>,
    /// The account's latest 200 messages, by which repeated events are known.
    pub recent: Vec<Message>,
}

/// A chat's state and view.
#[derive(Debug, Clone, Default)]
pub struct StoredChat {
    /// The session state.
    pub state: ChatState,
    /// The transcript from [`ChatState::view_from`] on. An entry that cannot be read is left out.
    pub view: Vec<Arc<Entry>>,
    /// The chat's title when it was loaded.
    pub title: Option<Arc<str>>,
}

/// News from other nodes or processes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum StoreNotice {
    /// Another node has claimed this account.
    AccountLost(AccountId),
    /// Another node has set a timer, due then, in this chat.
    TimerSet(ChatId, Timestamp),
}

/// The database. A read sees every commit that has completed.
#[async_trait]
pub trait Store: Log + Directory + Reports + Vectors + KnowledgeStore + Erasing {
    /// Applies `writes` atomically. The commit is queued by this call, not by awaiting it, and commits apply in the
    /// order of their calls; those of many chats share a transaction. While the database is down they are held and
    /// retried, within a bound.
    ///
    /// With `fence`, the commit fails with [`StoreError::Fenced`] unless this node holds the claim on that account.
    fn commit(&self, fence: Option<AccountId>, writes: Vec<Write>) -> BoxFuture<'static, Result<(), StoreError>>;

    /// Makes this node the one that serves `account`. Returns what is left to do, or nothing if it already was.
    async fn claim(&self, account: &AccountId) -> Result<Option<Recovered>, StoreError>;

    /// Gives up the claim on `account`, if this node holds it, so that the next claim returns what is left to do.
    async fn release(&self, account: &AccountId) -> Result<(), StoreError>;

    /// News from other nodes.
    fn notices(&self) -> broadcast::Receiver<StoreNotice>;

    /// A chat's state and view; empty ones for a chat that is new.
    async fn load_chat(&self, chat: &ChatId) -> Result<StoredChat, StoreError>;

    /// What a run may be shown, oldest first, by [`Attention`](crate::outcome::Attention): the oldest `due` messages that are
    /// `Screening` or `Due`, wherever they lie; and after `cursor`, the newest `due` that are `Held` and the newest
    /// `context` that are `Context`.
    async fn unread(&self, chat: &ChatId, cursor: Seq, due: usize, context: usize) -> Result<Vec<Message>, StoreError>;

    /// A chat's timers, soonest first.
    async fn timers(&self, chat: &ChatId) -> Result<Vec<Timer>, StoreError>;

    /// What waits in a chat's outbox, oldest first.
    async fn queued(&self, chat: &ChatId) -> Result<Vec<OutboxItem>, StoreError>;

    /// Sets an amount aside, atomically across nodes. If a budget would be passed, nothing is set aside, and its
    /// scope is returned with what it has spent.
    async fn reserve(&self, reservation: Reservation) -> Result<Option<(BudgetScope, Amount)>, StoreError>;

    /// A value of a plugin's key-value store.
    async fn value(&self, plugin: &str, key: &str) -> Result<Option<Value>, StoreError>;

    /// The first `limit` values of a plugin whose keys start with `prefix`, in the byte order of their keys.
    async fn values(&self, plugin: &str, prefix: &str, limit: usize) -> Result<Vec<(String, Value)>, StoreError>;

    /// Whether commits are getting through, or why not. Damage that was met once is reported until the store closes.
    fn health(&self) -> Result<(), StoreError>;

    /// Writes what is queued, makes it durable and lets go of the database.
    async fn close(&self);
}
