//! Single fields, which gateways write in more than one way.

use liao_core::{
    Timestamp,
    ids::{ChatKey, GroupId, MessageId, UserId},
    message::{Role, Sender, clip},
};
use serde_json::Value;

/// The most characters of a name, a caption or a headline.
const LABEL_CHARS: usize = 300;
/// The most bytes of a link or a handle, which are useless once cut.
const HANDLE_BYTES: usize = 4096;

/// A number, bare or quoted.
pub(crate) fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.trim().parse().ok())
}

/// A user's or a group's number. Gateways write 0 for none.
pub(crate) fn positive(value: &Value) -> Option<i64> {
    number(value).filter(|&id| id > 0)
}

pub(super) fn user(value: &Value) -> Option<UserId> {
    positive(value).map(UserId::onebot)
}

/// The chat of the group that an event names.
pub(super) fn group(event: &Value) -> Option<ChatKey> {
    positive(&event["group_id"]).map(|id| ChatKey::Group(GroupId::onebot(id)))
}

pub(super) fn time(event: &Value) -> Timestamp {
    positive(&event["time"]).and_then(|second| Timestamp::from_second(second).ok()).unwrap_or_else(Timestamp::now)
}

pub(crate) fn message_id(value: &Value) -> Option<MessageId> {
    number(value).filter(|&id| id != 0).map(MessageId::number)
}

/// A string that is not blank.
pub(crate) fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

/// The first of the fields `keys` that holds text, cut to a sane length.
pub(crate) fn label(object: &Value, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| text(&object[key])).map(|text| clip(text, LABEL_CHARS).into_owned())
}

/// An opaque id, which stays a string.
pub(crate) fn handle(value: &Value) -> Option<String> {
    match value {
        Value::Number(number) => Some(number.to_string()),
        _ => text(value).filter(|text| text.len() <= HANDLE_BYTES).map(str::to_owned),
    }
}

/// A link, unless it is a path on the gateway's disk.
pub(crate) fn http_url(value: &Value) -> Option<String> {
    handle(value).filter(|url| url.starts_with("https://") || url.starts_with("http://"))
}

/// The person that a `sender`, a member's record or a forward's node describes.
pub(crate) fn sender(id: UserId, details: &Value) -> Sender {
    let role = match details["role"].as_str() {
        Some("owner") => Role::Owner,
        Some("admin") => Role::Admin,
        _ => Role::Member,
    };
    Sender { id, name: label(details, &["card", "nickname", "name"]).unwrap_or_default(), role }
}

/// Who wrote a message or a forward's node.
pub(crate) fn author(message: &Value) -> Sender {
    let details = message.get("sender").filter(|sender| sender.is_object()).unwrap_or(message);
    let id = [&message["user_id"], &details["user_id"], &details["uin"]].into_iter().find_map(positive);
    sender(UserId::onebot(id.unwrap_or_default()), details)
}
