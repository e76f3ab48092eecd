//! Reading a chat's log, and adding to it.

use std::time::Duration;

use axum::Json;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatId, ChatKey, Seq, UserId},
    message::{Message, NewMessage, Segment, Sender, own_words},
    outcome::{Outcome, RunTrace, TraceStep},
    routes::{ApiError, Count, InChat, Name, Nothing, Words},
    store::MessageQuery,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chats;
use crate::{error::Result, local::Utterance, routes::Context};

/// How long a send is waited for. It is below a hook's deadline, so a hook that sends is not cut off by it.
const SEND_WAIT: Duration = Duration::from_secs(3);
/// Those that have the very words are put first among this many hits. Later pages leave their order as it is.
const SORTED_HITS: usize = 500;
/// As much as a plugin may return.
pub(super) const SEND_BODY: usize = 16 << 20;

/// Something with an outcome, and that outcome in words.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Explained{T}")]
pub(super) struct Explained<T> {
    #[serde(flatten)]
    pub subject: T,
    why: Why,
    /// A message's `earlier` outcomes in words.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schemars(default)]
    why_earlier: Vec<Why>,
}

/// An outcome in words.
#[derive(Serialize, JsonSchema)]
pub(super) struct Why {
    /// One line, in the language of `Accept-Language`, else in the bot's.
    pub summary: &'static str,
    /// Causes and numbers, in that language too.
    detail: Option<String>,
    /// The setting responsible.
    setting: Option<String>,
}

impl Why {
    pub fn new(outcome: &Outcome, chat: &ChatId, context: &Context) -> Self {
        let setting = outcome.setting_in(&context.bot().settings(), &chat.key);
        Self { summary: outcome.summary(context.language), detail: outcome.detail(context.language), setting }
    }
}

pub(super) fn explain_run(mut run: RunTrace, context: &Context) -> Explained<RunTrace> {
    let why = Why::new(&run.outcome, &run.chat, context);
    run.outcome.spell_out();
    for (_, step) in &mut run.steps {
        let texts = match step {
            TraceStep::Model { error, .. } => error.as_mut_slice(),
            TraceStep::Hook { changes, .. } => changes,
            _ => continue,
        };
        for text in texts {
            *text = context.translate(text);
        }
    }
    Explained { subject: run, why, why_earlier: Vec::new() }
}

fn explain(mut message: Message, context: &Context) -> Explained<Message> {
    let why = Why::new(&message.outcome, &message.chat, context);
    let why_earlier = message.earlier.iter().map(|outcome| Why::new(outcome, &message.chat, context)).collect();
    message.spell_out();
    Explained { subject: message, why, why_earlier }
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Search {
    /// Words to look for. Messages with that very phrase come first, then those with all its words, then with some.
    q: Option<Name>,
    /// Only this person's.
    speaker: Option<UserId>,
    /// Only those written then or later.
    #[schemars(with = "Option<String>")]
    since: Option<Timestamp>,
    /// Only those written before then.
    #[schemars(with = "Option<String>")]
    until: Option<Timestamp>,
    /// Only those with a lower `seq`, for paging.
    before: Option<Seq>,
    /// Only those with a higher `seq`. Without `q`, they then come oldest first.
    after: Option<Seq>,
    /// How many to skip, for paging through the hits of `q`.
    #[serde(default)]
    offset: u16,
    #[serde(default)]
    limit: Count<50, 500>,
}

pub(super) async fn list(context: Context, chat: ChatId, search: Search) -> Result<Json<Vec<Explained<Message>>>> {
    let Search { q, speaker, since, until, before, after, offset, limit } = search;
    let phrase = q.map(|words| words.0.trim().to_lowercase());
    let wanted = usize::from(offset) + limit.0;
    let latest = MessageQuery::latest(&chat, if phrase.is_some() { wanted.max(SORTED_HITS) } else { wanted });
    let oldest_first = after.is_some();
    let text = phrase.clone();
    let query =
        MessageQuery { text, speaker, since, until, before, after, oldest_first, include_hidden: true, ..latest };
    let mut messages = context.bot().log.messages(query).await?;
    if let Some(phrase) = phrase {
        let sorted = messages.len().min(SORTED_HITS);
        messages[..sorted].sort_by_cached_key(|hit| !own_words(&hit.segments).to_lowercase().contains(&phrase));
    }
    let page = messages.into_iter().take(wanted).skip(offset.into());
    Ok(Json(page.map(|message| explain(message, &context)).collect()))
}

/// A message that waits to be sent.
#[derive(Serialize, JsonSchema)]
pub(super) struct Queued {
    /// Its place in the chat's queue.
    id: Seq,
    /// What it says.
    segments: Vec<Segment>,
}

pub(super) async fn queued(context: Context, chat: ChatId, _: Nothing) -> Result<Json<Vec<Queued>>> {
    let bot = Sender { id: chat.account.as_user(), ..Sender::default() };
    let items = context.shared.parts.store.queued(&chat).await?.into_iter().filter(|item| !item.shadow);
    Ok(Json(items.map(|item| Queued { id: item.id, segments: item.message.segments(&bot) }).collect()))
}

pub(super) async fn get(context: Context, path: InChat<Seq>, _: Nothing) -> Result<Json<Explained<Message>>> {
    let message = context.bot().log.message_at(&path.chat, path.id).await?;
    Ok(Json(explain(message.ok_or_else(|| ApiError::no_such("message"))?, &context)))
}

/// What became of a send.
#[derive(Serialize, JsonSchema)]
pub(super) struct Delivery {
    /// `sending` if it is still in the outbox after three seconds.
    outcome: Outcome,
}

pub(super) async fn send(context: Context, chat: ChatId, draft: NewMessage) -> Result<Json<Explained<Delivery>>> {
    draft.joined_text().map(Words::try_from).transpose().map_err(|why| ApiError::bad(format!("text: {why}")))?;
    chats::ensure_account(&context, &chat).await?;
    // The gateway would show a quote from any chat.
    if let Some(id) = &draft.reply_to
        && context.bot().log.message(&chat, id).await?.is_none()
    {
        return Err(ApiError::bad(format!("`reply_to`: this chat has no message #{id}")));
    }
    let message = draft.stored(&*context.shared.parts.host.media).await;
    let message = message.map_err(|error| ApiError::bad(format!("{error:#}")))?;
    let receipt = context.bot().outbox.send(&chat, message).await?;
    let mut outcome = tokio::time::timeout(SEND_WAIT, receipt).await.unwrap_or(Outcome::Sending);
    let why = Why::new(&outcome, &chat, &context);
    outcome.spell_out();
    Ok(Json(Explained { subject: Delivery { outcome }, why, why_earlier: Vec::new() }))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct LocalChat {
    key: ChatKey,
}

pub(super) async fn simulate(context: Context, path: LocalChat, said: Utterance) -> Result<Json<Explained<Message>>> {
    post_locally(&context, path.key, said).await
}

pub(super) async fn post_locally(context: &Context, key: ChatKey, said: Utterance) -> Result<Json<Explained<Message>>> {
    Ok(Json(explain(context.shared.local.post(key, said).await?, context)))
}
