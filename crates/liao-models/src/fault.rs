//! Why an attempt failed, classified by what to do next.

use std::{error::Error, time::Duration};

use liao_core::model::Usage;
use serde_json::Value;

/// Errors can quote a whole request, users' words included. Only their beginning is the provider's own.
const READ_CHARACTERS: usize = 600;

const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "exceeds the context window",
    "maximum context length",
    "prompt is too long",
    "exceed context limit",
    "input token count…exceeds the maximum",
    "range of input length should be",
    "exceeded model token limit",
    "[1261]",
    "prompt 超长",
    "prompt exceeds max length",
    "exceeded max_seq_len",
    "exceeds the available context size",
    "exceed_context_size",
    "context size has been exceeded",
    "context length exceeded",
    "context_window_exceeded",
    "context window exceeds limit",
    "exceeded max context length",
    "exceeds the context length",
    "than the context length",
    "model's context length",
    "maximum context limit",
    "maximum model length",
    "maximum prompt length",
    "maximum input length",
    "greater than max_model_len",
    "tokens to keep from the initial prompt",
    "trying to keep the first",
    "`inputs` tokens + `max_new_tokens`",
    "reduce the length of the messages",
    "prompt too long",
    "input is too long",
    "exceed max message tokens",
    "input tokens exceed",
    "prompt token count…exceeds the limit",
    "超…上下文长度",
];
const FILTERED: &[&str] = &[
    "content exists risk",
    "data_inspection_failed",
    "datainspectionfailed",
    "[1301]",
    "content_filter",
    "content_policy_violation",
    "moderation_blocked",
    "prohibited_content",
    "was flagged",
];
const NO_CREDIT: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "exceeded_current_quota_error",
    "[1113]",
    "arrearage",
    "credit balance is too low",
    "insufficient_user_quota",
    "insufficient balance",
    "balance is insufficient",
];
const BAD_KEY: &[&str] =
    &["invalid_api_key", "api_key_invalid", "api key not valid", "valid api key", "authentication_error"];
const NO_MODEL: &[&str] = &["model_not_found", "model not exist", "model does not exist", "[1211]"];
const RATE_LIMITED: &[&str] = &["[1302]", "[1305]", "rate_limit"];
const BAD_MEDIA: &[&str] = &["convert_request_failed", "mime type is not supported"];
const TEXT_ONLY: &[&str] = &[
    "not a vlm",
    "not a multimodal model",
    "support image input",
    "image input is not supported",
    "unknown variant `image_url`",
    "image_url is only supported",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// It may pass: retry.
    Passing,
    /// Retry, with another key if there is one.
    RateLimited,
    /// Shrink the context.
    Overflow,
    /// Drop the input.
    Filtered,
    /// Use another key, and tell the admin.
    BadKey,
    /// Likewise.
    NoCredit,
    /// Use another model, and tell the admin.
    NoSuchModel,
    /// Use another model: a retry would take as long again.
    TimedOut,
    /// This request fails on this model, which is otherwise well. Change it, or use another.
    Rejected,
    /// Use another model: the request was taken, but the reply is of no use.
    Unusable,
}

#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub(crate) kind: Kind,
    /// It may quote a key until the provider has redacted it.
    pub(crate) message: String,
    pub(crate) status: Option<u16>,
    pub(crate) retry_after: Option<Duration>,
    /// What the attempt cost nevertheless.
    pub(crate) usage: Option<Usage>,
}

impl Fault {
    pub(crate) fn new(kind: Kind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), status: None, retry_after: None, usage: None }
    }

    /// A fault of the network, with its causes and without the address, whose query may be a secret.
    pub(crate) fn network(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&error| error.source());
        Self::new(Kind::Passing, causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }

    /// A response whose status is not a success.
    pub(crate) fn http(status: u16, retry_after: Option<Duration>, body: &[u8]) -> Self {
        let json = serde_json::from_slice(body).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(body)));
        Self::classify(Some(status), retry_after, json.get(0).unwrap_or(&json))
    }

    /// The error inside a successful response or one of its events, if there is one.
    pub(crate) fn within(body: &Value) -> Option<Self> {
        let body = body.get(0).unwrap_or(body);
        let error = &body["error"];
        let filled = |value: &Value| value.is_number() || value.as_str().is_some_and(|text| !text.is_empty());
        let nested = [error, &error["message"], &error["code"], &error["type"]].into_iter().any(filled);
        let answers = ["choices", "data", "output", "content", "text"].iter().any(|field| !body[field].is_null());
        let flat = !answers && filled(&body["code"]) && (filled(&body["message"]) || filled(&body["msg"]));
        (nested || flat || body["type"] == "error").then(|| Self::classify(None, None, body))
    }

    /// Whether it has one of these lower-case phrases, in which `…` stands for anything.
    pub(crate) fn says(&self, phrases: &[&str]) -> bool {
        let beginning = self.beginning();
        phrases.iter().any(|phrase| phrase.split('…').all(|words| beginning.contains(words)))
    }

    /// The number that directly follows one of these lower-case phrases.
    pub(crate) fn number_after(&self, phrases: &[&str]) -> Option<u64> {
        let beginning = self.beginning();
        let mut sequels = phrases.iter().flat_map(|phrase| beginning.split(phrase).skip(1));
        sequels.find_map(|sequel| sequel.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
    }

    /// Whether the provider would not take the request, and so did no work on it.
    pub(crate) fn is_refusal(&self) -> bool {
        self.kind == Kind::Rejected && self.usage.is_none()
    }

    pub(crate) fn says_text_only(&self) -> bool {
        self.says(TEXT_ONLY)
    }

    fn beginning(&self) -> String {
        self.message.chars().take(READ_CHARACTERS).collect::<String>().to_lowercase()
    }

    fn classify(status: Option<u16>, retry_after: Option<Duration>, body: &Value) -> Self {
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let code_as_status = error["code"].as_u64().filter(|code| (400..600).contains(code)).map(|code| code as u16);
        let mut fault = Self {
            status: status.or(code_as_status),
            retry_after: retry_after.or_else(|| retry_delay(error)),
            ..Self::new(Kind::Passing, describe(status, error))
        };
        fault.kind = fault.kind_by_words().unwrap_or_else(|| fault.kind_by_status());
        fault
    }

    /// The body goes first, since relays give permanent faults the status of passing ones.
    fn kind_by_words(&self) -> Option<Kind> {
        let table = [
            // Qwen calls its per-minute limit `insufficient_quota`.
            (&["#token-limit"][..], Kind::RateLimited),
            (OVERFLOW, Kind::Overflow),
            (FILTERED, Kind::Filtered),
            (NO_CREDIT, Kind::NoCredit),
            (BAD_KEY, Kind::BadKey),
            (BAD_MEDIA, Kind::Rejected),
            (TEXT_ONLY, Kind::Rejected),
            // OpenRouter says this with a 404, as if the model were unknown.
            (&["tool_choice"], Kind::Rejected),
            (NO_MODEL, Kind::NoSuchModel),
            (RATE_LIMITED, Kind::RateLimited),
        ];
        table.into_iter().find(|(words, _)| self.says(words)).map(|(_, kind)| kind)
    }

    fn kind_by_status(&self) -> Kind {
        match self.status {
            Some(401) => Kind::BadKey,
            Some(402) if self.retry_after.is_some() => Kind::Passing,
            Some(402) => Kind::NoCredit,
            Some(403) if self.says(&["model"]) => Kind::NoSuchModel,
            Some(403) => Kind::BadKey,
            Some(404) if self.says(&["rs_"]) => Kind::Rejected,
            Some(300..400 | 404 | 405) => Kind::NoSuchModel,
            Some(408 | 409) => Kind::Passing,
            Some(413) => Kind::Overflow,
            Some(429) => Kind::RateLimited,
            Some(400..=499 | 501) => Kind::Rejected,
            None if self.says(&["invalid_request", "invalid_parameter"]) => Kind::Rejected,
            _ => Kind::Passing,
        }
    }
}

/// `HTTP 400 [code] [type] message`, from whichever of these the error has.
fn describe(status: Option<u16>, error: &Value) -> String {
    let plain = |value: &Value| match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        other => Some(other.to_string()),
    };
    let tags = ["code", "type", "status"].into_iter().filter_map(|field| plain(&error[field]));
    let message = ["message", "msg", "detail"].into_iter().find_map(|field| plain(&error[field]));
    let mut parts = Vec::from_iter(status.map(|status| format!("HTTP {status}")));
    parts.extend(tags.map(|tag| format!("[{tag}]")));
    parts.extend(message.or_else(|| plain(error)));
    parts.extend(plain(&error["metadata"]["raw"]));
    parts.join(" ")
}

/// Gemini's `retryDelay`, such as `"7s"`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"].as_array()?.iter().find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}
