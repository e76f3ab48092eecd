//! Shadow mode: an unprompted run thinks for real, but nothing of it reaches the chat or stays in the model's history.

use std::sync::Arc;

use liao_core::{
    model::Entry,
    tool::{ToolKind, ToolSpec},
};

/// What the model is told of a message, and of a call that was not made. It reads that only within the run.
pub const NOT_POSTED: &str =
    "Noted for your operator, but not posted: nobody in the chat sees it. Do not send it again.";
pub const NOT_DONE: &str = "Not done: nobody asked you, and for now you may only look and comment. Do not try again.";

#[derive(Default)]
pub struct Shadow {
    /// Once on, it stays on for the rest of the run.
    pub is_on: bool,
    /// How many replies with calls the run has had since.
    turns: usize,
}

impl Shadow {
    pub fn note_calls(&mut self) {
        self.turns += usize::from(self.is_on);
    }

    pub fn forbids(&self, tool: &ToolSpec) -> bool {
        self.is_on && tool.kind != ToolKind::Reads && !tool.only_updates
    }

    /// The view without the calls that were made in the shadow and their results, if there were any.
    pub fn without_calls(&mut self, view: &[Arc<Entry>]) -> Option<Vec<Arc<Entry>>> {
        let has_calls = |entry: &Entry| matches!(entry, Entry::Assistant(said) if !said.calls.is_empty());
        let replies = (0..view.len()).rev().filter(|&place| has_calls(&view[place]));
        let first = replies.take(std::mem::take(&mut self.turns)).last()?;
        let heard = view[first..].iter().filter(|entry| matches!(***entry, Entry::User(_)));
        Some(view[..first].iter().chain(heard).cloned().collect())
    }
}
