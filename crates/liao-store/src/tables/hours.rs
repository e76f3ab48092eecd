//! Reports count time in whole hours.

use jiff::Timestamp;

/// The hour that holds a moment, counted from the Unix epoch.
pub(super) fn hour_of(at: Timestamp) -> i64 {
    at.as_second().div_euclid(3600)
}

pub(super) fn start_of(hour: i64) -> Option<Timestamp> {
    Timestamp::from_second(hour.checked_mul(3600)?).ok()
}
