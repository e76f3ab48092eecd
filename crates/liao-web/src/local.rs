//! The platform of account [`AccountId::LOCAL`], whose chats are the playground's and the sessions'. It has no wire: what
//! the bot says there is read from the log.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use axum::http::StatusCode;
use liao_core::{
    async_trait,
    bot::Bot,
    ids::{AccountId, ChatId, ChatKey, MessageId, UserId},
    message::{Message, Quote, Role, Segment, Sender},
    outcome::Attention,
    platform::{Capabilities, Delivery, Inbox, Incoming, Platform, PlatformError, PlatformEvent},
    routes::{ApiError, Name, Words},
};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::error::Result;

/// Who speaks in a group when the request does not say.
const SOMEONE: UserId = UserId::onebot(1001);
/// How long a message may take to be logged and screened.
const SCREENING_WAIT: Duration = Duration::from_secs(30);

/// A message from a made-up person, who is never an admin, whatever the id.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Utterance {
    text: Words,
    /// The sender's name.
    name: Option<Name>,
    /// The sender's id, in a group.
    sender: Option<UserId>,
    /// Whether it starts with an @ of the bot.
    #[serde(default)]
    mention: bool,
    /// The `id` of a message to quote.
    reply_to: Option<MessageId>,
}

struct Loopback {
    capabilities: Capabilities,
    last_id: AtomicI64,
}

impl Loopback {
    fn next_id(&self) -> MessageId {
        MessageId::number(self.last_id.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

#[async_trait]
impl Platform for Loopback {
    fn capabilities(&self) -> Capabilities {
        self.capabilities.clone()
    }

    async fn send(&self, _: Delivery<'_>) -> Result<Option<MessageId>, PlatformError> {
        Ok(Some(self.next_id()))
    }
}

pub(crate) struct Local {
    bot: Arc<Bot>,
    inbox: Arc<dyn Inbox>,
    platform: Arc<Loopback>,
    connecting: tokio::sync::Mutex<()>,
}

impl Local {
    pub fn new(bot: Arc<Bot>, inbox: Arc<dyn Inbox>, capabilities: Capabilities) -> Self {
        // An id from before a restart would be taken for a repeated event, and a long one costs tokens on every line.
        let last_id = AtomicI64::new(bot.clock.now().as_millisecond() % 1_000_000_000);
        Self { bot, inbox, platform: Arc::new(Loopback { capabilities, last_id }), connecting: Default::default() }
    }

    /// Connects the account on first use, and again after another node has taken it over.
    pub async fn connect(&self) -> Result<()> {
        let _alone = self.connecting.lock().await;
        if self.bot.accounts.platform(&AccountId::LOCAL).is_none() {
            self.inbox.connected(AccountId::LOCAL, self.platform.clone()).await?;
        }
        Ok(())
    }

    /// Hands a message to the engine, and returns it once a run could read it.
    pub async fn post(&self, key: ChatKey, said: Utterance) -> Result<Message> {
        let bot_itself = AccountId::LOCAL.as_user();
        let sender = key.person().cloned().or(said.sender).unwrap_or(SOMEONE);
        if sender <= bot_itself {
            return Err(ApiError::bad("a sender's id must be above 0, which is the bot's"));
        }
        self.connect().await?;
        let chat = ChatId { account: AccountId::LOCAL, key };
        let id = self.platform.next_id();
        let quote = said.reply_to.map(|id| Segment::Quote(Quote { id, original: None }));
        let name = Some(self.bot.settings().names_in(&chat.key).name.to_owned());
        let mention = said.mention.then_some(Segment::At { user: bot_itself, name });
        let name = said.name.map_or_else(|| "user".to_owned(), |name| name.0);
        self.inbox.receive(PlatformEvent::Message(Incoming {
            chat: chat.clone(),
            chat_title: None,
            id: Some(id.clone()),
            at: self.bot.clock.now(),
            sender: Sender { id: sender, name, role: Role::Member },
            segments: quote.into_iter().chain(mention).chain([Segment::text(said.text.0)]).collect(),
            addressed: false,
            incomplete: false,
            simulated: true,
        }));
        let screened = async || {
            let message = self.bot.log.message(&chat, &id).await?;
            Ok(message.filter(|message| message.outcome.attention() != Attention::Screening))
        };
        let late = || ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the message was taken, and is not yet logged");
        poll(SCREENING_WAIT, screened).await?.ok_or_else(late)
    }
}

/// Asks the store until it has something, less and less often. Events would not do: a reader can miss them.
pub(crate) async fn poll<T, F>(at_most: Duration, ask: impl Fn() -> F) -> Result<Option<T>>
where
    F: Future<Output = Result<Option<T>>>,
{
    let deadline = tokio::time::Instant::now() + at_most;
    let mut pause = Duration::from_millis(1);
    loop {
        let found = ask().await?;
        if found.is_some() || tokio::time::Instant::now() >= deadline {
            return Ok(found);
        }
        tokio::time::sleep(pause).await;
        pause = (pause * 2).min(Duration::from_millis(100));
    }
}
