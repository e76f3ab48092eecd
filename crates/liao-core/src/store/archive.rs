//! The ports to the database, one for each kind of reader.

use async_trait::async_trait;
use jiff::{Timestamp, civil::Date};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    erasure::Erased,
    ids::{AccountId, ChatId, MessageId, Realm, Seq, ShortId, UserId},
    message::Message,
    model::{Amount, BudgetScope, Usage},
    outcome::RunTrace,
    search::{Floor, Query, Statistics},
    store::StoreError,
};

/// Which messages of one chat to read. They come newest first.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MessageQuery {
    /// The chat. No query spans chats, so none can carry a private fact into a group.
    pub chat: ChatId,
    /// Words to look for. Messages with all of them come first, then, where room is left, those with some.
    pub text: Option<String>,
    /// Only this person's.
    pub speaker: Option<UserId>,
    /// Only those written then or later.
    pub since: Option<Timestamp>,
    /// Only those written before then.
    pub until: Option<Timestamp>,
    /// Only those before this position, for paging.
    pub before: Option<Seq>,
    /// Only those after this position.
    pub after: Option<Seq>,
    /// Whether to include those that no model may see: [`Attention`](crate::outcome::Attention) `Hidden` and `Screening`.
    pub include_hidden: bool,
    /// Whether the oldest come first, for reading onwards from `after`. A query with a `text` ignores it.
    pub oldest_first: bool,
    /// How many at most.
    pub limit: usize,
}

impl MessageQuery {
    /// Whether a message of its chat passes, its text aside.
    pub fn admits(&self, message: &Message) -> bool {
        (self.include_hidden || message.is_visible())
            && self.speaker.as_ref().is_none_or(|speaker| *speaker == message.sender.id)
            && self.since.is_none_or(|since| message.at >= since)
            && self.until.is_none_or(|until| message.at < until)
            && self.before.is_none_or(|before| message.seq < before)
            && self.after.is_none_or(|after| message.seq > after)
    }

    /// The latest `limit` messages of `chat` that a model may see.
    pub fn latest(chat: &ChatId, limit: usize) -> Self {
        Self {
            chat: chat.clone(),
            text: None,
            speaker: None,
            since: None,
            until: None,
            before: None,
            after: None,
            include_hidden: false,
            oldest_first: false,
            limit,
        }
    }
}

/// A search for the messages that may bear on something.
#[derive(Debug, Clone, PartialEq)]
pub struct CandidateQuery {
    /// Which messages may be found, and how many. Its text is not used.
    pub among: MessageQuery,
    /// What to look for.
    pub query: Query,
    /// What a message must reach.
    pub floor: Floor,
    /// Whether to find nothing for a query that has only words which this chat says all the time.
    pub skips_everyday_talk: bool,
    /// Those whose messages count for more, as do those of anyone whom the query names.
    pub favoured: Vec<UserId>,
    /// Messages that are not to be found, in order.
    pub except: Vec<Seq>,
}

/// The messages whose own words fit a query best, with the talk around them.
#[derive(Debug, Clone, Default)]
pub struct Candidates {
    /// Of the whole chat, for [`rank_among`](crate::search::rank_among).
    pub statistics: Statistics,
    /// Each is messages that followed each other: those found, and two to either side, which may not pass the filter.
    pub stretches: Vec<Vec<Message>>,
}

/// A chat in a list.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct ChatSummary {
    /// The chat.
    #[serde(flatten)]
    pub chat: ChatId,
    /// The group's or the person's name.
    pub title: Option<String>,
    /// Its latest message.
    pub last: Option<Message>,
}

/// What usage is summed by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum UsageBy {
    /// The hour, keyed by its start in RFC 3339.
    Hour,
    /// The chat, keyed `account/key`.
    Chat,
    /// The person, keyed by id; empty for calls that nobody caused.
    Person,
    /// The task.
    Task,
    /// The model.
    Model,
}

/// Which usage to sum.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UsageQuery {
    /// From the hour that holds this moment.
    pub since: Timestamp,
    /// Only this chat's.
    pub chat: Option<ChatId>,
    /// Only this person's.
    pub person: Option<UserId>,
    /// What to sum by. Hours come in order; all else costliest first.
    pub by: UsageBy,
    /// How many rows at most.
    pub limit: usize,
}

/// Summed usage.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct UsageRow {
    /// What it is summed by; see [`UsageBy`].
    pub key: String,
    /// Attempts at model calls.
    pub calls: u64,
    /// Those that failed.
    pub failures: u64,
    /// Their tokens.
    pub usage: Usage,
    /// Their cost, in millionths of the operator's currency.
    pub micros: i64,
}

/// The messages of one hour.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Activity {
    /// The hour's start.
    #[schemars(with = "String")]
    pub hour: Timestamp,
    /// Messages from people.
    pub heard: u64,
    /// Messages from the bot.
    pub sent: u64,
}

/// How many messages were ever logged, erased ones included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct MessageCounts {
    /// Messages from people.
    pub heard: u64,
    /// Messages from the bot.
    pub sent: u64,
}

/// Which runs to read. They come newest first.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunQuery {
    /// Only this chat's.
    pub chat: Option<ChatId>,
    /// Only those with a lower id. With a limit of 1, `id + 1` finds one run.
    pub before: Option<Seq>,
    /// Only those whose outcome is `ProviderFailed`, `Refused`, `OverBudget` or `Aborted`.
    pub failed: bool,
    /// How many at most.
    pub limit: usize,
}

/// What to erase for good, from the search index and the vectors too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Erasure {
    /// What [`Erasing::trace`] has listed in one chat's log. The transcript is the engine's to rewrite, so use
    /// [`Chats::erase`](crate::bot::Chats::erase).
    Traced(Box<Erased>),
    /// All messages older than this.
    MessagesBefore(Timestamp),
    /// All traces older than this, and what the budget scopes spent on days that have ended everywhere by then.
    TracesBefore(Timestamp),
}

/// What was said.
#[async_trait]
pub trait Log: Send + Sync {
    /// Messages of one chat.
    async fn messages(&self, query: MessageQuery) -> Result<Vec<Message>, StoreError>;

    /// Messages of one chat that are worth ranking.
    async fn candidates(&self, query: CandidateQuery) -> Result<Candidates, StoreError>;

    /// The newest message of a chat with this platform id, whatever its outcome.
    async fn message(&self, chat: &ChatId, id: &MessageId) -> Result<Option<Message>, StoreError>;

    /// Likewise, by the id that a model was shown.
    async fn message_called(&self, chat: &ChatId, id: ShortId) -> Result<Option<Message>, StoreError>;

    /// The message at this position, whatever its outcome.
    async fn message_at(&self, chat: &ChatId, seq: Seq) -> Result<Option<Message>, StoreError>;

    /// Whoever has written in a chat under this short id.
    async fn speaker_called(&self, chat: &ChatId, id: ShortId) -> Result<Option<UserId>, StoreError>;

    /// The name under which a person last wrote in a chat.
    async fn speaker_name(&self, chat: &ChatId, person: &UserId) -> Result<Option<String>, StoreError>;

    /// The person whom a model means by this id. A OneBot id is its own short id, so its owner need not have written.
    async fn person_called(&self, chat: &ChatId, id: ShortId) -> Result<Option<UserId>, StoreError> {
        // Made-up senders can be of any realm.
        if chat.account.is_local() {
            return Ok(self.speaker_called(chat, id).await?.or(Some(UserId::onebot(id.0))));
        }
        if chat.account.realm() == Realm::ONEBOT {
            return Ok(Some(UserId::onebot(id.0)));
        }
        self.speaker_called(chat, id).await
    }

    /// Whether a message that the log lacks may have been erased or taken back, and so must not be shown.
    async fn was_erased(&self, chat: &ChatId, id: &MessageId, sender: &UserId) -> Result<bool, StoreError>;

    /// When a person was last erased from a chat. What they wrote until then must not be logged again.
    async fn erased_at(&self, chat: &ChatId, person: &UserId) -> Result<Option<Timestamp>, StoreError>;
}

/// Which chats there are.
#[async_trait]
pub trait Directory: Send + Sync {
    /// Chats, most recently active first.
    async fn chats(&self, offset: usize, limit: usize) -> Result<Vec<ChatSummary>, StoreError>;

    /// Likewise, those whose title or id holds `text`, whatever the case of its ASCII letters.
    async fn chats_matching(&self, text: &str, offset: usize, limit: usize) -> Result<Vec<ChatSummary>, StoreError>;

    /// An account's chats, most recently active first.
    async fn recent_chats(&self, account: &AccountId, limit: usize) -> Result<Vec<ChatId>, StoreError>;

    /// One chat, if anything was said in it.
    async fn chat(&self, chat: &ChatId) -> Result<Option<ChatSummary>, StoreError>;

    /// The chats in which a person has written, or that have a join or a notification about them.
    async fn chats_of(&self, person: &UserId) -> Result<Vec<ChatId>, StoreError>;
}

/// The traces and the books.
#[async_trait]
pub trait Reports: Send + Sync {
    /// Traces of runs.
    async fn runs(&self, query: RunQuery) -> Result<Vec<RunTrace>, StoreError>;

    /// Of the latest 10,000 messages, the bot's that were refused or blocked, and those that the judge failed on.
    /// They come newest first.
    async fn failed_messages(&self, limit: usize) -> Result<Vec<Message>, StoreError>;

    /// Whether a model has answered a person on a chat platform, ever. Erasing the messages does not undo it.
    async fn has_answered(&self) -> Result<bool, StoreError>;

    /// Summed usage.
    async fn usage(&self, query: UsageQuery) -> Result<Vec<UsageRow>, StoreError>;

    /// What has been spent and reserved of a budget on a day.
    async fn spent(&self, day: Date, budget_scope: &BudgetScope) -> Result<Amount, StoreError>;

    /// Message counts by hour, oldest first, of one chat or of all.
    async fn activity(&self, chat: Option<&ChatId>, since: Timestamp) -> Result<Vec<Activity>, StoreError>;

    /// Message counts of all chats and all time.
    async fn message_counts(&self) -> Result<MessageCounts, StoreError>;
}

/// Messages by meaning.
#[async_trait]
pub trait Vectors: Send + Sync {
    /// The newest messages of a chat that a model may see and that have no vector from `model` yet.
    async fn unembedded(&self, chat: &ChatId, model: &str, limit: usize) -> Result<Vec<Message>, StoreError>;

    /// Stores the vectors of messages. An empty vector marks a message as not worth one.
    async fn store_vectors(&self, chat: &ChatId, model: &str, vectors: Vec<(Seq, Vec<f32>)>) -> Result<(), StoreError>;

    /// The messages that pass `query`, its text aside, and lie closest to `vector`, with their cosine similarity.
    async fn nearest(
        &self,
        query: MessageQuery,
        model: &str,
        vector: &[f32],
    ) -> Result<Vec<(Message, f32)>, StoreError>;
}

/// The database's part in an erasure. Only the engine uses it, since transcripts and plugins must follow.
#[async_trait]
pub trait Erasing: Send + Sync {
    /// The chats that have messages older than `moment`.
    async fn chats_older_than(&self, moment: Timestamp) -> Result<Vec<ChatId>, StoreError>;

    /// Adds to an erasure the messages that it reaches. It changes nothing.
    async fn trace(&self, erased: Erased) -> Result<Erased, StoreError>;

    /// Erases, and returns the hashes of the media that no remaining message holds.
    async fn erase(&self, what: Erasure) -> Result<Vec<String>, StoreError>;
}
