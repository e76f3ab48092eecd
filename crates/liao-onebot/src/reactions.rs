//! Reactions, of which QQ has its own set.

use liao_core::{
    ids::{ChatKey, MessageId},
    platform::PlatformError,
};
use serde_json::json;

use crate::gateway::{Brand, Gateway};

/// The emoji that QQ takes, by their code point or as one of its [`FACES`].
#[rustfmt::skip]
pub(crate) const EMOJI: &[&str] = &[
    "👍", "❤", "😂", "🎉", "👌", "🔥", "👏", "💪", "🌹", "✨", "❌", "😊", "😁", "😄", "😏", "😒", "😓", "😔", "😘", "😜",
    "😭", "😰", "😳", "🍉", "☕", "💤", "👀", "🤔", "🤣", "🙏", "🤗", "😢", "🤦", "🐶", "😱", "😅", "🥺", "😎", "🎂", "🤝",
    "😴", "😡", "👋",
];

/// The built-in faces that stand in for emoji.
#[rustfmt::skip]
const FACES: &[(&str, u32)] = &[
    ("❤", 66), ("👀", 289), ("🤔", 212), ("🤣", 182), ("🙏", 297), ("🤗", 49), ("😢", 5), ("🤦", 264), ("🐶", 277),
    ("😱", 26), ("😅", 27), ("🥺", 111), ("😎", 16), ("🎂", 53), ("🤝", 78), ("😴", 8), ("😡", 326), ("👋", 129),
];

pub(crate) async fn react(
    gateway: &Gateway,
    chat: &ChatKey,
    id: &MessageId,
    emoji: &str,
    on: bool,
) -> Result<(), PlatformError> {
    let (Some(group), Some(code)) = (chat.group(), code_of(emoji)) else { return Err(PlatformError::Unsupported) };
    let code = code.to_string();
    let (action, params) = match gateway.is(Brand::Lagrange).await {
        true => ("set_group_reaction", json!({"group_id": group, "message_id": id, "code": code, "is_add": on})),
        false => ("set_msg_emoji_like", json!({"message_id": id, "emoji_id": code, "set": on})),
    };
    gateway.call(action, params).await.map(drop)
}

/// Gateways take a number of up to three digits for a face, and a longer one for a code point.
fn code_of(emoji: &str) -> Option<u32> {
    let face = FACES.iter().find(|(stands_for, _)| *stands_for == emoji).map(|(_, face)| *face);
    face.or(emoji.chars().next().map(u32::from)).filter(|_| EMOJI.contains(&emoji))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_emoji_goes_as_its_face_or_its_code_point() {
        assert_eq!(["👍", "❤", "🦀", ""].map(code_of), [Some(128_077), Some(66), None, None]);
        assert!(EMOJI.iter().all(|emoji| emoji.chars().count() == 1));
        assert!(FACES.iter().all(|(emoji, _)| EMOJI.contains(emoji)));
    }
}
