//! The ports, each call sent to its query on the connection that suits it.

use std::sync::Arc;

use async_trait::async_trait;
use futures::{FutureExt, future::BoxFuture};
use jiff::{Timestamp, civil::Date};
use liao_core::{
    erasure::Erased,
    ids::{AccountId, ChatId, MessageId, Seq, ShortId, UserId},
    message::Message,
    model::{Amount, BudgetScope, Reservation},
    outcome::RunTrace,
    plugin::Timer,
    store::{
        Activity, CandidateQuery, Candidates, ChatSummary, Directory, Erasing, Erasure, Log, MessageCounts,
        MessageQuery, OutboxItem, Recovered, Reports, RunQuery, Store, StoreError, StoreNotice, StoredChat, UsageQuery,
        UsageRow, Vectors, Write,
    },
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{broadcast, oneshot};

use crate::{
    erase,
    index::vectors::FetchedSketches,
    runner::Runner,
    sql::{Result, Sql},
    tables::{
        accounts, budget_scopes, chats, filter, log, marks, outcomes, runs, search, sessions, usage, values, vectors,
        writes,
    },
    writer::{Kind, Writer},
};

pub(crate) struct SqlStore {
    pub runner: Runner,
    pub notices: broadcast::Sender<StoreNotice>,
    /// Dropped to end the task that listens to other nodes.
    pub listening: Mutex<Option<oneshot::Sender<()>>>,
    pub sketches: Arc<FetchedSketches>,
    low_water_marks: Arc<vectors::LowWaterMarks>,
}

/// How many notices a slow listener may fall behind.
const NOTICES: usize = 256;

impl SqlStore {
    /// A store that writes through `sql`, on the runner that `run` makes.
    pub fn new(sql: impl Sql + 'static, run: impl FnOnce(Writer) -> Result<Runner>) -> Result<Arc<Self>> {
        let notices = broadcast::Sender::new(NOTICES);
        let runner = run(Writer::new(Box::new(sql), notices.clone()))?;
        Ok(Arc::new(Self {
            runner,
            notices,
            listening: Mutex::default(),
            sketches: Arc::default(),
            low_water_marks: Arc::default(),
        }))
    }
}

#[async_trait]
impl Store for SqlStore {
    fn commit(&self, fence: Option<AccountId>, changes: Vec<Write>) -> BoxFuture<'static, Result<()>> {
        let applied = self.runner.submit_short(Kind::Held(changes.iter().map(writes::weight).sum()), move |tx| {
            let allowed = fence.as_ref().map_or(Ok(true), |account| accounts::holds(tx, account))?;
            if allowed {
                changes.iter().try_for_each(|write| writes::apply(tx, write))?;
            }
            Ok(allowed)
        });
        applied.map(|applied| if applied? { Ok(()) } else { Err(StoreError::Fenced) }).boxed()
    }

    async fn claim(&self, account: &AccountId) -> Result<Option<Recovered>> {
        let account = account.clone();
        self.runner.write(move |tx| accounts::claim(tx, &account)).await
    }

    async fn release(&self, account: &AccountId) -> Result<()> {
        let account = account.clone();
        self.runner.write(move |tx| Ok(tx.known.claims.remove(&account))).await.map(drop)
    }

    fn notices(&self) -> broadcast::Receiver<StoreNotice> {
        self.notices.subscribe()
    }

    async fn load_chat(&self, chat: &ChatId) -> Result<StoredChat> {
        let chat = chat.clone();
        self.runner.lookup(move |sql| sessions::load(sql, &chat)).await.map(sessions::Unparsed::parse)
    }

    async fn unread(&self, chat: &ChatId, cursor: Seq, due: usize, context: usize) -> Result<Vec<Message>> {
        let chat = chat.clone();
        self.runner.lookup(move |sql| log::unread(sql, &chat, cursor, due, context)).await
    }

    async fn timers(&self, chat: &ChatId) -> Result<Vec<Timer>> {
        let chat = chat.clone();
        self.runner.lookup(move |sql| sessions::timers(sql, &chat)).await
    }

    async fn queued(&self, chat: &ChatId) -> Result<Vec<OutboxItem>> {
        let chat = chat.clone();
        self.runner.read(move |sql| outcomes::queued(sql, &chat)).await
    }

    async fn reserve(&self, reservation: Reservation) -> Result<Option<(BudgetScope, Amount)>> {
        self.runner.submit_short(Kind::Held(512), move |tx| budget_scopes::reserve(tx.sql, &reservation)).await
    }

    async fn value(&self, plugin: &str, key: &str) -> Result<Option<Value>> {
        let plugin = plugin.to_owned();
        let key = key.to_owned();
        self.runner.lookup(move |sql| values::get(sql, &plugin, &key)).await
    }

    async fn values(&self, plugin: &str, prefix: &str, limit: usize) -> Result<Vec<(String, Value)>> {
        let plugin = plugin.to_owned();
        let prefix = prefix.to_owned();
        self.runner.lookup(move |sql| values::list(sql, &plugin, &prefix, limit)).await
    }

    fn health(&self) -> Result<()> {
        self.runner.health()
    }

    async fn close(&self) {
        self.listening.lock().take();
        self.runner.close().await;
    }
}

#[async_trait]
impl Log for SqlStore {
    async fn messages(&self, query: MessageQuery) -> Result<Vec<Message>> {
        match query.text.clone().filter(|text| !text.trim().is_empty()) {
            Some(text) => self.runner.report(move |sql| search::find(sql, &query, &text)).await,
            None if query.since.or(query.until).is_some() => {
                self.runner.report(move |sql| filter::page(sql, &query)).await
            }
            None => self.runner.read(move |sql| filter::page(sql, &query)).await,
        }
    }

    async fn candidates(&self, query: CandidateQuery) -> Result<Candidates> {
        // A run asks for what lies before its prompt, which seldom needs the newest rows digested.
        let query = Arc::new(query);
        let again = query.clone();
        let unless_behind = move |sql: &mut dyn Sql| {
            (!search::lags(sql, &query.among)?).then(|| search::candidates(sql, &query)).transpose()
        };
        match self.runner.read(unless_behind).await? {
            Some(candidates) => Ok(candidates),
            None => self.runner.report(move |sql| search::candidates(sql, &again)).await,
        }
    }

    async fn message(&self, chat: &ChatId, id: &MessageId) -> Result<Option<Message>> {
        let chat = chat.clone();
        let id = id.clone();
        self.runner.lookup(move |sql| log::by_platform_id(sql, &chat, &id)).await
    }

    async fn message_called(&self, chat: &ChatId, id: ShortId) -> Result<Option<Message>> {
        let chat = chat.clone();
        self.runner.lookup(move |sql| log::by_short_id(sql, &chat, id)).await
    }

    async fn message_at(&self, chat: &ChatId, seq: Seq) -> Result<Option<Message>> {
        let chat = chat.clone();
        self.runner.lookup(move |sql| log::at(sql, &chat, seq)).await
    }

    async fn speaker_called(&self, chat: &ChatId, id: ShortId) -> Result<Option<UserId>> {
        let chat = chat.clone();
        self.runner.report(move |sql| chats::speaker_called(sql, &chat, id)).await
    }

    async fn speaker_name(&self, chat: &ChatId, person: &UserId) -> Result<Option<String>> {
        let chat = chat.clone();
        let person = person.clone();
        self.runner.report(move |sql| search::speaker_name(sql, &chat, &person)).await
    }

    async fn was_erased(&self, chat: &ChatId, id: &MessageId, sender: &UserId) -> Result<bool> {
        let chat = chat.clone();
        let id = id.clone();
        let sender = sender.clone();
        self.runner.lookup(move |sql| marks::was_erased(sql, &chat, &id, &sender)).await
    }

    async fn erased_at(&self, chat: &ChatId, person: &UserId) -> Result<Option<Timestamp>> {
        let chat = chat.clone();
        let person = person.clone();
        self.runner.lookup(move |sql| marks::erased_at(sql, &chat, &person)).await
    }
}

#[async_trait]
impl Directory for SqlStore {
    async fn chats(&self, offset: usize, limit: usize) -> Result<Vec<ChatSummary>> {
        self.chats_matching("", offset, limit).await
    }

    async fn chats_matching(&self, text: &str, offset: usize, limit: usize) -> Result<Vec<ChatSummary>> {
        let text = text.to_owned();
        self.runner.report(move |sql| chats::list(sql, &text, offset, limit)).await
    }

    async fn recent_chats(&self, account: &AccountId, limit: usize) -> Result<Vec<ChatId>> {
        let account = account.clone();
        self.runner.report(move |sql| chats::recent(sql, &account, limit)).await
    }

    async fn chat(&self, chat: &ChatId) -> Result<Option<ChatSummary>> {
        let chat = chat.clone();
        self.runner.read(move |sql| chats::one(sql, &chat)).await
    }

    async fn chats_of(&self, person: &UserId) -> Result<Vec<ChatId>> {
        let person = person.clone();
        // Erasing starts from this list, so it must not miss the newest rows.
        self.runner.catch_up().await?;
        self.runner.read(move |sql| chats::of(sql, &person)).await
    }
}

#[async_trait]
impl Reports for SqlStore {
    async fn runs(&self, query: RunQuery) -> Result<Vec<RunTrace>> {
        self.runner.read(move |sql| runs::page(sql, &query)).await
    }

    async fn failed_messages(&self, limit: usize) -> Result<Vec<Message>> {
        self.runner.read(move |sql| outcomes::failed(sql, limit)).await
    }

    async fn has_answered(&self) -> Result<bool> {
        self.runner.read(outcomes::has_answered).await
    }

    async fn usage(&self, query: UsageQuery) -> Result<Vec<UsageRow>> {
        self.runner.report(move |sql| usage::sum(sql, &query)).await
    }

    async fn spent(&self, day: Date, budget_scope: &BudgetScope) -> Result<Amount> {
        let budget_scope = budget_scope.clone();
        self.runner.lookup(move |sql| budget_scopes::spent(sql, day, &budget_scope)).await
    }

    async fn activity(&self, chat: Option<&ChatId>, since: Timestamp) -> Result<Vec<Activity>> {
        let chat = chat.cloned();
        self.runner.report(move |sql| chats::activity(sql, chat.as_ref(), since)).await
    }

    async fn message_counts(&self) -> Result<MessageCounts> {
        self.runner.report(chats::totals).await
    }
}

#[async_trait]
impl Vectors for SqlStore {
    async fn unembedded(&self, chat: &ChatId, model: &str, limit: usize) -> Result<Vec<Message>> {
        let chat = chat.clone();
        let model = model.to_owned();
        let low_water_marks = self.low_water_marks.clone();
        self.runner.read(move |sql| low_water_marks.lacking(sql, &chat, &model, limit)).await
    }

    async fn store_vectors(&self, chat: &ChatId, model: &str, vectors: Vec<(Seq, Vec<f32>)>) -> Result<()> {
        let chat = chat.clone();
        let model = model.to_owned();
        self.runner.submit(Kind::Chore, move |tx| vectors::store(tx.sql, &chat, &model, &vectors)).await
    }

    async fn nearest(&self, query: MessageQuery, model: &str, vector: &[f32]) -> Result<Vec<(Message, f32)>> {
        let model = model.to_owned();
        let vector = vector.to_owned();
        let sketches = self.sketches.clone();
        self.runner.report(move |sql| vectors::nearest(sql, &sketches, &query, &model, &vector)).await
    }
}

#[async_trait]
impl Erasing for SqlStore {
    async fn chats_older_than(&self, moment: Timestamp) -> Result<Vec<ChatId>> {
        self.runner.report(move |sql| erase::retention::chats_older_than(sql, moment)).await
    }

    async fn trace(&self, erased: Erased) -> Result<Erased> {
        self.runner.report(move |sql| erase::trace::trace(sql, erased.clone())).await
    }

    async fn erase(&self, what: Erasure) -> Result<Vec<String>> {
        let media = erase::erase(&self.runner, what.clone()).await;
        match what {
            Erasure::Traced(erased) => {
                if !erased.redacted.is_empty() {
                    self.low_water_marks.forget();
                }
                self.sketches.forget(&erased.chat.to_string());
            }
            Erasure::MessagesBefore(_) => self.sketches.forget_all(),
            Erasure::TracesBefore(_) => {}
        }
        media
    }
}
