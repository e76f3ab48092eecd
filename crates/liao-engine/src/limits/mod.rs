//! The limits that a run meets before it starts, and after it has failed.

mod loop_guard;
mod retries;
mod throttle;

use liao_core::{bot::Clock, message::Message, outcome::Outcome, settings::Limits};

pub use self::{
    loop_guard::{LoopGuard, Passage},
    retries::{Failure, RetryQueue},
    throttle::{Delay, Limit, Throttle, limited_person},
};

/// The most due messages that one run takes.
pub const MOST_DUE: usize = 100;

/// Whether a person's message is past `limits.max_age_minutes`. A cool-down does not count against it.
pub fn is_too_old(message: &Message, limits: &Limits, clock: Clock) -> bool {
    let since = match message.outcome {
        Outcome::CoolingDown { until } => until,
        _ => message.at,
    };
    message.is_from_person() && limits.is_too_old(clock.since(since))
}
