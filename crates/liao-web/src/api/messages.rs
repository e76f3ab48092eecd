//! Reading a chat's log, and adding to it.

use std::time::Duration;

use axum::Json;
use liao_core::{
    ids::{ChatId, ChatKey, Seq, UserId},
    message::{Message, NewMessage},
    outcome::{Outcome, RunTrace},
    routes::{ApiError, Count, InChat, Name, Nothing, Words},
    store::MessageQuery,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::chats;
use crate::{error::Result, local::Utterance, routes::Context};

/// How long a send is waited for. It is below a hook's deadline, so a hook that sends is not cut off by it.
const SEND_WAIT: Duration = Duration::from_secs(3);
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
struct Why {
    /// One line, in the language of `Accept-Language`, else in the bot's.
    summary: &'static str,
    /// Causes and numbers, in that language too.
    detail: Option<String>,
    /// The setting responsible.
    setting: Option<String>,
}

impl Why {
    fn new(outcome: &Outcome, chat: &ChatId, context: &Context) -> Self {
        let setting = outcome.setting_in(&context.bot().settings(), &chat.key);
        Self { summary: outcome.summary(context.language), detail: outcome.detail(context.language), setting }
    }
}

pub(super) fn explain_run(mut run: RunTrace, context: &Context) -> Explained<RunTrace> {
    let why = Why::new(&run.outcome, &run.chat, context);
    run.outcome.spell_out();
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
    /// Words to look for. Messages with all of them come first, then those with some.
    q: Option<Name>,
    /// Only this person's.
    speaker: Option<UserId>,
    /// Only those with a lower `seq`, for paging.
    before: Option<Seq>,
    #[serde(default)]
    limit: Count<50, 500>,
}

pub(super) async fn list(context: Context, chat: ChatId, search: Search) -> Result<Json<Vec<Explained<Message>>>> {
    let query = MessageQuery {
        text: search.q.map(|words| words.0),
        speaker: search.speaker,
        before: search.before,
        include_hidden: true,
        ..MessageQuery::latest(&chat, search.limit.0)
    };
    let messages = context.bot().log.messages(query).await?;
    Ok(Json(messages.into_iter().map(|message| explain(message, &context)).collect()))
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
