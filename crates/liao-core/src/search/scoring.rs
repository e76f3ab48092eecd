//! BM25, over texts in memory or the lists of a stored index.

use super::{
    query::Query,
    ranking::{Hit, Ranking},
    terms::{Term, Tokenizer},
};

/// BM25's `k1`: how much a repeat of a term adds.
const REPEATS: f32 = 0.9;
/// BM25's `b`: how much a text's length counts against it.
const LENGTH: f32 = 0.6;
/// Added to the number of texts. Among three notes, a word that two have is not yet a common one.
const UNSEEN_TEXTS: f32 = 20.0;
/// How many ids are scored at a time, in an array that fits the processor's cache.
const WINDOW: usize = 2048;

/// What scoring must know of all the texts that are searched.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statistics {
    /// How many there are.
    pub texts: u64,
    /// The sum of their lengths.
    pub length: u64,
    /// How many of them hold each term of the query.
    pub holders: Vec<(Term, u64)>,
}

impl Statistics {
    /// How many texts hold a term.
    pub fn holders_of(&self, term: Term) -> u64 {
        self.holders.iter().filter(|(held, _)| *held == term).map(|(_, holders)| holders).sum()
    }

    /// From 1 for a term that at most one text holds, down to almost 0 for one that all do.
    fn rarity(&self, term: Term) -> f32 {
        let idf = |holders: u64| ((self.texts as f32 + UNSEEN_TEXTS) / (holders as f32 + 0.5)).ln();
        idf(self.holders_of(term).min(self.texts).max(1)) / idf(1)
    }
}

/// A text that holds a term.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Posting {
    /// The text.
    pub id: i64,
    /// How often it holds the term.
    pub count: u32,
    /// Its length, as [`Tokenizer::cut`] gives it.
    pub length: u32,
}

/// Scores texts from the lists of those that hold each term.
pub struct Scorer<'a> {
    query: &'a Query,
    /// For each term of the query, its weight times its rarity.
    worths: Vec<f32>,
    mean_length: f32,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    score: f32,
    worth: f32,
    is_hit: bool,
}

impl<'a> Scorer<'a> {
    /// A scorer of the texts that `statistics` describes.
    pub fn new(query: &'a Query, statistics: &Statistics) -> Self {
        let worths = query.wanted.iter().map(|wanted| wanted.weight * statistics.rarity(wanted.term)).collect();
        Self { query, worths, mean_length: statistics.length.max(1) as f32 / statistics.texts.max(1) as f32 }
    }

    /// Visits the hits, in no order. Each list goes by rising id, and a text must have all its terms in one call.
    pub fn score<I: Iterator<Item = Posting>>(
        &self,
        lists: impl IntoIterator<Item = (Term, I)>,
        mut visit: impl FnMut(Hit),
    ) {
        let known = |(term, list): (Term, I)| Some((self.query.place_of(term)?, list.peekable()));
        let mut lists: Vec<_> = lists.into_iter().filter_map(known).collect();
        let whole: f32 = self.worths.iter().sum();
        let per_length = REPEATS * LENGTH / self.mean_length;
        let mut tallies = [Tally::default(); WINDOW];
        let mut touched = Vec::new();
        while let Some(start) = lists.iter_mut().filter_map(|(_, list)| Some(list.peek()?.id)).min() {
            let slot_of = |posting: &Posting| posting.id.wrapping_sub(start) as usize;
            for (place, list) in &mut lists {
                let worth = self.worths[*place];
                let decides = self.query.wanted[*place].decides;
                while let Some(posting) = list.next_if(|posting| slot_of(posting) < WINDOW) {
                    let tally = &mut tallies[slot_of(&posting)];
                    if tally.worth == 0.0 {
                        touched.push(slot_of(&posting));
                    }
                    let count = posting.count as f32;
                    let damping = REPEATS * (1.0 - LENGTH) + per_length * posting.length as f32;
                    tally.score += worth * count * (REPEATS + 1.0) / (count + damping);
                    tally.worth += worth;
                    tally.is_hit |= decides;
                }
            }
            for slot in touched.drain(..) {
                let Tally { score, worth, is_hit } = std::mem::take(&mut tallies[slot]);
                if is_hit {
                    visit(Hit { id: start + slot as i64, score, coverage: worth / whole });
                }
            }
        }
    }
}

/// Ranks texts in one pass. Their ids are their places.
pub fn rank(query: &Query, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Ranking {
    let (statistics, lists) = count_terms(query, texts);
    ranking_of(query, &statistics, lists)
}

/// Likewise, for a few texts out of the many that `statistics` describes.
pub fn rank_among(query: &Query, statistics: &Statistics, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Ranking {
    ranking_of(query, statistics, count_terms(query, texts).1)
}

fn ranking_of(query: &Query, statistics: &Statistics, lists: Vec<Vec<Posting>>) -> Ranking {
    let mut hits = Vec::new();
    Scorer::new(query, statistics)
        .score(query.terms().zip(lists.into_iter().map(Vec::into_iter)), |hit| hits.push(hit));
    Ranking::new(hits)
}

/// The list of each term of the query, in its order.
fn count_terms(query: &Query, texts: impl IntoIterator<Item = impl AsRef<str>>) -> (Statistics, Vec<Vec<Posting>>) {
    let mut tokenizer = Tokenizer::default();
    let mut statistics = Statistics::default();
    let mut lists = vec![Vec::new(); query.wanted.len()];
    let mut counts = vec![0; query.wanted.len()];
    for (id, text) in (0..).zip(texts) {
        let length = tokenizer.cut(text.as_ref(), |term| {
            if let Some(place) = query.place_of(term) {
                counts[place] += 1;
            }
        });
        statistics.texts += 1;
        statistics.length += u64::from(length);
        for (list, count) in lists.iter_mut().zip(&mut counts).filter(|(_, count)| **count > 0) {
            list.push(Posting { id, count: std::mem::take(count), length });
        }
    }
    statistics.holders = query.terms().zip(lists.iter().map(|list| list.len() as u64)).collect();
    (statistics, lists)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(query: &str, texts: &[&str]) -> Vec<i64> {
        rank(&Query::new(query), texts).hits().iter().map(|hit| hit.id).collect()
    }

    #[test]
    fn more_terms_rarer_terms_and_shorter_texts_come_first() {
        let texts = ["red car", "red bike", "red hat", "blue bike with a very long saddle", "blue bike", "green"];
        assert_eq!(ids("blue bikes", &texts), [4, 3, 1]);
        assert_eq!(ids("red green", &texts), [5, 0, 1, 2]);
    }

    #[test]
    fn a_shared_character_is_not_a_hit() {
        assert_eq!(ids("火锅", &["下火车了", "吃火锅", "锅里着火"]), [1]);
    }

    #[test]
    fn a_word_that_only_one_text_has_scores_one_however_many_there_are() {
        for texts in [1, 5000] {
            let ranking = rank(&Query::new("needle"), (1..=texts).map(|n| if n == texts { "needle" } else { "hay" }));
            let [hit] = ranking.hits() else { panic!("{ranking:?}") };
            assert_eq!((hit.id, (hit.score * 100.0).round(), hit.coverage), (texts - 1, 100.0, 1.0));
        }
    }
}
