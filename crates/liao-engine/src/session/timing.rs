//! How long a chat waits for people to finish.

use std::{sync::Arc, time::Duration};

use liao_core::{bot::Clock, message::Message, outcome::Outcome, pipeline::Scope, settings::ChatSettings};

use super::{closing_of, is_judges_no};
use crate::{outbox::Offers, pipeline::Unread};

/// However fast someone keeps writing, the answer waits at most this many times `debounce_ms`.
const MOST_DEBOUNCES: u32 = 5;

/// How much longer to wait for the people who asked to finish. Their next line counts with or without an @.
pub fn debounce(unread: &Unread, options: &ChatSettings, clock: Clock) -> Duration {
    let is_delayed = |message: &Message| matches!(message.outcome, Outcome::Delayed { .. });
    let asked: Vec<_> = unread.due().filter(|message| message.is_asked_by_person() && !is_delayed(message)).collect();
    until_they_finish(&asked, unread, options, clock)
}

/// How much longer to wait for the writers of `lines` to finish.
pub fn until_they_finish(lines: &[&Arc<Message>], unread: &Unread, options: &ChatSettings, clock: Clock) -> Duration {
    let Some(first) = lines.first() else { return Duration::ZERO };
    let theirs = |message: &&Arc<Message>| lines.iter().any(|line| line.sender.id == message.sender.id);
    let last = unread.messages.iter().rfind(theirs).unwrap_or(first);
    let pause = Duration::from_millis(options.debounce_ms);
    left_of(pause, last, clock).min(left_of(pause * MOST_DEBOUNCES, first, clock))
}

/// How much longer downstream bots may answer what was asked. They get a message late if it had to be screened.
pub fn offered(unread: &Unread, offers: &Offers, options: &ChatSettings, clock: Clock) -> Duration {
    let mut asked = unread.due().filter(|message| message.addressed);
    let Some(first) = asked.next() else { return Duration::ZERO };
    let for_later_ones = asked.map(|message| offers.left(message.seq)).max().unwrap_or_default();
    let at_most = left_of(Duration::from_millis(options.debounce_ms) * MOST_DEBOUNCES, first, clock);
    offers.left(first.seq).max(for_later_ones.min(at_most))
}

/// How much longer to wait for the group to pause.
pub fn gather(unread: &Unread, scope: &Scope, clock: Clock) -> Duration {
    let batch: Vec<_> = unread.due().cloned().collect();
    let is_refused =
        |line: &&Arc<Message>| matches!(&line.outcome, Outcome::Declined { reason, .. } if is_judges_no(reason));
    let refused = unread.messages.iter().rfind(is_refused).map(Arc::as_ref);
    closing_of(&batch, refused, scope, |line, wait| left_of(wait, line, clock)).unwrap_or_default()
}

/// What is left of a wait that began when `message` arrived.
fn left_of(wait: Duration, message: &Message, clock: Clock) -> Duration {
    let arrived = message.seq.issued_at();
    // Positions run ahead of a clock that has been set back, and then say nothing about the time.
    let clock_set_back = clock.until(arrived) > Duration::from_secs(1);
    if wait.is_zero() || clock_set_back { Duration::ZERO } else { clock.until(arrived + wait) }
}
