//! The stored requests.

use std::{fmt::Display, sync::Arc};

use liao_core::{
    Timestamp, async_trait,
    bot::Clock,
    catalogue::Localize,
    erasure::{Erased, Eraser, ErasureCause, expiry},
    ids::{ChatId, UserId},
    message::{RequestKind, safe_label, safe_name},
    plugin::Kv,
    settings::{LiveSettings, Settings},
    store::StoreError,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

use crate::{catalogue::RequestLine, new_id::new_id};

const PREFIX: &str = "request:";
/// Beyond this, the oldest makes room. It can still be decided in the platform's own app.
const MOST_WAITING: usize = 500;
const KEPT_DAYS: u32 = 30;
const COMMENT_CHARS: usize = 200;

/// A request that waits for a decision.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "WaitingRequest")]
pub(super) struct Request {
    /// Its name: a letter and a few digits.
    pub id: String,
    /// The group, or for a friend request the private chat that it would open.
    pub chat: ChatId,
    /// The group's name, if it is known.
    pub chat_title: Option<String>,
    /// Who asks.
    pub person: UserId,
    /// Their name, if it is known.
    pub name: Option<String>,
    /// What they ask for.
    pub asks: RequestKind,
    /// What they wrote with it.
    pub comment: String,
    /// When it came.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The platform's handle for answering it.
    pub handle: String,
}

impl Request {
    /// Who asks for what, and on a line of its own what they wrote. What holds a blocked word is left out, since the
    /// admins would else get no message at all.
    pub fn describe(&self, settings: &Settings) -> String {
        let language = settings.bot.language;
        let is_fit = |text: &String| !text.is_empty() && !settings.limits.blocks([text.as_str()]);
        let label = |name: &Option<String>, id: &dyn Display| match name.as_deref().map(safe_name).filter(is_fit) {
            Some(name) => format!("{name}({id})"),
            None => id.to_string(),
        };
        let person = label(&self.name, &self.person);
        let group = self.chat.key.group().map(|group| label(&self.chat_title, group)).unwrap_or_default();
        let asks = RequestLine::Asks { id: &self.id, asks: self.asks, person: &person, group: &group };
        match Some(safe_label(&self.comment, COMMENT_CHARS)).filter(is_fit) {
            Some(comment) => [asks, RequestLine::Comment(&comment)].map(|line| line.localize(language)).join("\n"),
            None => asks.localize(language),
        }
    }

    fn repeats(&self, other: &Self) -> bool {
        self.chat == other.chat && self.person == other.person && self.asks == other.asks
    }

    fn key(&self) -> String {
        format!("{PREFIX}{}", self.id)
    }
}

#[derive(Clone)]
pub(super) struct Waiting {
    kv: Kv,
    clock: Clock,
    settings: LiveSettings,
    adding: Arc<Mutex<()>>,
}

impl Waiting {
    pub fn new(kv: Kv, clock: Clock, settings: LiveSettings) -> Self {
        Self { kv, clock, settings, adding: Arc::default() }
    }

    /// All of them, oldest first. Those that have expired are dropped on the way.
    pub async fn list(&self) -> Result<Vec<Request>, StoreError> {
        let now = self.clock.now();
        let oldest = expiry(KEPT_DAYS, now).max(expiry(self.settings.get().limits.retention_days, now));
        self.drop_where(|request| Some(request.at) < oldest).await
    }

    /// Stores a request, and returns it with its id. One that only replaces the same person's earlier one is not returned.
    pub async fn add(&self, request: Request) -> Result<Option<Request>, StoreError> {
        let _alone = self.adding.lock().await;
        let all = self.list().await?;
        let earlier = all.iter().find(|other| request.repeats(other));
        let unused = || new_id(|id| all.iter().any(|other| other.id == id));
        let request = Request { id: earlier.map_or_else(unused, |earlier| earlier.id.clone()), ..request };
        let mut changes = vec![(request.key(), Some(serde_json::to_value(&request)?))];
        if earlier.is_none() && all.len() >= MOST_WAITING {
            tracing::warn!("{MOST_WAITING} requests are waiting, so that of {} is forgotten", all[0].person);
            changes.push((all[0].key(), None));
        }
        self.kv.commit(changes).await?;
        Ok(earlier.is_none().then_some(request))
    }

    /// Drops some, and returns the others, oldest first.
    pub async fn drop_where(&self, is_over: impl Fn(&Request) -> bool) -> Result<Vec<Request>, StoreError> {
        // Several nodes may each have added one beyond the bound.
        let stored = self.kv.list::<Request>(PREFIX, 2 * MOST_WAITING).await?;
        let (over, mut kept): (Vec<_>, Vec<_>) = stored.into_iter().map(|(_, request)| request).partition(is_over);
        if !over.is_empty() {
            self.kv.commit(over.iter().map(|request| (request.key(), None)).collect()).await?;
        }
        kept.sort_by_key(|request| request.at);
        Ok(kept)
    }
}

#[async_trait]
impl Eraser for Waiting {
    async fn erase(&self, erased: &Erased) -> anyhow::Result<()> {
        let until = erased.until.issued_at();
        match &erased.cause {
            ErasureCause::Person(person) => self.drop_where(|it| it.person == *person && it.at <= until).await?,
            ErasureCause::Expired(_) => self.list().await?,
            ErasureCause::TakenBack(_) => return Ok(()),
        };
        Ok(())
    }
}
