//! Whether a measure is what its asker wrote. Nothing here trusts the model.

use std::time::Duration;

use liao_core::{
    ids::{Seq, UserId},
    message::{Message, Origin, Role, Segment, Sender},
    pipeline::Scope,
    settings::Settings,
    tool::Denied,
};

use super::{order::Deed, plain_order::PlainOrder};

/// For how long someone whom the asker named to the bot can still be meant.
const STILL_MEANT: Duration = Duration::from_secs(300);

/// Who asked for a measure.
pub(super) struct Asking<'a> {
    pub message: &'a Message,
    /// Whether their own words leave no doubt about whom and what they mean.
    pub is_plain: bool,
}

/// Whether the group's owner, one of its admins or one of the bot's wrote this. A made-up sender is none of them.
pub(super) fn is_by_moderator(message: &Message, settings: &Settings) -> bool {
    message.origin == Origin::Person && (message.sender.role >= Role::Admin || message.is_from_admin(settings))
}

/// The moderators' messages that a run answers, oldest first.
pub(super) fn requests(scope: &Scope) -> impl DoubleEndedIterator<Item = &Message> {
    let triggers = scope.triggers.iter().map(|trigger| &**trigger);
    triggers.filter(|message| message.addressed && is_by_moderator(message, &scope.settings))
}

/// Refuses a run that no moderator is behind.
pub(super) fn check_rights(scope: &Scope) -> Result<(), Denied> {
    match requests(scope).next() {
        Some(_) => Ok(()),
        None => Err(Denied("only the group's owner or admins, or your admins, can ask for this".into())),
    }
}

/// The moderator who named or quoted `target`. `recent` is the end of the chat's log, and `lost_quotes` are the
/// requests whose quote of the target has gone with the message that they had taken back.
pub(super) fn find<'a>(
    scope: &'a Scope,
    recent: &[Message],
    lost_quotes: &[Seq],
    target: &Sender,
    deed: &Deed,
) -> Result<Asking<'a>, Denied> {
    // A run that also answers a member has no rights of its own, so the moderator confirms.
    let is_unmixed = scope.authority.all(|person| requests(scope).any(|message| message.sender.id == *person));
    let asking = |message: &'a Message| {
        let is_plain = is_unmixed && asks_for(scope, message, target, deed) && !points_elsewhere(message, target);
        if points_at(message, target) || lost_quotes.contains(&message.seq) {
            return Some(Asking { message, is_plain });
        }
        if has_name(message, target) {
            // Members choose their names, so one can be part of another.
            let is_other = |line: &&Message| line.sender.id != target.id && !line.chat.account.is(&line.sender.id);
            let is_ambiguous = recent.iter().filter(is_other).any(|line| has_name(message, &line.sender));
            return Some(Asking { message, is_plain: is_plain && !is_ambiguous });
        }
        let is_lead_in = |line: &&Message| {
            line.is_asked_by_person() && line.authority() == message.authority() && line.at + STILL_MEANT >= message.at
        };
        let was_named = recent.iter().filter(is_lead_in).any(|line| points_at(line, target) || has_name(line, target));
        was_named.then_some(Asking { message, is_plain: false })
    };
    let found = requests(scope).filter_map(asking).max_by_key(|asking| asking.is_plain);
    found.ok_or_else(|| Denied("the asker did not name this person; they must @ them or quote their message".into()))
}

/// By an @, a quote or their id. Whom a quoted or forwarded text names does not count.
fn points_at(message: &Message, target: &Sender) -> bool {
    people_in(message).any(|person| *person == target.id)
        || has_word(&message.typed_text(), &target.id.short().to_string())
}

/// A request may name the victim beside the offender, and the offender may have told the model which to pick.
fn points_elsewhere(message: &Message, target: &Sender) -> bool {
    people_in(message).any(|person| *person != target.id && !message.chat.account.is(person))
}

/// Those whom a message @s or quotes.
pub(super) fn people_in(message: &Message) -> impl Iterator<Item = &UserId> {
    let quoted = message.quote().and_then(|quote| quote.original.as_ref()).map(|original| &original.sender.id);
    message.segments.iter().filter_map(Segment::aimed_at).chain(quoted)
}

fn has_name(message: &Message, person: &Sender) -> bool {
    let name = person.name.trim();
    name.chars().count() >= 2 && has_word(&message.typed_text(), name)
}

/// Naming someone is not yet asking for this, and only a quote says which of their messages is meant.
fn asks_for(scope: &Scope, message: &Message, target: &Sender, deed: &Deed) -> bool {
    if let Deed::TakeBack(id) = deed
        && message.quote().is_none_or(|quote| quote.id != *id)
    {
        return false;
    }
    let id = target.id.short().to_string();
    let names = scope.names().all().chain([target.name.as_str(), &id]);
    PlainOrder::read(&message.typed_text(), names).is_some_and(|order| order.asks_for(deed))
}

/// Whether `word` is in `text` in any case, and not as a part of a longer Latin word or number.
fn has_word(text: &str, word: &str) -> bool {
    let text = text.to_lowercase();
    let word = word.to_lowercase();
    let joins = |left: &str, right: &str| {
        let is_latin = |letter: char| letter.is_ascii_alphanumeric();
        left.ends_with(is_latin) && right.starts_with(is_latin)
    };
    text.match_indices(&word).any(|(at, _)| !joins(&text[..at], &word) && !joins(&word, &text[at + word.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message, run};

    fn named(id: UserId, name: &str) -> Sender {
        Sender { id, name: name.into(), role: Role::Member }
    }

    /// Whether the owner's `text` asks plainly for a mute of Zhou under this name. Nothing if it does not name him.
    fn plainness(text: &str, name: &str, other_name: &str) -> Option<bool> {
        let mut asked = message(2, LIN, text);
        asked.sender.role = Role::Owner;
        let other = Message { sender: named(UserId::onebot(20003), other_name), ..message(1, ZHOU, "…") };
        let scope = run(vec![asked], Vec::new()).scope;
        find(&scope, &[other], &[], &named(ZHOU, name), &Deed::Mute(10)).ok().map(|asking| asking.is_plain)
    }

    #[test]
    fn a_name_or_an_id_counts_as_a_whole_word_and_plainly_only_if_it_fits_nobody_else() {
        let cases = [
            ("禁言小明十分钟", "小明", "老王", Some(true)),
            ("Mute al, please", "Al", "Bo", Some(true)),
            ("禁言20002", "小明", "老王", Some(true)),
            ("禁言小明明", "小明", "小明明", Some(false)),
            ("禁言小明", "小明", "小明", Some(false)),
            ("小明说了什么", "小明", "老王", Some(false)),
            ("给小明解除禁言", "小明", "老王", Some(false)),
            ("unmute Al", "Al", "Bo", Some(false)),
            ("不要禁言小明", "小明", "老王", Some(false)),
            ("谁禁言了小明", "小明", "老王", Some(false)),
            ("Don't mute Al", "Al", "Bo", Some(false)),
            ("mute them all", "Al", "Bo", None),
            ("禁言 200021", "小明", "老王", None),
            ("禁言他", "他", "老王", None),
            ("禁言", "", "老王", None),
        ];
        for (text, name, other_name, expected) in cases {
            assert_eq!(plainness(text, name, other_name), expected, "{text}");
        }
    }
}
