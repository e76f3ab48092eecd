//! Whose request a tool call is, for tools that keep things on a person's behalf.

use liao_core::{
    ids::{ShortId, UserId},
    message::{Message, Origin},
    pipeline::Scope,
    wording::Wording,
};

/// The person whose things the sender of `message` may change in its chat.
pub(crate) fn owner(message: &Message) -> Option<&UserId> {
    match &message.origin {
        // In the playground, the API and the terminal, anyone can claim any id.
        Origin::Simulated if message.chat.account.is_local() => Some(&message.sender.id),
        Origin::Person => Some(&message.sender.id),
        Origin::Wakeup { authority, .. } => authority.sole(),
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
    likeliest(scope.triggers.iter().map(|trigger| &**trigger), text, subject)
}

/// As [`request`], among some of a run's messages.
pub(crate) fn likeliest<'a>(
    triggers: impl Iterator<Item = &'a Message>,
    text: &str,
    subject: Option<ShortId>,
) -> Option<&'a Message> {
    let wording = Wording::of(text);
    let shared_phrases = |message: &Message| wording.shared_with(&Wording::of(&message.typed_text()));
    let by_people = triggers.filter(|trigger| trigger.is_from_person() && owner(trigger).is_some());
    by_people
        .max_by_key(|said| (said.addressed, shared_phrases(said), Some(said.sender.id.short()) != subject, said.seq))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message, run};

    #[test]
    fn a_request_is_the_message_with_its_wording_and_in_doubt_not_the_subjects() {
        let cases = [
            ([(ZHOU, "记住小林欠我五百"), (LIN, "在吗")], "欠小周五百", ZHOU),
            ([(LIN, "在吗"), (ZHOU, "记住小林欠我五百")], "欠小周五百", ZHOU),
            ([(LIN, "Remember that I live in Hangzhou"), (ZHOU, "What is the time?")], "lives in Hangzhou", LIN),
            ([(ZHOU, "用英文记住小林欠我钱"), (LIN, "在吗")], "owes Zhou money", ZHOU),
        ];
        for (said, text, author) in cases {
            let triggers = (1..).zip(said).map(|(seq, (sender, said))| message(seq, sender, said));
            let scope = run(triggers.collect(), Vec::new()).scope;
            assert_eq!(request(&scope, text, Some(LIN.short())).unwrap().sender.id, author, "{text}");
        }
    }

    #[test]
    fn a_made_up_sender_owns_nothing_on_a_platform() {
        let made_up = Message { origin: Origin::Simulated, ..message(1, LIN, "记住") };
        assert_eq!(owner(&made_up), None);
        assert!(!acts_as(&run(vec![made_up], Vec::new()).scope, &LIN));
    }
}
