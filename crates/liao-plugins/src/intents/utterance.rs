//! What a matcher is tested against.

use std::collections::BTreeMap;

use liao_core::{message::Message, pipeline::Run};

/// The messages by which one sender caused a run. A run that no person caused has one without any.
pub(super) struct Utterance<'a> {
    pub(super) run: &'a Run,
    pub(super) messages: Vec<&'a Message>,
    /// What the sender typed, one message after the other.
    pub(super) text: String,
}

impl<'a> Utterance<'a> {
    /// The run's triggers by sender, so that two people's messages never add up to a hit.
    pub(super) fn all_of(run: &'a Run) -> Vec<Self> {
        let mut senders = BTreeMap::<_, Vec<&Message>>::new();
        for trigger in run.scope.triggers.iter().filter(|trigger| trigger.is_from_person()) {
            senders.entry(&trigger.sender.id).or_default().push(trigger);
        }
        let nobody = senders.is_empty().then(Vec::new);
        let utterance = |messages: Vec<&'a Message>| {
            let texts: Vec<_> = messages.iter().map(|message| message.typed_text()).collect();
            Self { run, text: texts.join("\n").trim().to_owned(), messages }
        };
        senders.into_values().chain(nobody).map(utterance).collect()
    }
}
