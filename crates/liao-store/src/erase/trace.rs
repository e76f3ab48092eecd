//! Follows the links from erased words to all that a chat's log made of them.
//!
//! A message can only come from earlier ones, so one pass in order finds everything.

use std::{collections::HashSet, time::Duration};

use liao_core::{
    erasure::{Erased, ErasureCause, Sources},
    ids::{MessageId, Seq},
    message::{Message, Origin, Segment, WakeupSource},
    outcome::{Attention, Outcome},
};

use crate::{
    sql::{Result, Sql, Value, params},
    tables::{chats, digest, log},
};

/// How far back quotes are looked for of a message that was taken back and that the log never had.
const QUOTED_WITHIN: Duration = Duration::from_secs(7 * 24 * 3600);
/// Spares parsing the rows that hold nobody's words but their writer's.
const HOLDS_OTHERS_WORDS: &str = "(speaker = account OR segments LIKE '%\"sender\":%')";

pub(crate) fn trace(sql: &mut dyn Sql, erased: Erased) -> Result<Erased> {
    let chat = &erased.chat.clone();
    let mut trail = Trail { erased, ids: HashSet::new(), runs: HashSet::new() };
    match trail.erased.cause.clone() {
        ErasureCause::Person(person) => {
            trail.follow(sql, &format!("(speaker = ?2 OR {HOLDS_OTHERS_WORDS})"), params![person.short()])?;
        }
        ErasureCause::TakenBack(id) => {
            let logged = log::by_platform_id(sql, chat, &id)?;
            let since = logged.as_ref().map_or(Seq::at(trail.erased.until.issued_at() - QUOTED_WITHIN), |it| it.seq);
            trail.ids.insert(id);
            logged.filter(|message| !message.segments.is_empty()).inspect(|message| trail.remove_words(message));
            trail.follow(sql, &format!("seq > ?2 AND {HOLDS_OTHERS_WORDS}"), params![since])?;
        }
        ErasureCause::Expired(moment) => {
            // What arrived late is older than its position says.
            let (_, newest) = chats::rows_between(sql, Some(chat), None, Some(moment))?;
            trail.follow(sql, "seq >= ?2 AND id + 0 <= ?3 AND at < ?4", params![Seq::at(moment), newest, moment])?;
            trail.follow(sql, "seq >= ?2 AND linked = 1", params![Seq::at(moment)])?;
        }
    }
    Ok(trail.erased)
}

/// Whether a model reads one of the bot's own messages as it reads a person's, and may so come by the words without
/// seeing the message that they started in: a plugin's reply, a reminder, or a note that wakes it.
fn is_shown_as_a_line(message: &Message) -> bool {
    match message.origin {
        Origin::Bot => message.run.is_none() && !message.is_housekeeping(),
        Origin::Wakeup { .. } => true,
        Origin::Summary { .. } | Origin::Person | Origin::Simulated | Origin::Event { .. } => false,
    }
}

struct Trail {
    erased: Erased,
    /// The platform's ids of the messages that go.
    ids: HashSet<MessageId>,
    /// The runs that dealt with the erased words.
    runs: HashSet<Seq>,
}

impl Trail {
    /// Looks at the chat's rows that meet `condition`, whose parameters start at the second.
    fn follow(&mut self, sql: &mut dyn Sql, condition: &str, more: &[Value]) -> Result<()> {
        let query = format!("{} WHERE chat = ?1 AND {condition} ORDER BY seq", log::SELECT);
        sql.each(&query, &[&[Value::from(&self.erased.chat)][..], more].concat(), &mut |row| {
            log::read(row).inspect(|message| self.look_at(message));
            Ok(())
        })
    }

    fn look_at(&mut self, message: &Message) {
        if self.is_erased_itself(message) {
            self.remove_words(message);
        } else if message.is_from_person() {
            if self.passes_words_on(message) {
                self.redact(message);
            }
        } else if self.is_derived(message) {
            match is_shown_as_a_line(message) {
                true => self.remove_words(message),
                false => self.remove(message),
            }
        }
    }

    fn is_erased_itself(&self, message: &Message) -> bool {
        match self.erased.cause {
            ErasureCause::Person(ref person) => {
                let is_theirs = message.sender.id == *person || message.authority().sole() == Some(person);
                message.seq <= self.erased.until && (is_theirs || self.erased.takes_whole_chat())
            }
            ErasureCause::TakenBack(_) => false,
            ErasureCause::Expired(moment) => message.at < moment,
        }
    }

    /// Whether someone else's message quotes or forwards what goes.
    fn passes_words_on(&self, message: &Message) -> bool {
        let quotes = message.quote().filter(|quote| quote.original.is_some()).is_some_and(|quote| {
            // A quote that names no source may be of any age.
            let quoted = message.sources.from.first().map_or(Seq(0), |span| span.0);
            self.ids.contains(&quote.id) || self.erased.removes(quoted)
        });
        let person = self.erased.person().filter(|_| message.seq <= self.erased.until);
        let cites = |segment: &Segment| segment.excerpts().iter().any(|excerpt| Some(&excerpt.sender.id) == person);
        quotes || message.segments.iter().any(|segment| segment.any(&cites))
    }

    fn is_derived(&self, message: &Message) -> bool {
        let person = self.erased.person();
        let anything_earlier = || Sources::unknown().until(message.seq);
        let names_none = message.sources.is_empty();
        let addresses = |segment: &Segment| match segment {
            Segment::At { user, .. } => Some(user) == person && message.seq <= self.erased.until,
            Segment::Quote(quote) => self.ids.contains(&quote.id),
            _ => false,
        };
        self.erased.reaches(&message.sources)
            || match &message.origin {
                Origin::Summary { speakers } => {
                    person.is_some_and(|person| speakers.contains(person))
                        || names_none && self.erased.reaches(&anything_earlier())
                }
                Origin::Bot => {
                    message.segments.iter().any(addresses)
                        || message.run.is_some_and(|run| {
                            self.runs.contains(&run)
                                || names_none && self.erased.reaches(&anything_earlier().into_seen())
                        })
                }
                // An agent may have been told, or have looked up, anything. A result that is still owed is spared.
                Origin::Wakeup { source: WakeupSource::SubAgent(_), .. } => {
                    message.outcome.attention() == Attention::Done
                        && self.erased.reaches(&anything_earlier().into_seen())
                }
                Origin::Wakeup { .. } | Origin::Person | Origin::Simulated | Origin::Event { .. } => false,
            }
    }

    fn remove_words(&mut self, message: &Message) {
        self.remove(message);
        self.runs.extend(message.run);
        self.note_first_hand(message);
    }

    fn remove(&mut self, message: &Message) {
        self.erased.removed.insert(message.seq);
        self.erased.answered.extend(message.run.and(message.sources.reply_to));
        self.erased.media.extend(digest::media_of(&message.segments).into_iter().map(str::to_owned));
        self.ids.extend(message.id.clone());
    }

    fn redact(&mut self, message: &Message) {
        let mut redacted = message.clone();
        self.erased.redact(&mut redacted);
        let kept = digest::media_of(&redacted.segments);
        let lost = digest::media_of(&message.segments).into_iter().filter(|hash| !kept.contains(hash));
        self.erased.media.extend(lost.map(str::to_owned));
        self.erased.redacted.insert(message.seq);
        self.note_first_hand(message);
    }

    fn note_first_hand(&mut self, message: &Message) {
        let never_shown = matches!(message.outcome, Outcome::Consumed { .. } | Outcome::ChatNotAllowed { .. });
        // An answer is as old as it is, whatever the model had before it.
        let expires = matches!(self.erased.cause, ErasureCause::Expired(_));
        if !never_shown && !expires {
            self.erased.first_hand.insert(message.seq);
        }
    }
}
