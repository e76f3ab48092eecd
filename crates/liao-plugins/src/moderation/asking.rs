//! Whether a measure is what its asker wrote. Nothing here trusts the model.

use std::time::Duration;

use liao_core::{
    ids::UserId,
    message::{Message, Origin, Role, Segment, Sender, is_question},
    pipeline::Scope,
    settings::Settings,
    tool::Denied,
};

use super::order::Deed;

/// For how long someone whom the asker named to the bot can still be meant.
const STILL_MEANT: Duration = Duration::from_secs(300);
/// The length of a mute is the model's reading, so a long one is shown to the asker first.
const LONGEST_UNCONFIRMED_MINUTES: u32 = 24 * 60;

const NEGATIONS: &[&str] =
    &["不要", "不用", "不必", "不该", "不许", "别", "別", "don't", "don’t", "dont", "not", "never"];
const MUTE_WORDS: &[&str] =
    &["禁言", "禁了", "禁掉", "闭嘴", "閉嘴", "口球", "小黑屋", "mute", "silence", "timeout", "ban"];
const UNMUTE_WORDS: &[&str] = &["解禁", "解除", "解开", "解封", "取消禁言", "放出来", "unmute", "unban", "lift"];
const TAKE_BACK_WORDS: &[&str] = &[
    "撤",
    "删",
    "刪",
    "recall",
    "unsend",
    "delete",
    "remove",
    "take back",
    "take it back",
    "take this back",
    "take that back",
];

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

/// Refuses a run that anyone but moderators is behind.
pub(super) fn check_rights(scope: &Scope) -> Result<(), Denied> {
    if requests(scope).next().is_none() {
        return Err(Denied("only the group's owner or admins, or your admins, can ask for this".into()));
    }
    if !scope.authority.all(|person| requests(scope).any(|message| message.sender.id == *person)) {
        return Err(Denied("a member wrote to you at the same time, so the admin must ask again".into()));
    }
    Ok(())
}

/// The moderator who named or quoted `target`. `recent` is the end of the chat's log.
pub(super) fn find<'a>(
    scope: &'a Scope,
    recent: &[Message],
    target: &Sender,
    deed: &Deed,
) -> Result<Asking<'a>, Denied> {
    let asking = |message: &'a Message| {
        if points_at(message, target) {
            return Some(Asking { message, is_plain: asks_for(message, deed) && !points_elsewhere(message, target) });
        }
        if has_name(message, target) {
            // Members choose their names, so one can be part of another.
            let is_other = |line: &&Message| line.sender.id != target.id && !line.chat.account.is(&line.sender.id);
            let is_ambiguous = recent.iter().filter(is_other).any(|line| has_name(message, &line.sender));
            let is_plain = asks_for(message, deed) && !is_ambiguous && !points_elsewhere(message, target);
            return Some(Asking { message, is_plain });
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

/// Naming someone is not yet asking for this. A removal is never taken for granted.
fn asks_for(message: &Message, deed: &Deed) -> bool {
    let text = message.typed_text();
    let says = |words: &[&str]| words.iter().any(|word| has_word(&text, word));
    match deed {
        _ if says(NEGATIONS) || is_question(&text) => false,
        Deed::Mute(minutes) => says(MUTE_WORDS) && !says(UNMUTE_WORDS) && *minutes <= LONGEST_UNCONFIRMED_MINUTES,
        Deed::Unmute => says(UNMUTE_WORDS),
        Deed::TakeBack(_) => says(TAKE_BACK_WORDS),
        Deed::Remove => false,
    }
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
        find(&scope, &[other], &named(ZHOU, name), &Deed::Mute(10)).ok().map(|asking| asking.is_plain)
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
