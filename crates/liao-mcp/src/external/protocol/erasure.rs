//! What a plugin's eraser is told.

use liao_core::{ChatId, Erased, ErasureCause, Seq};
use schemars::JsonSchema;
use serde::Serialize;

use super::API_VERSION;

/// The arguments of an eraser. Any result that is no error means that it is done.
#[derive(Serialize, JsonSchema)]
pub struct EraserView {
    /// The version of this protocol.
    api_version: &'static str,
    /// The chat.
    chat: ChatId,
    /// Why words are erased.
    cause: ErasureCause,
    /// The position of the order. What a person writes later stays.
    until: Seq,
    /// The positions of the messages that go, and of those that lose what they quote or forward. For `expired`, all
    /// that was written before that moment goes too.
    messages: Vec<Seq>,
}

impl EraserView {
    pub(crate) fn new(erased: &Erased) -> Self {
        Self {
            api_version: API_VERSION,
            chat: erased.chat.clone(),
            cause: erased.cause.clone(),
            until: erased.until,
            messages: erased.removed.union(&erased.redacted).copied().collect(),
        }
    }
}
