//! Whose words a note or a schedule holds, beside those of the message that asked for it.
//!
//! The model had the whole conversation before it, but a note that went with anyone in it would hardly outlive one
//! erasure. So it is linked to the messages whose wording it has, or failing that, to what the request points at.

use liao_core::{
    erasure::{Erased, Sources},
    ids::{Seq, UserId},
    message::{Message, Origin, Segment, describe},
    store::{Log, MessageQuery, StoreError},
    wording::Wording,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How many of the latest messages are looked at, and how many of those that a search for the text finds.
const CANDIDATES: usize = 30;
/// How many overheard lines a request such as "remember that" may point at.
const LINES_POINTED_AT: usize = 5;

/// The messages that a text may have been made from, other than the request for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct BorrowedWords {
    /// The positions of other messages that it may have been made from. It does not expire with them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_from: Vec<Seq>,
    /// The positions of the messages whose quote or forward it may have been made from. If absent, the request's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quoted_in: Option<Vec<Seq>>,
}

impl BorrowedWords {
    /// Whether an erasure takes the words of a text that was asked for at `request`.
    pub(crate) fn are_taken_by(&self, erased: &Erased, request: Seq) -> bool {
        // The bot's answers go for having merely had the words in their prompt, which is too little to lose a note for.
        let loses_own_words = |seq: &Seq| erased.first_hand.contains(seq) && erased.removes(*seq);
        let loses_quote = |seq: &Seq| erased.redacted.contains(seq) || loses_own_words(seq);
        erased.removes(request)
            || self.also_from.iter().any(loses_own_words)
            || self.quoted_in.as_deref().unwrap_or(&[request]).iter().any(loses_quote)
    }

    /// The sources of whatever shows the text.
    pub(crate) fn sources(&self) -> Sources {
        Sources::messages(self.also_from.iter().chain(self.quoted_in.iter().flatten()).copied()).into_seen()
    }
}

/// The messages that the model may have had before it when it wrote a text.
pub(crate) struct Candidates<'a> {
    request: &'a Message,
    text: Wording,
    /// Newest first.
    recent: Vec<Message>,
    found: Vec<Message>,
}

impl<'a> Candidates<'a> {
    pub(crate) async fn read(log: &dyn Log, request: &'a Message, text: &str) -> Result<Self, StoreError> {
        let latest = MessageQuery::latest(&request.chat, CANDIDATES);
        let search = MessageQuery { text: Some(text.to_owned()), ..latest.clone() };
        let (recent, found) = tokio::try_join!(log.messages(latest), log.messages(search))?;
        Ok(Self { request, text: Wording::of(text), recent, found })
    }

    /// A reminder is often worded freely, so the lines that merely came before its request are not its sources.
    pub(crate) fn for_schedule(&self) -> BorrowedWords {
        self.links(Vec::new())
    }

    pub(crate) fn for_note(&self, about: Option<&UserId>) -> BorrowedWords {
        let requester = &self.request.sender.id;
        let before = || self.recent.iter().filter(|message| message.seq < self.request.seq);
        let is_bare = self.asked().is_short();
        let mut pointed_at = Vec::new();
        if about != Some(requester) {
            let since_last_answer = before().take_while(|message| message.origin != Origin::Bot);
            pointed_at.extend(since_last_answer.filter(|message| message.is_from_person()).take(LINES_POINTED_AT));
        }
        if pointed_at.is_empty() && is_bare {
            let is_subjects = |message: &Message| about.is_none_or(|person| message.sender.id == *person);
            pointed_at.extend(before().find(|message| message.is_from_person() && is_subjects(message)));
        }
        self.links(pointed_at)
    }

    fn asked(&self) -> Wording {
        Wording::of(&self.request.typed_text())
    }

    /// Each phrase is put down to where it most likely started: a person, else the bot, else a quote or a forward.
    fn links(&self, pointed_at: Vec<&Message>) -> BorrowedWords {
        let others = || self.recent.iter().chain(&self.found).filter(|message| message.seq != self.request.seq);
        let asked = self.asked();
        let mut unexplained = self.text.without(&asked);
        let people = lenders(&mut unexplained, others().filter(|message| message.is_from_person()), own_words);
        let bot = lenders(&mut unexplained, others().filter(|message| !message.is_from_person()), own_words);
        let mut quoting = lenders(&mut unexplained, others().chain([self.request]), quoted_words);

        let mut also_from: Vec<_> = people.iter().chain(&bot).map(|message| message.seq).collect();
        let answered: Vec<_> = bot.iter().filter_map(|answer| answer.sources.reply_to).collect();
        quoting.extend(others().filter(|message| answered.contains(&message.seq) && quotes_a_person(message)));
        also_from.extend(answered);
        if also_from.is_empty() && quoting.is_empty() && !self.text.is_found_in(&asked) {
            match quotes_a_person(self.request) {
                true => quoting.push(self.request),
                false => also_from.extend(pointed_at.iter().map(|message| message.seq)),
            }
        }
        let quoted_in = quoting.iter().map(|message| message.seq).collect();
        BorrowedWords { also_from: in_order(also_from), quoted_in: Some(in_order(quoted_in)) }
    }
}

/// Those of `messages` whose `words` have a good part of `unexplained`, which then loses that part.
fn lenders<'m>(
    unexplained: &mut Wording,
    messages: impl Iterator<Item = &'m Message>,
    words: fn(&Message) -> String,
) -> Vec<&'m Message> {
    let wanted = unexplained.clone();
    let mut lenders = Vec::new();
    for message in messages {
        let wording = Wording::of(&words(message));
        if wanted.is_found_in(&wording) {
            *unexplained = unexplained.without(&wording);
            lenders.push(message);
        }
    }
    lenders
}

/// Quoting the bot says little, since that is how people address it.
fn quotes_a_person(message: &Message) -> bool {
    let bot = message.chat.account.as_user();
    message.segments.iter().flat_map(Segment::excerpts).any(|excerpt| excerpt.sender.id != bot)
}

fn own_words(message: &Message) -> String {
    let is_own =
        |segment: &&Segment| !matches!(segment, Segment::At { .. } | Segment::Quote(_) | Segment::Forward { .. });
    describe(&message.segments.iter().filter(is_own).cloned().collect::<Vec<_>>())
}

fn quoted_words(message: &Message) -> String {
    message.segments.iter().flat_map(Segment::excerpts).map(|excerpt| describe(&excerpt.segments)).collect()
}

fn in_order(mut positions: Vec<Seq>) -> Vec<Seq> {
    positions.sort();
    positions.dedup();
    positions
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{LIN, ZHOU, message};

    /// What there is for a text that Lin asks for, after Zhou has said five things and the bot has answered the second.
    fn candidates<'a>(request: &'a Message, text: &str) -> Candidates<'a> {
        let answer = Message {
            origin: Origin::Bot,
            sources: Sources { reply_to: Some(Seq(2)), ..Sources::default() },
            ..message(3, UserId::onebot(10001), "你住在杭州啊, by the West Lake")
        };
        let recent = vec![
            request.clone(),
            message(6, ZHOU, "今晚吃火锅吧"),
            message(5, ZHOU, "It is the best film in the world"),
            message(4, ZHOU, "my number is 13800138000"),
            answer,
            message(2, ZHOU, "我住在杭州西湖区"),
        ];
        Candidates { request, text: Wording::of(text), recent, found: vec![message(1, ZHOU, "我对花生过敏")] }
    }

    fn sources(request: &str, about: Option<&UserId>, note: &str) -> Vec<i64> {
        candidates(&message(7, LIN, request), note).for_note(about).also_from.into_iter().map(|seq| seq.0).collect()
    }

    #[test]
    fn a_note_comes_from_the_messages_whose_wording_it_has() {
        assert_eq!(sources("记一下", None, "小周住在杭州"), [2]);
        assert_eq!(sources("记一下", None, "Zhou's phone: 13800138000"), [4]);
        assert_eq!(sources("记一下", Some(&LIN), "朋友住在杭州西湖区，对花生过敏"), [1, 2]);
    }

    #[test]
    fn a_note_in_the_bots_words_comes_from_what_the_bot_answered() {
        assert_eq!(sources("记一下", None, "Lives by the West Lake"), [2, 3]);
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

    #[test]
    fn a_freely_worded_reminder_has_no_other_source() {
        assert_eq!(candidates(&message(7, LIN, "叫我起床"), "早上好，该醒了").for_schedule().also_from, []);
    }
}
