//! The best of many hits.

use liao_core::search::{Hit, Ranking};

/// Keeps the best of many hits in little memory.
pub(crate) struct Best {
    limit: usize,
    hits: Vec<Hit>,
    /// A hit below this score cannot be among the best.
    least: f32,
}

impl Best {
    pub fn new(limit: usize) -> Self {
        Self { limit, hits: Vec::new(), least: f32::MIN }
    }

    pub fn may_take(&self, score: f32) -> bool {
        score >= self.least
    }

    pub fn offer(&mut self, hit: Hit) {
        if !self.may_take(hit.score) {
            return;
        }
        self.hits.push(hit);
        if self.hits.len() > self.limit.saturating_mul(4).max(256) {
            self.hits = Ranking::best(std::mem::take(&mut self.hits), self.limit).hits().to_vec();
            self.least = self.hits.last().map_or(f32::MAX, |last| last.score);
        }
    }

    pub fn ranking(self) -> Ranking {
        Ranking::best(self.hits, self.limit)
    }
}
