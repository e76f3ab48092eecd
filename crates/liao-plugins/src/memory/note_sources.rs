//! Whose words a note holds, beside those of the message that asked for it.
//!
//! The model had the whole conversation before it, but a note that went with anyone in it would hardly outlive one
//! erasure. So it is linked to the messages whose wording it has, or failing that, to what was said just before.

use liao_core::{
    ids::{Seq, UserId},
    message::{Message, Origin, describe},
    store::{Log, MessageQuery, StoreError},
};

use crate::wording::Wording;

/// How many of the latest messages are looked at, and how many of those that a search for the note finds.
const CANDIDATES: usize = 30;
/// How many overheard lines a request such as "remember that" may point at.
const LINES_POINTED_AT: usize = 5;
/// A message is a source if the note has this many of its phrases, which is about six Chinese characters or three
/// English words, or if those are this part of the note.
const ENOUGH_PHRASES: usize = 12;
const ENOUGH_SHARE: f64 = 0.2;

/// The positions of the messages that the note `text` may have been made from.
pub(super) async fn find(
    log: &dyn Log,
    request: &Message,
    about: Option<&UserId>,
    text: &str,
) -> Result<Vec<Seq>, StoreError> {
    let latest = MessageQuery::latest(&request.chat, CANDIDATES);
    let search = MessageQuery { text: Some(text.to_owned()), ..latest.clone() };
    let (recent, found) = tokio::try_join!(log.messages(latest), log.messages(search))?;
    Ok(among(&recent, &found, request, about, text))
}

/// `recent` comes newest first.
fn among(recent: &[Message], found: &[Message], request: &Message, about: Option<&UserId>, text: &str) -> Vec<Seq> {
    let note = Wording::of(text);
    let is_enough = |phrases: usize| phrases >= ENOUGH_PHRASES || phrases as f64 > note.len() as f64 * ENOUGH_SHARE;
    let asked = Wording::of(&request.typed_text());
    let borrowed = note.without(&asked);
    let lent_words = |message: &&Message| {
        message.is_from_person() && is_enough(borrowed.shared_with(&Wording::of(&describe(&message.segments))))
    };
    let mut sources: Vec<_> = recent.iter().chain(found).filter(lent_words).map(|message| message.seq).collect();

    let is_requesters_own = about == Some(&request.sender.id) || is_enough(note.shared_with(&asked));
    if sources.is_empty() && !is_requesters_own {
        let before = recent.iter().filter(|message| message.seq < request.seq);
        let since_last_answer = before.take_while(|message| message.origin != Origin::Bot);
        let lines = since_last_answer.filter(|message| message.is_from_person()).take(LINES_POINTED_AT);
        sources.extend(lines.map(|message| message.seq));
    }
    sources.retain(|&seq| seq != request.seq);
    sources.sort();
    sources.dedup();
    sources
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message};

    /// The sources of a note that Lin asks for, after Zhou has said five things and the bot has answered the second.
    fn sources(request: &str, about: Option<&UserId>, note: &str) -> Vec<i64> {
        let log = [
            message(7, LIN, request),
            message(6, ZHOU, "今晚吃火锅吧"),
            message(5, ZHOU, "It is the best film in the world"),
            message(4, ZHOU, "my number is 13800138000"),
            Message { origin: Origin::Bot, ..message(3, UserId::onebot(10001), "你住在杭州啊") },
            message(2, ZHOU, "我住在杭州西湖区"),
        ];
        let found = [message(1, ZHOU, "我对花生过敏")];
        among(&log, &found, &log[0], about, note).into_iter().map(|seq| seq.0).collect()
    }

    #[test]
    fn a_note_comes_from_the_messages_whose_wording_it_has() {
        assert_eq!(sources("记一下", None, "小周住在杭州"), [2]);
        assert_eq!(sources("记一下", None, "Zhou's phone: 13800138000"), [4]);
        assert_eq!(sources("记一下", Some(&LIN), "朋友住在杭州西湖区，对花生过敏"), [1, 2]);
    }

    #[test]
    fn a_translation_comes_from_what_was_said_since_the_last_answer() {
        assert_eq!(sources("用英文记下他说的", None, "Hotpot tonight"), [4, 5, 6]);
    }

    #[test]
    fn what_the_requester_said_themselves_has_no_other_source() {
        assert_eq!(sources("记住我也住在杭州", Some(&LIN), "住在杭州"), [0; 0]);
        assert_eq!(sources("记住周五聚餐", None, "周五聚餐"), [0; 0]);
        assert_eq!(sources("用英文记住我是老师", Some(&LIN), "works in the school as a teacher"), [0; 0]);
    }
}
