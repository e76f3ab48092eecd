//! Keeps the batch of a very busy group short enough to be judged, as a member skims a fast chat.

use std::sync::Arc;

use liao_core::message::Message;

use crate::adapters::is_open_question;

/// A longer batch is thinned out.
pub const LONGEST_BATCH: usize = 32;
const KEPT_LATEST: usize = 12;
const KEPT_QUESTIONS: usize = 6;

/// The lines to pass over in a batch of talk, which is given oldest first.
pub fn surplus(batch: &[Arc<Message>]) -> Vec<Arc<Message>> {
    if batch.len() <= LONGEST_BATCH {
        return Vec::new();
    }
    // The first line stays, since the longest wait is counted from it.
    let middle = &batch[1..batch.len() - KEPT_LATEST];
    let questions = middle.iter().rev().filter(|line| is_open_question(line));
    let kept: Vec<_> = questions.take(KEPT_QUESTIONS).map(|line| line.seq).collect();
    middle.iter().filter(|line| !kept.contains(&line.seq)).cloned().collect()
}
