//! When a batch of talk goes to the gate.

use std::{sync::Arc, time::Duration};

use liao_core::{message::Message, outcome::Cause, pipeline::Scope};

use crate::adapters::cannot_wait;

/// When `batch` closes, if it has lines. `after` tells when a wait ends that began with a line.
///
/// `refused` is the last line that the judge said no to since the bot last ran. The judge then rests: a companion makes a
/// dozen remarks an hour at most, and need not pay to look for the next every few seconds.
pub fn closing_of<T: Ord>(
    batch: &[Arc<Message>],
    refused: Option<&Message>,
    scope: &Scope,
    after: impl Fn(&Message, Duration) -> T,
) -> Option<T> {
    let gate = &scope.options.gate;
    let longest = Duration::from_secs_f64(gate.max_wait_seconds);
    let pause = Duration::from_secs_f64(gate.pause_seconds).min(longest);
    let gathered = after(batch.last()?, pause).min(after(batch.first()?, longest));
    let Some(refused) = refused else { return Some(gathered) };

    let rested = after(refused, pause.mul_f64(gate.rest_pauses));
    let roused = batch.iter().find(|line| cannot_wait(line, scope)).map(|line| after(line, pause));
    Some(gathered.max(roused.into_iter().fold(rested, T::min)))
}

/// Whether the reason for which a batch was declined is the judge's.
pub fn is_judges_no(reason: &Cause) -> bool {
    matches!(reason.innermost(), Cause::Judged { .. })
}
