//! Finds the lines of a chat's past that bear on a question, for `recall` and for what comes unasked.

use std::collections::{BTreeSet, HashSet};

use jiff::{SignedDuration, tz::TimeZone};
use liao_core::{
    ids::{Seq, UserId},
    message::{Message, Origin, Segment, describe, own_words, speaker_line},
    pipeline::Scope,
    search::{self, Floor, Query, Ranking},
    store::{CandidateQuery, Candidates, Log, MessageQuery, StoreError},
};

use crate::local_time;

/// The share of a line's score that the lines at these distances gain. An answer seldom repeats its question's words.
const NEIGHBOUR_SHARES: [(i64, f32); 4] = [(1, 0.6), (2, 0.3), (-1, 0.45), (-2, 0.15)];
/// What the line after a question gains instead.
const ANSWER_SHARE: f32 = 0.9;
/// What a line that is itself a question is worth.
const QUESTION_FACTOR: f32 = 0.8;
/// Lines further apart than this belong to different talks.
const SAME_TALK: SignedDuration = SignedDuration::from_mins(30);
/// The index knows no names, so it scores a little differently. Its floor is lower by this factor.
const INDEX_LENIENCE: f32 = 0.6;

/// What is being looked for.
pub(super) struct Question {
    text: String,
    /// Those whom it means by "I" or by an @.
    about: Vec<UserId>,
    /// The bot's own names, which say nothing about the subject.
    bot_names: Vec<String>,
    pub query: Query,
}

/// Where to look, and how closely.
pub(super) struct Search<'a> {
    /// Its limit is the number of lines whose surroundings are read.
    pub among: MessageQuery,
    /// Lines that the model has already, in order.
    pub except: Vec<Seq>,
    /// Which other lines may be found.
    pub allows: &'a (dyn Fn(&Message) -> bool + Sync),
    /// Unless one line reaches it, nothing is found.
    pub floor: Floor,
    /// The share of the best score that the others must have.
    pub near_best: f32,
}

/// The lines that lie closest by meaning, with their cosines, and the least cosine that counts.
#[derive(Default)]
pub(super) struct Meaning {
    pub nearest: Vec<(Message, f32)>,
    pub least_similarity: f32,
}

impl Question {
    /// `text`, as the people who wrote `asked` mean it.
    pub fn new(scope: &Scope, text: &str, asked: &[&Message]) -> Self {
        let bot = scope.chat.account.as_user();
        let is_about_askers = search::speaks_of_self(&search::fold(text));
        let askers = asked.iter().filter(|_| is_about_askers).map(|message| &message.sender.id);
        let mentioned = asked.iter().flat_map(|message| &message.segments).filter_map(Segment::aimed_at);
        let about: BTreeSet<_> = askers.chain(mentioned).filter(|person| **person != bot).cloned().collect();
        let bot_names: Vec<_> = scope.names().all().map(search::fold).collect();
        let query = Query::naming(text, &Vec::from_iter(bot_names.iter().map(String::as_str)));
        Self { text: text.to_owned(), about: about.into_iter().collect(), bot_names, query }
    }

    /// The messages that may answer it by their words.
    pub async fn candidates(&self, log: &dyn Log, search: &Search<'_>) -> Result<Candidates, StoreError> {
        let Floor { score, coverage } = search.floor;
        log.candidates(CandidateQuery {
            among: search.among.clone(),
            query: self.query.clone().widened(),
            floor: Floor { score: score * INDEX_LENIENCE, coverage: coverage * INDEX_LENIENCE },
            skips_everyday_talk: score > 0.0 && self.about.is_empty(),
            favoured: self.about.clone(),
            except: search.except.clone(),
        })
        .await
    }

    /// The lines that bear on it, the best first.
    pub fn rank(&self, search: &Search, candidates: Candidates, meaning: Meaning) -> Vec<Message> {
        let mut lines = Lines::new(candidates.stretches, search);
        let nearest =
            meaning.nearest.into_iter().filter_map(|(message, cosine)| Some((lines.include(message, search)?, cosine)));
        let nearest: Vec<_> = nearest.collect();
        let (query, meant) = self.read_with_speakers(&lines.0);

        let by_words = search::rank_among(&query, &candidates.statistics, lines.0.iter().map(|line| &line.words));
        let is_relevant = by_words.hits().iter().any(|hit| search.floor.admits(hit));
        let ranking = if is_relevant { by_words } else { Ranking::default() }
            .shared(|id| lines.neighbours(id))
            .weighted(|id| if lines.0[id as usize].is_question() { QUESTION_FACTOR } else { 1.0 })
            .fused(&nearest, meaning.least_similarity)
            .favouring(|id| meant.contains(&lines.0[id as usize].message.sender.id))
            .near_best(search.near_best);

        // Saying a thing again tells nothing new, and neither does the question itself from another day.
        let mut said = HashSet::new();
        let is_echo = |line: &Line| line.is_question() && line.message.typed_text() == self.text;
        let best = ranking
            .pick(&lines.0)
            .filter(|line| !is_echo(line))
            .filter(|&line| said.insert((&line.message.sender.id, line.words.trim())));
        best.map(|line| line.message.clone()).collect()
    }

    /// The query once the names of these lines' speakers are known, and whom it means.
    fn read_with_speakers(&self, lines: &[Line]) -> (Query, BTreeSet<UserId>) {
        let folded = search::fold(&self.text);
        let people = lines.iter().map(|line| &line.message).filter(|message| message.is_from_person());
        let speakers: BTreeSet<_> = people.map(|message| (&message.sender.id, &message.sender.name)).collect();
        let mut names = self.bot_names.clone();
        let mut meant = BTreeSet::from_iter(self.about.iter().cloned());
        for (speaker, name) in speakers {
            for part in search::name_parts(name).into_iter().filter(|part| search::is_named(part, &folded)) {
                meant.insert(speaker.clone());
                names.push(part);
            }
        }
        (Query::naming(&self.text, &Vec::from_iter(names.iter().map(String::as_str))), meant)
    }

    /// A dated line. Of a long message, it shows the part that fits the question.
    pub fn line(&self, message: &Message, chars: usize, zone: &TimeZone) -> String {
        let text = search::excerpt(&describe(&message.segments), &self.query, chars).into_owned();
        speaker_line(
            &Message { segments: vec![Segment::text(text)], ..message.clone() },
            local_time::FORMAT,
            zone,
            usize::MAX,
        )
    }
}

struct Line {
    message: Message,
    words: String,
    /// Which stretch of talk it is from. One that was found by meaning alone is from none.
    stretch: Option<usize>,
}

impl Line {
    fn is_question(&self) -> bool {
        self.words.trim_end().ends_with(['?', '？', '吗', '呢', '么', '哪', '谁', '啥'])
    }
}

/// The lines to rank, newest first, so that of equal ones the newest wins. A line's id is its place.
struct Lines(Vec<Line>);

impl Search<'_> {
    pub fn admits(&self, message: &Message) -> bool {
        // An old reply to `/memory` would bring erased notes back.
        self.among.admits(message)
            && self.except.binary_search(&message.seq).is_err()
            && !message.is_housekeeping()
            && (self.allows)(message)
    }
}

impl Lines {
    fn new(stretches: Vec<Vec<Message>>, search: &Search) -> Self {
        let mut lines = Vec::new();
        for (stretch, messages) in stretches.into_iter().enumerate() {
            let admitted = messages.into_iter().filter(|message| search.admits(message));
            lines.extend(admitted.map(|message| Line {
                words: own_words(&message.segments),
                message,
                stretch: Some(stretch),
            }));
        }
        lines.reverse();
        Self(lines)
    }

    /// The id of a message, which is added if need be.
    fn include(&mut self, message: Message, search: &Search) -> Option<i64> {
        let known = self.0.iter().position(|line| line.message.seq == message.seq);
        if known.is_none() && search.admits(&message) {
            self.0.push(Line { words: own_words(&message.segments), message, stretch: None });
            return Some(self.0.len() as i64 - 1);
        }
        known.map(|place| place as i64)
    }

    /// The lines that gain from one, and how much.
    fn neighbours(&self, id: i64) -> Vec<(i64, f32)> {
        let line = &self.0[id as usize];
        let is_talk = |line: &Line| line.stretch.is_some() && !matches!(line.message.origin, Origin::Summary { .. });
        let gains = |(distance, share): (i64, f32)| {
            let other = self.0.get(usize::try_from(id - distance).ok()?)?;
            let is_near =
                other.stretch == line.stretch && other.message.at.duration_since(line.message.at).abs() <= SAME_TALK;
            let share = if distance == 1 && line.is_question() { ANSWER_SHARE } else { share };
            (is_near && is_talk(line) && is_talk(other)).then_some((id - distance, share))
        };
        NEIGHBOUR_SHARES.into_iter().filter_map(gains).collect()
    }
}
