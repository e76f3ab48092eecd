//! Finds the logged messages that were taken back during a gap. A history holds no notices, only the holes that they left.

use std::{collections::HashMap, time::Duration};

use liao_core::{ids::MessageId, message::Message};
use serde_json::Value;

/// For how long QQ lets a member take a message back, and a little more.
pub(super) const RECALL_WINDOW: Duration = Duration::from_secs(150);

/// How a history shows a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shown {
    WithContent,
    /// NapCat keeps the place of a message that was taken back.
    Empty,
}

impl Shown {
    pub(super) fn of(event: &Value) -> Self {
        let content = &event["message"];
        if content == "" || content.as_array().is_some_and(Vec::is_empty) { Self::Empty } else { Self::WithContent }
    }
}

/// Those of `logged` that are gone from `history`, which must reach up to the present without a break.
///
/// One that is merely absent counts only if the history has an older one. Otherwise the history may be too short, or
/// the gateway may have been replaced by one with other ids.
pub(super) fn taken_back(logged: &[Message], history: &HashMap<MessageId, Shown>) -> Vec<MessageId> {
    let is_listed = |message: &&Message| message.id.as_ref().is_some_and(|id| history.contains_key(id));
    let listed = logged.iter().filter(|message| message.is_from_person()).filter(is_listed);
    let covered_after = listed.map(|message| message.at).min();
    let gone = logged.iter().filter(|message| message.is_visible()).filter_map(|message| {
        let id = message.id.as_ref()?;
        let is_gone = match history.get(id) {
            Some(shown) => *shown == Shown::Empty,
            None => message.is_from_person() && covered_after.is_some_and(|moment| moment < message.at),
        };
        is_gone.then(|| id.clone())
    });
    gone.collect()
}
