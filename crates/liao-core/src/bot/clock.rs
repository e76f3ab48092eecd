//! Wall-clock time that a test can pause.

use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

/// Where the time of day comes from.
#[derive(Debug, Clone, Copy, Default)]
pub struct Clock {
    origin: Option<(Timestamp, Instant)>,
}

impl Clock {
    /// The system's clock.
    pub fn system() -> Self {
        Self::default()
    }

    /// A clock that reads `start` now and then follows tokio's, also when that is paused.
    pub fn starting_at(start: Timestamp) -> Self {
        Self { origin: Some((start, Instant::now())) }
    }

    /// The present.
    pub fn now(&self) -> Timestamp {
        self.origin.map_or_else(Timestamp::now, |(start, instant)| start + instant.elapsed())
    }

    /// The moment that lies `delay` ahead.
    pub fn after(&self, delay: Duration) -> Timestamp {
        self.now().checked_add(delay).unwrap_or(Timestamp::MAX)
    }

    /// The time left until `moment`; zero once it has passed.
    pub fn until(&self, moment: Timestamp) -> Duration {
        moment.duration_since(self.now()).try_into().unwrap_or_default()
    }

    /// The time gone by since `moment`; zero while it lies ahead.
    pub fn since(&self, moment: Timestamp) -> Duration {
        self.now().duration_since(moment).try_into().unwrap_or_default()
    }
}
