//! Names a chat in an action.

use liao_core::{ids::ChatKey, platform::PlatformError};
use serde_json::Value;

/// Picks the first of `actions` for a group and the second for a private chat, and names `chat` in `params`. The latter
/// never names a group: NapCat would post there if it could not find the person.
pub(crate) fn aim_at<'a>(chat: &ChatKey, actions: [&'a str; 2], params: &mut Value) -> Result<&'a str, PlatformError> {
    let (action, key, number) = match chat {
        ChatKey::Group(group) => (actions[0], "group_id", group.as_onebot()),
        ChatKey::Private(user) => (actions[1], "user_id", user.as_onebot()),
        ChatKey::Thread(..) => return Err(PlatformError::Refused("QQ has no threads".into())),
    };
    params[key] = number.ok_or_else(|| PlatformError::Refused(format!("{chat} is not a QQ chat")))?.into();
    Ok(action)
}
