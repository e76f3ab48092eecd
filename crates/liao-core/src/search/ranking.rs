//! Hits in order, and what besides their words moves them.

use std::{cmp::Ordering, collections::BTreeMap, ops::Range};

/// What a favoured hit's score is multiplied by.
pub const FAVOUR: f32 = 1.6;
/// What the closest text by meaning gains: a telling word's worth, or this share of the best score if that is more.
const MEANING: f32 = 0.7;
const MEANING_SHARE: f32 = 0.25;

/// A text that was found.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Hit {
    /// Which one.
    pub id: i64,
    /// How well it fits. A word that no other text has gives about 1, however many texts there are.
    pub score: f32,
    /// The share of the query that it holds, by the weight and rarity of the terms.
    pub coverage: f32,
}

impl Hit {
    fn order(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.id.cmp(&other.id))
    }
}

/// The least that makes a hit relevant.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Floor {
    /// The least [`Hit::score`].
    pub score: f32,
    /// The least [`Hit::coverage`].
    pub coverage: f32,
}

impl Floor {
    /// For what nobody asked for: about one telling word, which is not a small part of what was said.
    pub const UNASKED: Self = Self { score: 0.6, coverage: 0.2 };

    /// Whether `hit` reaches both.
    pub fn admits(&self, hit: &Hit) -> bool {
        hit.score >= self.score && hit.coverage >= self.coverage
    }
}

/// Hits, the best first. Of equal ones, the lower id comes first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Ranking(Vec<Hit>);

impl Ranking {
    /// Puts hits in order.
    pub fn new(mut hits: Vec<Hit>) -> Self {
        hits.sort_unstable_by(Hit::order);
        Self(hits)
    }

    /// Puts the best `limit` hits in order.
    pub fn best(mut hits: Vec<Hit>, limit: usize) -> Self {
        if limit < hits.len() {
            hits.select_nth_unstable_by(limit, Hit::order);
            hits.truncate(limit);
        }
        Self::new(hits)
    }

    /// The hits.
    pub fn hits(&self) -> &[Hit] {
        &self.0
    }

    /// The items at the hits' places.
    pub fn pick<'a, T>(&self, items: &'a [T]) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let places: Vec<_> = self.0.iter().map(|hit| hit.id as usize).collect();
        places.into_iter().filter_map(|place| items.get(place))
    }

    /// Only the hits that reach `floor`.
    pub fn above(self, floor: Floor) -> Self {
        self.keeping(|hit| floor.admits(hit))
    }

    /// Only the hits that have at least this share of the best score.
    pub fn near_best(self, share: f32) -> Self {
        let score = self.0.first().map_or(0.0, |best| best.score * share);
        self.above(Floor { score, coverage: 0.0 })
    }

    /// Only the hits that pass a test.
    pub fn keeping(mut self, test: impl FnMut(&Hit) -> bool) -> Self {
        self.0.retain(test);
        self
    }

    /// Each score multiplied by its id's factor.
    pub fn weighted(mut self, factor: impl Fn(i64) -> f32) -> Self {
        self.0.iter_mut().for_each(|hit| hit.score *= factor(hit.id));
        Self::new(self.0)
    }

    /// With a bonus for some, such as the lines of a speaker whom the query names.
    pub fn favouring(self, is_favoured: impl Fn(i64) -> bool) -> Self {
        self.weighted(|id| if is_favoured(id) { FAVOUR } else { 1.0 })
    }

    /// The ids just before and after each hit gain a share of its score, if they are among `ids`.
    pub fn with_neighbours(self, share: f32, ids: Range<i64>) -> Self {
        self.shared(|id| [id - 1, id + 1].into_iter().filter(|id| ids.contains(id)).map(|id| (id, share)).collect())
    }

    /// Likewise, where `shares` says who gains how much of a hit's score.
    pub fn shared(self, shares: impl Fn(i64) -> Vec<(i64, f32)>) -> Self {
        let passed_on = self.0.iter().flat_map(|hit| {
            shares(hit.id).into_iter().map(|(id, share)| Hit { id, score: hit.score * share, coverage: hit.coverage })
        });
        Self::summed(self.0.iter().copied().chain(passed_on))
    }

    /// With the texts that lie `nearest` by meaning, each with its cosine, as far as they reach `least_similarity`.
    ///
    /// Each model has its own scale, so only where a cosine lies between the lowest and the highest counts.
    pub fn fused(self, nearest: &[(i64, f32)], least_similarity: f32) -> Self {
        let cosines = || nearest.iter().map(|(_, cosine)| *cosine);
        let highest = cosines().fold(f32::MIN, f32::max);
        // A little lower, so that the last one is still a hit.
        let lowest = cosines().fold(f32::MAX, f32::min).max(least_similarity) - 0.01;
        let most = self.0.first().map_or(0.0, |best| best.score * MEANING_SHARE).max(MEANING);
        let close = nearest.iter().filter(|(_, cosine)| *cosine >= least_similarity);
        let gains =
            close.map(|&(id, cosine)| Hit { id, score: most * (cosine - lowest) / (highest - lowest), coverage: 0.0 });
        Self::summed(self.0.iter().copied().chain(gains))
    }

    fn summed(parts: impl Iterator<Item = Hit>) -> Self {
        let mut hits = BTreeMap::<i64, Hit>::new();
        for part in parts {
            let hit = hits.entry(part.id).or_insert(Hit { score: 0.0, ..part });
            hit.score += part.score;
            hit.coverage = hit.coverage.max(part.coverage);
        }
        Self::new(hits.into_values().collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ranking(scores: &[(i64, f32)]) -> Ranking {
        Ranking::new(scores.iter().map(|&(id, score)| Hit { id, score, coverage: 0.5 }).collect())
    }

    fn ids(ranking: Ranking) -> Vec<i64> {
        ranking.hits().iter().map(|hit| hit.id).collect()
    }

    #[test]
    fn neighbours_lift_each_other_within_the_range() {
        assert_eq!(ids(ranking(&[(0, 1.2), (4, 1.0), (5, 0.9)]).with_neighbours(0.4, 0..6)), [4, 5, 0, 1, 3]);
    }

    #[test]
    fn meaning_adds_hits_and_lifts_those_that_both_ways_find() {
        let nearest = [(2, 0.8), (3, 0.6), (4, 0.2)];
        assert_eq!(ids(ranking(&[(1, 2.0), (2, 1.5)]).fused(&nearest, 0.4)), [2, 1, 3]);
        assert_eq!(ids(ranking(&[]).fused(&nearest, 0.4)), [2, 3]);
        assert_eq!(ids(ranking(&[]).fused(&nearest, 0.9)), [0; 0]);
    }
}
