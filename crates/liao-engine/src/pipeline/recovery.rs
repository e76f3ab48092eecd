//! Ways to go on when a provider refuses a request as too long, or for its content. Each is bounded.

use std::sync::Arc;

use liao_core::{Attention, Entry, Message, Part, Seq, ToolResult, ToolStatus, clip, estimate_tokens};

use super::Pipeline;

const MOST_TRIMS: u32 = 12;
/// Texts are not clipped below this many characters.
const SHORTEST_CLIP: usize = 60;

#[derive(Default)]
pub struct Recovery {
    /// Whether the provider may charge for an attempt at the latest call.
    pub paid: bool,
    overflows: u32,
    trims: u32,
    /// The messages that were left out to get an answer.
    pub dropped: Vec<Seq>,
}

impl Pipeline<'_> {
    /// Counts an overflow, and says whether compaction should have its chance before the view is trimmed.
    pub(super) fn note_overflow(&mut self) -> bool {
        self.recovery.overflows += 1;
        self.run.overflowed = self.recovery.overflows == 1;
        self.run.overflowed
    }

    /// Whether compaction has left a request too long. Some servers would cut it silently, at the system prompt's end.
    pub(super) fn exceeds_window(&self, estimate: u64) -> bool {
        let Some(room) = self.run.model.as_ref().map(|model| model.input_room()) else { return false };
        let exceeds = |tokens: u64| tokens as f64 * self.run.token_ratio > room as f64;
        // If sections and tools alone are too much, the window is set wrong, and only the provider can tell.
        exceeds(estimate) && !exceeds(self.run.overhead_tokens(estimate_tokens))
    }

    /// Halves the view, keeping the messages that are being answered. False if it cannot get smaller.
    pub(super) fn trim(&mut self) -> bool {
        self.recovery.trims += 1;
        if self.recovery.trims > MOST_TRIMS {
            return false;
        }
        let is_question = |entry: &Arc<Entry>| self.run.scope.triggers.iter().any(|trigger| shows(entry, trigger.seq));
        let view = &self.run.view;
        let question = view.iter().position(is_question).or_else(|| view.iter().rposition(is_user)).unwrap_or(0);
        let sizes: Vec<_> = view.iter().map(|entry| entry.tokens(estimate_tokens)).collect();
        let total: u64 = sizes.iter().sum();
        let (mut cut, mut dropped) = (0, 0);
        while cut < question && (dropped < total / 2 || !is_user(&view[cut])) {
            (dropped, cut) = (dropped + sizes[cut], cut + 1);
        }
        let mut trimmed = view[cut..].to_vec();
        if dropped < total / 4 {
            let longest = trimmed.iter().map(|entry| longest_text(entry)).max().unwrap_or(0);
            let (chars, clipped) = ((longest / 2).max(SHORTEST_CLIP), |text: &str, chars| clip(text, chars).into());
            trimmed = trimmed.iter().map(|entry| Arc::new(entry.shortened(chars, false, clipped))).collect();
        }
        let shrank = trimmed.iter().map(|entry| entry.tokens(estimate_tokens)).sum::<u64>() < total;
        if shrank {
            self.run.fresh = self.run.fresh.min(trimmed.len());
            self.run.view = trimmed;
        }
        shrank
    }

    /// Drops the likeliest cause of a provider's refusal that is not the question itself. False if none is left.
    pub(super) fn drop_suspect_input(&mut self) -> bool {
        self.withhold_results() || self.drop_overheard() || self.drop_history()
    }

    fn withhold_results(&mut self) -> bool {
        let last_reply = self.run.view.iter().rposition(|entry| matches!(**entry, Entry::Assistant(_))).unwrap_or(0);
        let why = "The provider refused this result.".into();
        let mut withheld = false;
        for entry in &mut self.run.view[last_reply..] {
            if let Entry::ToolResult(result) = &**entry
                && result.status == ToolStatus::Ok
                && (result.content != ToolResult::new("", ToolStatus::Ok, &serde_json::Value::Null).content
                    || !result.attachments.is_empty())
            {
                *entry = Arc::new(Entry::ToolResult(ToolResult::new(&result.call_id, ToolStatus::Error, &why)));
                withheld = true;
            }
        }
        withheld
    }

    /// Drops the lines that only came along: those overheard, and questions that have failed before.
    fn drop_overheard(&mut self) -> bool {
        let asked =
            |seq: &Seq| self.run.scope.triggers.iter().any(|trigger| trigger.seq == *seq && !failed_before(trigger));
        let fresh = self.run.fresh_entries().to_vec();
        let heard = self.run.heard.iter().map(|message| message.seq);
        let overheard: Vec<_> =
            heard.filter(|seq| !asked(seq) && fresh.iter().any(|entry| shows(entry, *seq))).collect();
        if overheard.is_empty() {
            return false;
        }
        self.replace_fresh(fresh.iter().map(|entry| without_lines(entry, &overheard)).collect());
        self.recovery.dropped = overheard;
        true
    }

    /// When two runs in a row are refused, the cause may lie in the history. It is dropped for good only if that helps.
    fn drop_history(&mut self) -> bool {
        let settled = self.run.settled_entries().len();
        let suspect = self.state.refused && self.run.turns == 0 && settled > 0;
        if suspect {
            self.run.view.drain(..settled);
        }
        suspect
    }

    /// Keeps all that a refused run was shown out of later requests. Call it after rolling back.
    pub(super) fn forget_refused(&mut self) {
        let heard: Vec<_> = self.run.heard.iter().map(|message| message.seq).collect();
        if let Some(start) = self.run.view.iter().position(|entry| heard.iter().any(|&seq| shows(entry, seq))) {
            self.run.view.truncate(start);
        }
        // Overheard lines were dropped on the way without helping, so they are passed over rather than blamed.
        self.state.cursor = heard.iter().copied().fold(self.state.cursor, Ord::max);
    }
}

fn failed_before(message: &Message) -> bool {
    message.outcome.attention() == Attention::Held
}

fn is_user(entry: &Arc<Entry>) -> bool {
    matches!(**entry, Entry::User(_))
}

fn shows(entry: &Entry, message: Seq) -> bool {
    entry.parts().iter().any(|part| matches!(part, Part::Line { seq, .. } if *seq == message))
}

fn without_lines(entry: &Arc<Entry>, unwanted: &[Seq]) -> Arc<Entry> {
    let Entry::User(parts) = &**entry else { return entry.clone() };
    // What follows a line, such as its picture, goes with it.
    let lines = parts.chunk_by(|_, next| !matches!(next, Part::Line { .. }));
    let kept = lines.filter(|line| !matches!(line[0], Part::Line { seq, .. } if unwanted.contains(&seq)));
    Arc::new(Entry::User(kept.flatten().cloned().collect()))
}

fn longest_text(entry: &Entry) -> usize {
    let chars = |text: &str| text.chars().count();
    match entry {
        Entry::User(parts) => parts.iter().filter_map(Part::text).map(chars).max().unwrap_or(0),
        Entry::Assistant(said) => {
            said.calls.iter().map(|call| chars(&call.arguments)).fold(chars(&said.text), Ord::max)
        }
        Entry::ToolResult(result) => chars(&result.content),
    }
}
