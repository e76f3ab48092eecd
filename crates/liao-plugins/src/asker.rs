//! Whose request a tool call is, for tools that keep things on a person's behalf.

use liao_core::{ChatId, Message, Origin, Scope, UserId};

/// Whether a chat belongs to the playground, the API or the terminal, where anyone can claim any id.
pub(crate) fn is_made_up(chat: ChatId) -> bool {
    [UserId::LOCAL, UserId::TERMINAL].contains(&chat.account)
}

/// The person whose things the sender of `message` may change in its chat.
pub(crate) fn owner(message: &Message) -> Option<UserId> {
    match message.origin {
        Origin::Simulated if is_made_up(message.chat) => Some(message.sender.id),
        _ => message.authority().sole(),
    }
}

/// Whether `person` alone is behind the run.
pub(crate) fn acts_as(scope: &Scope, person: UserId) -> bool {
    let simulated =
        || !scope.triggers.is_empty() && scope.triggers.iter().all(|trigger| trigger.origin == Origin::Simulated);
    scope.authority.sole() == Some(person)
        || simulated() && scope.triggers.iter().all(|trigger| owner(trigger) == Some(person))
}

/// The message that a run most likely answers: the last by a person that is addressed to the bot, else their last.
pub(crate) fn request(scope: &Scope) -> Option<&Message> {
    let by_people = scope.triggers.iter().filter(|trigger| trigger.is_from_person() && owner(trigger).is_some());
    by_people.max_by_key(|trigger| (trigger.addressed, trigger.seq)).map(|trigger| &**trigger)
}

/// A short name for something that a person or a model has to type, which `taken` does not have yet.
pub(crate) fn short_id(taken: impl Fn(&str) -> bool) -> String {
    loop {
        // The letter keeps models from sending it as a number.
        let id = format!("{}{:04}", fastrand::char('p'..='z'), fastrand::u16(..10_000));
        if !taken(&id) {
            return id;
        }
    }
}
