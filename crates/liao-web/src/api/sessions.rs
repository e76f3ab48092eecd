//! The chat core for programs outside Rust: open a session, post messages, step it.

use std::time::Duration;

use axum::{Json, http::StatusCode, response::NoContent};
use liao_core::{
    ids::{AccountId, ChatId, ChatKey, GroupId, Seq, UserId},
    message::{Message, Origin, describe},
    outcome::Outcome,
    routes::{ApiError, Name, Nothing, Text, Words},
    session::{Resume, SessionOptions, Step},
    settings::{Persona, lay_over},
    store::MessageQuery,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::{chats, messages};
use crate::{error::Result, local::Utterance, routes::Context, sessions::Driver};

/// Sessions' chats have numbers from this to twice this: above every QQ number, and exact in JavaScript.
const FIRST_CHAT: u64 = 1_000_000_000_000;
/// The keys of `[chat]` that go by the settings file whatever a session's options say.
const OPERATORS_KEYS: [&str; 3] = ["permissions", "daily_tokens", "daily_cost"];
/// How far back one step looks for what the bot said.
const MAX_SAID: usize = 200;
const MAX_WAIT_SECONDS: u64 = 60;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSession {
    /// Opening the same name again goes on with its conversation, and closes the session before. Without a name the
    /// chat is new.
    name: Option<Name>,
    /// Whether the chat is a group.
    #[serde(default)]
    group: bool,
    /// A persona in place of the bot's.
    persona: Option<Text<50_000>>,
    /// Keys of `[chat]`, laid over it. Unless set here, there is no debounce and no typing delay.
    #[serde(default)]
    #[schemars(with = "SessionOptions")]
    options: Map<String, Value>,
}

impl NewSession {
    fn key(&self, context: &Context) -> ChatKey {
        let name = self.name.as_ref().map_or_else(crate::auth::new_secret, |name| name.0.clone());
        let digest = Sha256::digest(json!([context.caller.plugin, name]).to_string());
        let number = digest[..8].iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        let number = (FIRST_CHAT + number % FIRST_CHAT) as i64;
        if self.group { ChatKey::Group(GroupId::onebot(number)) } else { ChatKey::Private(UserId::onebot(number)) }
    }

    fn options(self, defaults: &SessionOptions) -> Result<SessionOptions> {
        if self.options.get("persona_file").is_some_and(|file| !file.is_null()) {
            return Err(ApiError::bad("`options.persona_file` cannot be set here; send the text as `persona`"));
        }
        if let Some(key) = OPERATORS_KEYS.into_iter().find(|&key| self.options.contains_key(key)) {
            return Err(ApiError::bad(format!("`options.{key}` can only be set in liao.toml")));
        }
        let mut options = json!(defaults);
        lay_over(&mut options, json!({ "debounce_ms": 0, "typing": { "enable": false } }));
        lay_over(&mut options, self.options.into());
        let options: SessionOptions =
            serde_path_to_error::deserialize(options).map_err(|error| ApiError::bad(format!("options.{error}")))?;
        options.validate().map_err(ApiError::bad)?;
        let persona = self.persona.map_or_else(|| defaults.persona.clone(), |text| Persona::new(&text.0));
        Ok(SessionOptions { persona, ..options })
    }
}

/// An open session.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct SessionId {
    /// Its id, which is also the key of its chat on account 0.
    id: ChatKey,
}

fn local(key: &ChatKey) -> ChatId {
    ChatId { account: AccountId::LOCAL, key: key.clone() }
}

pub(super) async fn open(context: Context, _: Nothing, new: NewSession) -> Result<Json<SessionId>> {
    let shared = &context.shared;
    let key = new.key(&context);
    let options = new.options(&context.bot().settings().chat)?;
    shared.local.connect().await?;
    shared.sessions.close(&key).await;
    let latest = context.bot().log.messages(MessageQuery::latest(&local(&key), 1)).await?;
    let told = latest.first().map_or(Seq(0), |message| message.seq);
    let session = shared.parts.chat_core.create_default_session(local(&key), options).map_err(ApiError::bad)?;
    shared.sessions.keep(&context.caller, key.clone(), Driver::new(session, told))?;
    Ok(Json(SessionId { id: key }))
}

pub(super) async fn close(context: Context, path: SessionId, _: Nothing) -> Result<NoContent> {
    context.shared.sessions.get(&context.caller, &path.id)?;
    context.shared.sessions.close(&path.id).await;
    Ok(NoContent)
}

pub(super) async fn post(
    context: Context,
    path: SessionId,
    said: Utterance,
) -> Result<Json<messages::Explained<Message>>> {
    context.shared.sessions.get(&context.caller, &path.id)?;
    messages::post_locally(&context, path.id, said).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stepping {
    /// Why the session is resumed. It needs no reason to find new messages.
    resume: Option<Reason>,
    /// Without `resume` and after a `wait`: first waits as that asked, but no longer than this.
    #[serde(default)]
    #[schemars(range(max = MAX_WAIT_SECONDS))]
    wait_seconds: u64,
}

/// Why a session is resumed.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Reason {
    /// A message has come.
    Message,
    /// The time of a `wait` is up.
    Timer,
    /// The caller has something to tell the model.
    Note(Words),
}

/// What a step yields.
#[derive(Serialize, JsonSchema)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Yield {
    /// Nothing to do until a message comes or the time is up.
    Wait { at_most_ms: Option<u64> },
    /// A run is done, and the session may be stepped again at once.
    Success { outcome: Outcome, answer: Option<String> },
    /// The conversation has ended. The chat rests this long first.
    Stop { rest_ms: u64 },
    /// A run failed.
    Failure { error: String },
}

impl From<Step> for Yield {
    fn from(step: Step) -> Self {
        let ms = |duration: Duration| duration.as_micros().div_ceil(1000).try_into().unwrap_or(u64::MAX);
        match step {
            Step::Wait(wait) => Self::Wait { at_most_ms: wait.at_most.map(ms) },
            Step::Success(mut finished) => {
                finished.outcome.spell_out();
                Self::Success { outcome: finished.outcome, answer: finished.answer }
            }
            Step::Stop(rest) => Self::Stop { rest_ms: ms(rest) },
            Step::Failure(error) => Self::Failure { error: error.to_string() },
        }
    }
}

/// A step, and what came of it.
#[derive(Serialize, JsonSchema)]
pub(super) struct Stepped {
    #[serde(flatten)]
    step: Yield,
    /// What the bot has said since the step before, oldest first.
    said: Vec<SaidMessage>,
}

/// A message of the bot's.
#[derive(Serialize, JsonSchema)]
struct SaidMessage {
    /// Its segments as one text.
    text: String,
    #[serde(flatten)]
    message: Message,
}

pub(super) async fn step(context: Context, path: SessionId, stepping: Stepping) -> Result<Json<Stepped>> {
    if stepping.wait_seconds > MAX_WAIT_SECONDS {
        return Err(ApiError::bad(format!("`wait_seconds` may be {MAX_WAIT_SECONDS} at most")));
    }
    let open = context.shared.sessions.get(&context.caller, &path.id)?;
    let mut driver = open.driver()?;
    let patience = Duration::from_secs(stepping.wait_seconds);
    let resume = stepping.resume.map(|reason| match reason {
        Reason::Message => Resume::Message,
        Reason::Timer => Resume::Timer,
        Reason::Note(text) => Resume::Wakeup(chats::wakeup(&context, text)),
    });
    context.shared.local.connect().await?;
    // In a task of its own, so that a client that hangs up does not cut a run short.
    let stepped = tokio::spawn(async move {
        let step = open.closing.run_until_cancelled(driver.as_mut()?.step(resume, patience)).await?;
        Some((step, driver))
    });
    let stepped = stepped.await.map_err(|panic| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, panic))?;
    let (step, mut driver) = stepped.ok_or_else(|| ApiError::no_such("session"))?;
    let said = match driver.as_mut() {
        Some(driver) => said_since(&context, &path.id, &mut driver.told).await?,
        None => Vec::new(),
    };
    Ok(Json(Stepped { step: step.into(), said }))
}

async fn said_since(context: &Context, key: &ChatKey, told: &mut Seq) -> Result<Vec<SaidMessage>> {
    let query = MessageQuery { after: Some(*told), ..MessageQuery::latest(&local(key), MAX_SAID) };
    let mut messages = context.bot().log.messages(query).await?;
    messages.retain(|message| message.origin == Origin::Bot);
    messages.iter_mut().for_each(Message::spell_out);
    *told = messages.first().map_or(*told, |message| message.seq);
    Ok(messages.into_iter().rev().map(|message| SaidMessage { text: describe(&message.segments), message }).collect())
}
