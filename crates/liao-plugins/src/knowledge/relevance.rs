//! Tells a passage that bears on a message from one that shares a word with it by chance.
//!
//! A plain question of fact needs little. Talk about "me" and "you" needs more, and more still in a large base, where
//! nearly every word stands somewhere.

use liao_core::{
    message::is_question,
    search::{self, Floor, Hit, Query},
    store::PassageRanking,
};

use super::search::Found;
use crate::passages;

/// A Chinese word scores as its pair of characters and as each of them.
const CHINESE_WORD_SCORE: f32 = 1.6;
/// How many telling words a hit must share with a plain question, and with any message in a small base.
const FEW_WORDS: f32 = 0.8;
/// How many with other messages in a large base.
const MANY_WORDS: f32 = 1.8;
/// A base of up to this many passages is small. The words needed grow with the logarithm of its size.
const SMALL_BASE: f32 = 20.0;
const WORDS_PER_GROWTH: f32 = 0.3;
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

/// What the words of a message found.
pub(super) struct Evidence<'a> {
    pub text: &'a str,
    pub query: &'a Query,
    pub words: &'a PassageRanking,
    /// The passages of the best hits.
    pub found: &'a [Found],
}

impl Evidence<'_> {
    /// Whether the passages are worth showing to a model that answers anyway.
    pub fn is_relevant(&self) -> bool {
        let (words, words_if_whole) = match (is_question(self.text), is_personal(self.text)) {
            (true, false) => (FEW_WORDS, 0.3),
            (false, false) => (self.words_beyond_chance(), 0.3),
            (true, true) => (self.words_beyond_chance(), FEW_WORDS),
            (false, true) => (self.words_beyond_chance(), self.words_beyond_chance()),
        };
        self.hits(words, 0.1).chain(self.hits(words_if_whole, WHOLE)).next().is_some()
            || self.hits(0.6, 0.15).any(|hit| self.is_about_it(hit))
    }

    /// Whether they are worth speaking up for.
    pub fn is_sure(&self) -> bool {
        self.hits(self.words_beyond_chance().max(SELF_CONTAINED_WORDS), 0.45).next().is_some()
            || self.hits(FEW_WORDS, WHOLE).any(|hit| self.is_about_it(hit))
    }

    /// Whether the message needs no earlier one to be understood.
    pub fn is_self_contained(&self) -> bool {
        self.hits(SELF_CONTAINED_WORDS, 0.0).next().is_some()
    }

    fn words_beyond_chance(&self) -> f32 {
        let growth = (self.words.passages as f32 / SMALL_BASE).max(1.0).ln();
        MANY_WORDS.min(FEW_WORDS + WORDS_PER_GROWTH * growth)
    }

    /// The hits that share so many telling words with the message, and so much of it.
    fn hits(&self, words: f32, coverage: f32) -> impl Iterator<Item = &Hit> {
        let is_chinese = self.text.contains(|c| ('\u{3400}'..='\u{9FFF}').contains(&c));
        let floor = Floor { score: if is_chinese { words * CHINESE_WORD_SCORE } else { words }, coverage };
        self.words.ranking.hits().iter().filter(move |hit| floor.admits(hit))
    }

    fn is_about_it(&self, hit: &Hit) -> bool {
        self.found.iter().filter(|found| found.passage.id == hit.id).any(|Found { passage, .. }| {
            let subject = [&passage.file.title, &passage.words.heading, passages::subject_line(&passage.words.text)];
            search::rank(self.query, [subject.join("\n")]).hits().iter().any(|hit| hit.coverage >= SUBJECT)
        })
    }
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
