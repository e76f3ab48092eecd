//! Why a call failed, by what can be done next.

use liao_core::{host::HttpResponse, message::clip, platform::Trouble};
use serde_json::Value;

const WORDS_CHARS: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The message that it replies to allows no more replies.
    ReplyOver,
    SequenceUsed,
    TooFast,
    OnlyReplies,
    Link,
    Markdown,
    Censored,
    TooLong,
    Muted,
    NotMember,
    /// It was taken, and appears if a reviewer lets it.
    InReview,
    BadToken,
    AddressNotAllowed,
    /// The server failed, and may have acted all the same.
    ServerFailed,
    Other,
}

#[derive(Debug)]
pub enum ApiError {
    /// The call was not made.
    NotMade(Trouble),
    /// Its answer was lost.
    Lost(String),
    /// QQ's reason, and its words with the code.
    Refused(Reason, String),
}

impl From<ApiError> for Trouble {
    fn from(error: ApiError) -> Self {
        match error {
            ApiError::NotMade(trouble) => trouble,
            ApiError::Refused(Reason::AddressNotAllowed, _) => Self::AddressNotAllowed,
            ApiError::Lost(cause) | ApiError::Refused(_, cause) => Self::unreachable(cause),
        }
    }
}

/// The answer to a call that worked. QQ reports some failures with status 200, and under either of two keys.
pub fn read(response: &HttpResponse) -> Result<Value, ApiError> {
    let body: Value = serde_json::from_slice(&response.body).unwrap_or_default();
    let codes = ["err_code", "code"].into_iter().filter_map(|key| number(&body[key])).filter(|&code| code != 0);
    if codes.clone().next().is_none() && (200..300).contains(&response.status) {
        return Ok(body);
    }
    let reason = codes.clone().find_map(reason_of).unwrap_or(match response.status {
        401 => Reason::BadToken,
        429 => Reason::TooFast,
        500.. => Reason::ServerFailed,
        _ => Reason::Other,
    });
    let code = codes.clone().next().unwrap_or(response.status.into());
    let words = clip(body["message"].as_str().unwrap_or_default(), WORDS_CHARS);
    Err(ApiError::Refused(reason, format!("{code} {words}").trim_end().to_owned()))
}

/// QQ writes some numbers as strings.
pub fn number(value: &Value) -> Option<u64> {
    value.as_u64().or_else(|| value.as_str()?.parse().ok())
}

fn reason_of(code: u64) -> Option<Reason> {
    Some(match code {
        40034005 | 40034128 | 304103 | 40034024 => Reason::ReplyOver,
        40054005 => Reason::SequenceUsed,
        40034100 | 22009 => Reason::TooFast,
        40034105 => Reason::OnlyReplies,
        40054010 | 304003 => Reason::Link,
        40034011 | 40034012 => Reason::Markdown,
        40034006 => Reason::Censored,
        40054007 => Reason::TooLong,
        40054002 => Reason::Muted,
        40054003 | 40034101 => Reason::NotMember,
        304023 | 304024 => Reason::InReview,
        11243 | 11244 => Reason::BadToken,
        11298 => Reason::AddressNotAllowed,
        _ => return None,
    })
}
