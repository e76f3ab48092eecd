//! Whose request a tool call is, for tools that keep things on a person's behalf.

use std::collections::HashSet;

use liao_core::{Message, Origin, Scope, ShortId, UserId};

/// Texts are compared in runs of this many bytes: two Chinese characters, or about an English word.
const PHRASE_BYTES: usize = 6;

/// The person whose things the sender of `message` may change in its chat.
pub(crate) fn owner(message: &Message) -> Option<&UserId> {
    match &message.origin {
        // In the playground, the API and the terminal, anyone can claim any id.
        Origin::Simulated if message.chat.account.is_local() => Some(&message.sender.id),
        Origin::Person => Some(&message.sender.id),
        Origin::Note { authority, .. } => authority.sole(),
        _ => None,
    }
}

/// Whether `person` alone is behind the run.
pub(crate) fn acts_as(scope: &Scope, person: &UserId) -> bool {
    let simulated =
        || !scope.triggers.is_empty() && scope.triggers.iter().all(|trigger| trigger.origin == Origin::Simulated);
    scope.authority.sole() == Some(person)
        || simulated() && scope.triggers.iter().all(|trigger| owner(trigger) == Some(person))
}

/// The person's message that most likely made the model write `text`: one that is addressed to the bot, then the one
/// with most of its wording, then the last. In doubt it is not `subject`'s, since their own word counts for more.
pub(crate) fn request<'a>(scope: &'a Scope, text: &str, subject: Option<ShortId>) -> Option<&'a Message> {
    let text = text.to_lowercase();
    let phrases: HashSet<_> = text.as_bytes().windows(PHRASE_BYTES).collect();
    let shared_phrases = |message: &Message| {
        let typed = message.typed_text().to_lowercase();
        typed.as_bytes().windows(PHRASE_BYTES).filter(|phrase| phrases.contains(phrase)).collect::<HashSet<_>>().len()
    };
    let triggers = scope.triggers.iter().map(|trigger| &**trigger);
    let by_people = triggers.filter(|trigger| trigger.is_from_person() && owner(trigger).is_some());
    by_people
        .max_by_key(|said| (said.addressed, shared_phrases(said), Some(said.sender.id.short()) != subject, said.seq))
}
