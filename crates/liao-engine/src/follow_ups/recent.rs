//! One group's latest lines, and what they say of a new one.

use std::collections::VecDeque;

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, MessageId},
    message::{Message, Origin, OutPart, Outgoing, Segment},
    outcome::Outcome,
    settings::ChatSettings,
};

use super::{
    cues::{self, NameEnds},
    features::{WINDOW, features},
    line::{Line, Person, short_id},
    network,
};

/// A follow-up comes within this many lines and seconds of one of the bot's. The weights were fitted on such lines.
const REACH_LINES: usize = 30;
const REACH_SECONDS: u32 = 360;
/// A line that is fetched late does not follow what the bot has said since. But a gateway's clock may be a little slow.
const CLOCKS_DIFFER_SECONDS: u32 = 90;
/// For this many seconds a person may add to what they asked, or talk back to what the bot said.
const RIGHT_AFTER_SECONDS: u32 = 30;
/// The chance that stands in where a cue, and not the network, speaks for a line.
const LIKELY: f64 = 0.6;

/// What is done with a line that does not address the bot.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Answer,
    Judge { for_bot: f64 },
    OtherTalk,
}

impl Route {
    /// Sends other talk to the judge, if it `may_call` the bot.
    pub fn or_judge_if(self, may_call: bool) -> Self {
        if may_call && self == Self::OtherTalk { Self::Judge { for_bot: LIKELY } } else { self }
    }
}

/// The newest comes first.
#[derive(Default)]
pub struct RecentLines(VecDeque<Line>);

impl RecentLines {
    /// Takes in a person's message, and says what to do with it if it is not addressed.
    pub fn hear(&mut self, message: &Message, options: &ChatSettings) -> Route {
        let route = self.route(message, options);
        self.push(Line { is_addressed: message.addressed || route == Route::Answer, ..self.line_of(message) });
        route
    }

    /// Takes in a line of the log, of which nothing is left to decide.
    pub fn add_logged(&mut self, message: &Message) {
        let line = self.line_of(message);
        match message.origin {
            // Nobody saw it, so nobody can follow it up.
            Origin::Bot if message.outcome == Outcome::ShadowRemark => {}
            Origin::Bot if message.run.is_some() => self.push_own(line),
            Origin::Bot if message.is_housekeeping() => {}
            Origin::Bot | Origin::Person | Origin::Simulated => self.push(line),
            Origin::Wakeup { .. } | Origin::Summary { .. } | Origin::Event { .. } => {}
        }
    }

    pub fn add_own(&mut self, account: &AccountId, message: &Outgoing, at: Timestamp) {
        let named = message.parts.iter().find_map(|part| match part {
            OutPart::At(person) => Some(person.into()),
            _ => None,
        });
        let to = named.or_else(|| Some(self.writer_of(message.reply_to.as_ref()?)));
        self.push_own(Line::new((&account.as_user()).into(), to, at, message.texts().next().unwrap_or_default()));
    }

    /// Corrects whom a message is for, now that what it quotes has been looked up.
    pub fn resolve_quote(&mut self, message: &Message) {
        let resolved = self.line_of(message);
        if let Some(line) = self.0.iter_mut().find(|line| line.id == resolved.id && line.to == Some(Person::UNKNOWN)) {
            *line = resolved;
        }
    }

    /// The chance that a message which has yet to be taken in is meant for the bot.
    pub fn chance(&self, message: &Message) -> f64 {
        if message.addressed {
            return 1.0;
        }
        let bot = Person::from(&message.chat.account.as_user());
        let line = self.line_of(message);
        if line.to.is_some() || !self.within_reach(message).any(|line| line.speaker == bot) {
            return 0.0;
        }
        network::chance(&features(&line, self.0.iter(), bot))
    }

    /// When its newest line was written, in seconds of Unix time.
    pub fn last_second(&self) -> i64 {
        self.0.front().map_or(0, |line| line.second.into())
    }

    fn route(&self, message: &Message, options: &ChatSettings) -> Route {
        if message.addressed || !options.follow_ups.enable {
            return Route::OtherTalk;
        }
        let adds_to_question = self.awaits_answer(message);
        let is_considered = (adds_to_question || options.policies().gate_wakes || self.has_just_answered(message))
            && message.says_something()
            // That is another bot's command.
            && !message.typed_text().starts_with('/');
        if !is_considered {
            return Route::OtherTalk;
        }
        let chance = self.chance(message);
        if chance > options.follow_ups.answer_over && !self.is_interrupted(message) && !self.turns_away(message) {
            return Route::Answer;
        }
        let has_cue = !message.is_aimed() && (adds_to_question || self.talks_back(message));
        let for_bot = if has_cue { chance.max(LIKELY) } else { chance };
        if for_bot > options.follow_ups.judge_over { Route::Judge { for_bot } } else { Route::OtherTalk }
    }

    /// Whether the message's sender has just addressed the bot, which has said nothing since.
    fn awaits_answer(&self, message: &Message) -> bool {
        let bot = Person::from(&message.chat.account.as_user());
        let person = Person::from(&message.sender.id);
        let mut unanswered = self.0.iter().take_while(|line| line.speaker != bot && comes_right_after(message, line));
        unanswered.any(|line| line.speaker == person && line.is_addressed)
    }

    /// Whether the message is the first after the bot's, and says "you" or is from the person whose question that followed.
    fn talks_back(&self, message: &Message) -> bool {
        let bot = Person::from(&message.chat.account.as_user());
        let person = Person::from(&message.sender.id);
        let had_asked = || {
            let before_bot = self.0.iter().find(|line| line.speaker != bot);
            before_bot.is_some_and(|line| line.speaker == person && line.is_question)
        };
        self.0.front().is_some_and(|line| line.speaker == bot && comes_right_after(message, line))
            && (cues::says_you(&message.typed_text()) || had_asked())
    }

    /// Whether the message opens with a word for the group, or with the name of someone else who wrote lately.
    fn turns_away(&self, message: &Message) -> bool {
        let bot = Person::from(&message.chat.account.as_user());
        let person = Person::from(&message.sender.id);
        let text = message.typed_text();
        let mut others = self.0.iter().filter(|line| line.speaker != bot && line.speaker != person);
        cues::is_to_others(&text) || others.any(|line| line.name.opens(&text))
    }

    /// Whether the bot has lately spoken to the message's sender, or after being addressed by them.
    fn has_just_answered(&self, message: &Message) -> bool {
        let bot = Person::from(&message.chat.account.as_user());
        let person = Person::from(&message.sender.id);
        let mut up_to_answer = self.within_reach(message).skip_while(|line| line.speaker != bot);
        up_to_answer.any(|line| match line.speaker {
            speaker if speaker == bot => line.to == Some(person),
            speaker => speaker == person && line.is_addressed,
        })
    }

    /// Whether a third person has written since the bot did. People in a group name each other less often than those
    /// whom the weights were fitted on, so the message may well be for that one.
    fn is_interrupted(&self, message: &Message) -> bool {
        let bot = Person::from(&message.chat.account.as_user());
        let person = Person::from(&message.sender.id);
        self.0.iter().take_while(|line| line.speaker != bot).any(|line| line.speaker != person)
    }

    fn within_reach(&self, message: &Message) -> impl Iterator<Item = &Line> {
        let written = message.at.as_second() as u32;
        let reach = written.saturating_sub(REACH_SECONDS)..written.saturating_add(CLOCKS_DIFFER_SECONDS);
        self.0.iter().take(REACH_LINES).filter(move |line| reach.contains(&line.second))
    }

    fn line_of(&self, message: &Message) -> Line {
        let bot = message.addressed.then(|| (&message.chat.account.as_user()).into());
        let named = || message.segments.iter().find_map(Segment::aimed_at).map(Person::from);
        let quoted = || {
            let quote = message.quote()?;
            Some(quote.original.as_ref().map_or_else(|| self.writer_of(&quote.id), |it| (&it.sender.id).into()))
        };
        let to = bot.or_else(named).or_else(quoted);
        Line {
            id: message.id.as_ref().map_or(0, short_id),
            name: NameEnds::of(&message.sender.name),
            is_addressed: message.addressed,
            ..Line::new((&message.sender.id).into(), to, message.at, &message.typed_text())
        }
    }

    fn writer_of(&self, id: &MessageId) -> Person {
        let id = short_id(id);
        self.0.iter().find(|line| line.id == id).map_or(Person::UNKNOWN, |line| line.speaker)
    }

    /// An answer is for whoever asked, whether or not it names them.
    fn push_own(&mut self, line: Line) {
        let asked = self.0.iter().take_while(|earlier| earlier.speaker != line.speaker).find(|it| it.is_addressed);
        self.push(Line { to: line.to.or(asked.map(|asked| asked.speaker)), ..line });
    }

    fn push(&mut self, line: Line) {
        self.0.truncate(WINDOW - 1);
        // Doubling would take room for a third more lines than are kept.
        if self.0.len() == self.0.capacity() {
            self.0.reserve_exact(WINDOW / 4);
        }
        self.0.push_front(line);
    }
}

fn comes_right_after(message: &Message, line: &Line) -> bool {
    line.second.abs_diff(message.at.as_second() as u32) <= RIGHT_AFTER_SECONDS
}
