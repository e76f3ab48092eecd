//! The best of many hits.

use liao_core::search::{Hit, Ranking};

/// Keeps the best of many hits in little memory.
pub(crate) struct Best {
    limit: usize,
    hits: Vec<Hit>,
    /// A hit that comes after this one cannot be among the best.
    last: Hit,
}

impl Best {
    pub fn new(limit: usize) -> Self {
        Self { limit, hits: Vec::new(), last: Hit { id: 0, score: f32::MIN, coverage: 0.0 } }
    }

    pub fn may_take(&self, score: f32) -> bool {
        score >= self.last.score
    }

    pub fn offer(&mut self, hit: Hit) {
        if !self.may_take(hit.score) || hit.score == self.last.score && hit.id > self.last.id {
            return;
        }
        self.hits.push(hit);
        if self.hits.len() > self.limit.saturating_mul(4).max(256) {
            self.hits = Ranking::best(std::mem::take(&mut self.hits), self.limit).hits().to_vec();
            self.last = self.hits.last().copied().unwrap_or(self.last);
        }
    }

    pub fn ranking(self) -> Ranking {
        Ranking::best(self.hits, self.limit)
    }
}
