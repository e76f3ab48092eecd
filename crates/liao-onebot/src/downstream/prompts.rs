//! Tells which event a downstream bot's message answers. The bot does not say, and seldom quotes.
//!
//! A wrong guess either keeps the model from answering someone, or has them answered twice. The former is worse, so an
//! ordinary question to the bot is the last thing that a message is taken to answer.

use std::{collections::VecDeque, time::Duration};

use liao_core::{
    ids::{ChatKey, MessageId, Seq, UserId},
    message::Segment,
};
use tokio::{sync::oneshot, time::Instant};

/// Most answers come within this time.
const PROMPTLY: Duration = Duration::from_millis(250);
/// A message that follows an answer within this time may be more of it.
const PAUSE_IN_ANSWER: Duration = Duration::from_secs(1);
/// A slow command's answer is more likely than any other for this long.
const PENDING: Duration = Duration::from_secs(60);
pub(super) const REMEMBERED: Duration = Duration::from_secs(300);
const MOST_REMEMBERED: usize = 1024;

/// The text of the answer to a tool's command, or why it did not reach the chat.
pub(super) type ToolAnswer = Result<String, String>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A line that is not addressed, or a notice.
    Talk,
    /// A line that is addressed.
    Question,
    /// A line that starts as commands do.
    Command,
    /// A line with a slow prefix.
    Slow,
    /// What a tool sent.
    Tool,
}

/// An event that went down to some bots. It holds no text.
pub(super) struct Prompt {
    pub chat: ChatKey,
    pub kind: Kind,
    /// The places of those bots in the settings.
    pub bots: Vec<usize>,
    pub sender: Option<UserId>,
    pub id: Option<MessageId>,
    pub seq: Option<Seq>,
    /// How long liao waits for an answer.
    pub wait: Duration,
    pub waiter: Option<oneshot::Sender<ToolAnswer>>,
}

/// What is known of why a message is sent.
#[derive(Default)]
pub(super) struct Reason {
    pub cause: Option<Seq>,
    /// Whether it is the first answer to that message, and in time.
    pub is_answer: bool,
    /// The other bot that has answered the message already, if one has.
    pub forestalled_by: Option<usize>,
    pub waiter: Option<oneshot::Sender<ToolAnswer>>,
}

struct Entry {
    prompt: Prompt,
    at: Instant,
    answer: Option<Answer>,
}

struct Answer {
    bot: usize,
    last: Instant,
    has_parts: bool,
}

/// How likely an event is to be the cause, the least first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Past,
    OldQuestion,
    OldTalk,
    FreshQuestion,
    BeingAnswered,
    FreshTalk,
    Pending,
    Command,
}

/// One account's latest events, the oldest first.
#[derive(Default)]
pub(super) struct Prompts(VecDeque<Entry>);

impl Prompts {
    pub fn add(&mut self, prompt: Prompt, now: Instant) {
        while self.0.len() >= MOST_REMEMBERED || self.0.front().is_some_and(|oldest| now - oldest.at > REMEMBERED) {
            self.0.pop_front();
        }
        self.0.push_back(Entry { prompt, at: now, answer: None });
    }

    /// Why `bot` sends `segments` to `chat`. From now on that event counts as answered.
    pub fn explain(&mut self, bot: usize, chat: &ChatKey, segments: &[Segment], now: Instant) -> Reason {
        let Some(place) = self.likeliest(bot, chat, segments, now) else { return Reason::default() };
        let entry = &mut self.0[place];
        let in_time = entry.is_open(now);
        let prompt = &mut entry.prompt;
        let mut reason = Reason { cause: prompt.seq, ..Reason::default() };
        match &mut entry.answer {
            Some(answer) if answer.bot == bot => *answer = Answer { bot, last: now, has_parts: true },
            // Several bots may have something to say to what nobody asked them.
            Some(answer) => reason.forestalled_by = (in_time && prompt.kind != Kind::Talk).then_some(answer.bot),
            None => {
                // The run that called a tool gives the message its outcome.
                reason.is_answer = in_time && prompt.kind != Kind::Tool;
                reason.waiter = prompt.waiter.take();
                entry.answer = Some(Answer { bot, last: now, has_parts: false });
            }
        }
        reason
    }

    /// Bots send the next part of an answer when they hear that the last has gone out, which may be long after.
    pub fn note_sent(&mut self, bot: usize, chat: &ChatKey, now: Instant) {
        let in_chat = self.0.iter_mut().filter(|entry| entry.prompt.chat == *chat);
        let own = in_chat.filter_map(|entry| entry.answer.as_mut()).filter(|answer| answer.bot == bot);
        if let Some(latest) = own.max_by_key(|answer| answer.last) {
            latest.last = now;
        }
    }

    fn likeliest(&self, bot: usize, chat: &ChatKey, segments: &[Segment], now: Instant) -> Option<usize> {
        let quoted = segments.iter().find_map(|segment| match segment {
            Segment::Quote(quote) => Some(&quote.id),
            _ => None,
        });
        let named: Vec<_> = segments.iter().filter_map(Segment::aimed_at).collect();
        let is_aimed = quoted.is_some() || !named.is_empty();
        let heard = || {
            let all = self.0.iter().enumerate();
            all.filter(|(_, entry)| entry.prompt.chat == *chat && entry.prompt.bots.contains(&bot))
        };
        let unanswered = heard().filter(|(_, entry)| entry.answer.is_none() && entry.is_open(now));
        let waiting: Vec<_> = unanswered.map(|(_, entry)| &entry.prompt.sender).collect();
        let weighed = heard().filter_map(|(place, entry)| {
            let Prompt { kind, id, sender, .. } = &entry.prompt;
            let is_quoted = quoted.is_some() && quoted == id.as_ref();
            let is_named = sender.as_ref().is_some_and(|sender| named.contains(&sender));
            let rank = entry.rank(waiting.contains(&sender), now);
            let is_possible = match rank {
                Rank::Past => !matches!(kind, Kind::Talk | Kind::Question) && now - entry.at < REMEMBERED,
                Rank::OldQuestion | Rank::FreshQuestion => !is_aimed,
                _ => true,
            };
            let weight = (is_quoted, rank == Rank::Command, is_named && rank > Rank::Past, rank);
            (is_possible || is_quoted || is_named).then_some((weight, place))
        });
        weighed.max().map(|(_, place)| place)
    }
}

impl Entry {
    fn is_open(&self, now: Instant) -> bool {
        now - self.at < self.prompt.wait
    }

    /// `has_written_again` says whether its sender has another line waiting.
    fn rank(&self, has_written_again: bool, now: Instant) -> Rank {
        let age = now - self.at;
        if let Some(answer) = &self.answer {
            let goes_on = now - answer.last < PAUSE_IN_ANSWER && (answer.has_parts || !has_written_again);
            return if goes_on { Rank::BeingAnswered } else { Rank::Past };
        }
        let is_fresh = age < PROMPTLY;
        match self.prompt.kind {
            _ if !self.is_open(now) => Rank::Past,
            Kind::Command => Rank::Command,
            Kind::Slow | Kind::Tool if is_fresh => Rank::Command,
            Kind::Slow if age > PENDING => Rank::OldTalk,
            Kind::Slow | Kind::Tool => Rank::Pending,
            Kind::Talk if is_fresh => Rank::FreshTalk,
            Kind::Talk => Rank::OldTalk,
            Kind::Question if is_fresh => Rank::FreshQuestion,
            Kind::Question => Rank::OldQuestion,
        }
    }
}

/// Whether a text starts as the commands of NoneBot, AstrBot, Koishi and Yunzai do.
pub(super) fn looks_like_command(text: &str) -> bool {
    let name = text.strip_prefix(['/', '#', '!', '.', '*', '%', '／', '＃', '！']);
    name.is_some_and(|name| name.starts_with(char::is_alphanumeric))
}

#[cfg(test)]
mod tests {
    use liao_core::{ids::GroupId, message::Quote};

    use super::{Kind::*, *};

    const CHAT: ChatKey = ChatKey::Group(GroupId::onebot(30001));
    const ANN: i64 = 20001;
    const BO: i64 = 20002;

    struct Group {
        prompts: Prompts,
        start: Instant,
    }

    impl Group {
        /// Each line is its time in milliseconds, which is also its position and its id, its sender and its kind.
        fn with(lines: &[(i64, i64, Kind)]) -> Self {
            let mut group = Self { prompts: Prompts::default(), start: Instant::now() };
            lines.iter().for_each(|&line| group.write(line));
            group
        }

        fn write(&mut self, (ms, sender, kind): (i64, i64, Kind)) {
            let prompt = Prompt {
                chat: CHAT,
                kind,
                bots: vec![0, 1],
                sender: Some(UserId::onebot(sender)),
                id: Some(MessageId::number(ms)),
                seq: Some(Seq(ms)),
                wait: if kind == Slow { REMEMBERED } else { Duration::from_millis(800) },
                waiter: None,
            };
            self.prompts.add(prompt, self.start + Duration::from_millis(ms as u64));
        }

        fn reply(&mut self, bot: usize, ms: u64, segments: &[Segment]) -> Reason {
            self.prompts.explain(bot, &CHAT, segments, self.start + Duration::from_millis(ms))
        }

        /// The line that a reply at this time settles.
        fn answered(&mut self, ms: u64, segments: &[Segment]) -> Option<i64> {
            let reason = self.reply(0, ms, segments);
            reason.cause.filter(|_| reason.is_answer).map(|seq| seq.0)
        }
    }

    fn at(user: i64) -> [Segment; 1] {
        [Segment::At { user: UserId::onebot(user), name: None }]
    }

    #[test]
    fn a_question_is_the_last_thing_that_a_reply_is_taken_to_answer() {
        for (lines, reply_at, expected) in [
            ([(0, ANN, Command), (100, BO, Question)], 190, Some(0)),
            ([(0, ANN, Command), (600, BO, Question)], 700, Some(0)),
            ([(0, BO, Question), (300, ANN, Command)], 310, Some(300)),
            ([(0, ANN, Talk), (50, BO, Question)], 190, Some(0)),
            ([(0, ANN, Slow), (9000, BO, Question)], 9100, Some(0)),
            // But not if the other line is stale.
            ([(0, ANN, Talk), (400, BO, Question)], 410, Some(400)),
            ([(0, ANN, Command), (900, BO, Question)], 910, Some(900)),
            ([(0, ANN, Talk), (100, BO, Question)], 900, None),
        ] {
            assert_eq!(Group::with(&lines).answered(reply_at, &[]), expected, "{lines:?}");
        }
    }

    #[test]
    fn a_quote_or_an_at_says_whom_a_reply_is_for() {
        let lines = [(1, ANN, Question), (100, BO, Talk)];
        let quote = |id| [Segment::Quote(Quote { id: MessageId::number(id), original: None })];
        assert_eq!(Group::with(&lines).answered(150, &quote(1)), Some(1));
        assert_eq!(Group::with(&lines).answered(150, &at(ANN)), Some(1));
        assert_eq!(Group::with(&lines[..1]).answered(150, &at(BO)), None);
        assert_eq!(Group::with(&lines[..1]).answered(150, &quote(7)), None);
        // A command's answer may be about somebody else.
        assert_eq!(Group::with(&[(0, BO, Question), (100, ANN, Command)]).answered(150, &at(BO)), Some(100));
    }

    #[test]
    fn more_of_an_answer_takes_nobody_elses_question() {
        let mut group = Group::with(&[(0, ANN, Command)]);
        assert_eq!(group.answered(20, &[]), Some(0));
        group.write((300, BO, Question));
        assert_eq!(group.answered(400, &[]), None);
        group.write((500, ANN, Question));
        assert_eq!(group.answered(600, &[]), None);
        group.write((4900, BO, Question));
        group.prompts.note_sent(0, &CHAT, group.start + Duration::from_secs(5));
        assert_eq!(group.answered(5010, &[]), None);
    }

    #[test]
    fn each_move_of_a_quick_game_gets_its_own_answer() {
        let mut group = Group::with(&[(0, ANN, Command)]);
        assert_eq!(group.answered(20, &[]), Some(0));
        group.write((30, ANN, Question));
        assert_eq!(group.answered(50, &[]), Some(30));
        group.write((60, ANN, Question));
        group.write((61, ANN, Question));
        assert_eq!([group.answered(70, &[]), group.answered(80, &[])], [Some(61), Some(60)]);
    }

    #[test]
    fn a_late_answer_settles_nothing_and_still_has_its_cause() {
        let reason = Group::with(&[(0, ANN, Command), (100, BO, Talk)]).reply(0, 5000, &[]);
        assert_eq!((reason.cause, reason.is_answer), (Some(Seq(0)), false));
    }

    #[test]
    fn of_two_bots_only_the_first_answers_a_command() {
        for (kind, expected) in [(Command, Some(1)), (Question, Some(1)), (Talk, None)] {
            let mut group = Group::with(&[(0, ANN, kind)]);
            assert!(group.reply(1, 10, &[]).is_answer);
            assert_eq!(group.reply(0, 20, &[]).forestalled_by, expected);
        }
    }

    #[test]
    fn punctuation_alone_makes_no_command() {
        assert_eq!(
            ["/jrrp", "#签到", "...", "! ok", "jrrp"].map(looks_like_command),
            [true, true, false, false, false]
        );
    }
}
