//! Tells a passage that bears on a message from one that shares a word with it by chance.
//!
//! A plain question of fact needs little, and talk about "me" and "you" needs more. Both need more in a large base, where
//! nearly every word stands somewhere.

use liao_core::{
    message::is_question,
    search::{self, Floor, Hit, Query},
    store::{PassageRanking, StoredPassage},
};

use crate::passages;

/// A Chinese word scores as its pair of characters and as each of them.
const CHINESE_WORD_SCORE: f32 = 1.6;
/// How many telling words a hit must share with any message in a small base.
const FEW_WORDS: f32 = 0.8;
/// How many with a plain question.
const QUESTION_WORDS: Bar = Bar { least: FEW_WORDS, rise: 0.08, most: 1.3 };
/// How many with other messages.
const TALK_WORDS: Bar = Bar { least: FEW_WORDS, rise: 0.3, most: 1.8 };
/// How many if the message is about the passage's subject.
const SUBJECT_WORDS: Bar = Bar { least: 0.6, rise: 0.065, most: 0.9 };
/// How much of a question in everyday words, such as "when is the holiday?", a passage's subject must have.
const EVERYDAY_SUBJECT: Bar = Bar { least: SUBJECT, rise: 0.12, most: WHOLE };
/// A base of up to this many passages is small.
const SMALL_BASE: f32 = 20.0;
/// So many words say by themselves what a message is about.
const SELF_CONTAINED_WORDS: f32 = 1.3;
/// A hit with this much of a message has all that it says.
const WHOLE: f32 = 0.85;
/// A passage's heading or question with this much of a message is about it.
const SUBJECT: f32 = 0.3;

/// No model calls two texts alike below this cosine.
const LEAST_SIMILARITY: f32 = 0.4;
/// How far a passage must stand out from the others, as a share of the way from them to a perfect match.
const STANDS_OUT: f32 = 0.25;

/// What a hit must reach. It rises with the logarithm of the base's size.
#[derive(Clone, Copy)]
struct Bar {
    least: f32,
    rise: f32,
    most: f32,
}

/// What the words of a message found.
pub(super) struct Evidence<'a> {
    pub text: &'a str,
    pub query: &'a Query,
    pub words: &'a PassageRanking,
    /// The passages of the best hits.
    pub passages: Vec<&'a StoredPassage>,
}

impl Evidence<'_> {
    /// Whether the passages are worth showing to a model that answers anyway.
    pub fn is_relevant(&self) -> bool {
        if self.query.is_small_talk() {
            return is_plain_question(self.text) && self.passages.iter().any(|passage| self.asks_about(passage));
        }
        let talk_words = self.needed(TALK_WORDS);
        let (words, coverage, words_if_whole) = match (is_question(self.text), is_personal(self.text)) {
            (true, false) => (self.needed(QUESTION_WORDS), 0.1, 0.3),
            (false, false) => (talk_words, 0.1, 0.3),
            (true, true) => (talk_words, 0.1, FEW_WORDS),
            (false, true) => (talk_words, 0.25, talk_words),
        };
        self.hits(words, coverage).chain(self.hits(words_if_whole, WHOLE)).next().is_some()
            || self.hits(self.needed(SUBJECT_WORDS), 0.15).any(|hit| self.is_about_it(hit))
    }

    /// Whether they are worth speaking up for.
    pub fn is_sure(&self) -> bool {
        self.hits(self.needed(TALK_WORDS).max(SELF_CONTAINED_WORDS), 0.45).next().is_some()
            || self.hits(FEW_WORDS, WHOLE).any(|hit| self.is_about_it(hit))
    }

    /// Whether the message needs no earlier one to be understood.
    pub fn is_self_contained(&self) -> bool {
        self.hits(SELF_CONTAINED_WORDS, 0.0).next().is_some()
    }

    fn needed(&self, bar: Bar) -> f32 {
        let growth = (self.words.passages as f32 / SMALL_BASE).max(1.0).ln();
        bar.most.min(bar.least + bar.rise * growth)
    }

    /// The hits that share so many telling words with the message, and so much of it.
    fn hits(&self, words: f32, coverage: f32) -> impl Iterator<Item = &Hit> {
        let is_chinese = self.text.contains(|c| ('\u{3400}'..='\u{9FFF}').contains(&c));
        let floor = Floor { score: if is_chinese { words * CHINESE_WORD_SCORE } else { words }, coverage };
        self.words.ranking.hits().iter().filter(move |hit| floor.admits(hit))
    }

    fn is_about_it(&self, hit: &Hit) -> bool {
        let mut passages = self.passages.iter().filter(|passage| passage.id == hit.id);
        passages.any(|passage| coverage(self.query, &subject_of(passage)) >= SUBJECT)
    }

    /// The subject is looked for in the question too, since "what now?" shares only stop words with any other question.
    fn asks_about(&self, passage: &StoredPassage) -> bool {
        let subject = subject_of(passage);
        coverage(self.query, &subject) >= self.needed(EVERYDAY_SUBJECT)
            && coverage(&Query::new(&subject), self.text) > 0.0
    }
}

fn subject_of(StoredPassage { file, words, .. }: &StoredPassage) -> String {
    [&file.title, &words.heading, passages::subject_line(&words.text)].join("\n")
}

/// How much of `query` a text has.
fn coverage(query: &Query, text: &str) -> f32 {
    search::rank(query, [text]).hits().first().map_or(0.0, |hit| hit.coverage)
}

/// Whether it asks about something other than the people who talk.
pub(super) fn is_plain_question(text: &str) -> bool {
    is_question(text) && !is_personal(text)
}

fn is_personal(text: &str) -> bool {
    let is_pronoun = |word: &str| ["i", "me", "my", "you", "your"].iter().any(|it| word.eq_ignore_ascii_case(it));
    text.contains(['我', '你', '您']) || text.split(|c: char| !c.is_ascii_alphanumeric()).any(is_pronoun)
}

/// The cosine from which one of `nearest` is close in meaning. Models differ in what they give unrelated texts, which
/// the farthest shows.
pub(super) fn least_similarity(nearest: &[(i64, f32)]) -> f32 {
    let unrelated = nearest.last().map_or(0.0, |(_, cosine)| *cosine);
    LEAST_SIMILARITY.max(unrelated + (1.0 - unrelated) * STANDS_OUT)
}
