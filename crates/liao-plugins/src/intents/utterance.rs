//! What a matcher is tested against.

use liao_core::{Log, Message, MeteredModels, Run};

/// The messages by which one sender caused a run. A run that no person caused has one without any.
pub(super) struct Utterance<'a> {
    pub(super) log: &'a dyn Log,
    pub(super) models: &'a dyn MeteredModels,
    pub(super) run: &'a Run,
    pub(super) messages: Vec<&'a Message>,
    /// What the sender typed, one message after the other.
    pub(super) text: String,
}
