//! What a program has liao call for it: a model, or an action of the chat platform.

use axum::{Json, http::StatusCode};
use liao_core::{
    ids::{AccountId, ChatId, UserId},
    model::{Entry, ModelError, ModelRequest, Payer, Task, Usage},
    platform::PlatformError,
    routes::{ApiError, Name, Text},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::chats;
use crate::{error::Result, routes::Context};

type Prompt = Text<200_000>;

/// A question for a model, which gets no persona, history or tools.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Question {
    /// What the model is to work on.
    text: Prompt,
    /// Its instructions.
    system: Option<Prompt>,
    /// The task whose models answer, or one `provider/model`; `utility` if unset.
    task: Option<Task>,
    /// Who asked for it, so that it counts against their budget too.
    person: Option<UserId>,
}

/// A model's answer.
#[derive(Serialize, JsonSchema)]
pub(super) struct Completion {
    /// What it wrote.
    text: String,
    /// Whether it ran into its output limit.
    cut_short: bool,
    /// Its tokens.
    usage: Usage,
}

pub(super) async fn complete(context: Context, chat: ChatId, question: Question) -> Result<Json<Completion>> {
    chats::ensure_account(&context, &chat).await?;
    let system = question.system.map(|system| system.0).unwrap_or_default();
    let request = ModelRequest::single(question.task.unwrap_or(Task::Utility), system, Entry::user(question.text.0));
    let payer = Payer { chat, person: question.person };
    let reply = context.bot().models.complete_for(chats::author(&context), payer, request).await.map_err(|error| {
        let is_spent = matches!(error, ModelError::OverBudget { .. });
        ApiError::new(if is_spent { StatusCode::TOO_MANY_REQUESTS } else { StatusCode::UNPROCESSABLE_ENTITY }, error)
    })?;
    Ok(Json(Completion { text: reply.said.text, cut_short: reply.cut_short, usage: reply.usage }))
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Action {
    account: AccountId,
    /// The platform's own name for it.
    action: Name,
}

pub(super) async fn act(context: Context, path: Action, params: Map<String, Value>) -> Result<Json<Value>> {
    let action = path.action.0;
    // Not even the operator's token: some actions hand out the account, which the web must not.
    if !context.caller.actions.contains(&action) {
        return Err(ApiError::forbidden(format!("only a plugin that lists `{action}` under `actions` may call it")));
    }
    let params = Value::Object(params);
    if context.bot().settings().limits.blocks(texts_in(&params)) {
        return Err(ApiError::forbidden("the parameters hold a word of `limits.blocked_words`"));
    }
    let platform = context.bot().accounts.platform(&path.account).ok_or(PlatformError::NotConnected);
    platform.map_err(refusal)?.call(&action, params).await.map(Json).map_err(refusal)
}

fn refusal(error: PlatformError) -> ApiError {
    let status = match error {
        PlatformError::NotConnected => StatusCode::SERVICE_UNAVAILABLE,
        PlatformError::RetryAfter(_) => StatusCode::TOO_MANY_REQUESTS,
        PlatformError::Unconfirmed(_) => StatusCode::GATEWAY_TIMEOUT,
        PlatformError::Refused(_) | PlatformError::OnlyReplies | PlatformError::Unsupported => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
    };
    ApiError::new(status, error)
}

fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(values) => values.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => fields.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}
