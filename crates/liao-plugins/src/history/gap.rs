//! Tells the model how to read the talk that it was not shown.

use std::sync::Arc;

use liao_core::{
    message::GAP_MARK,
    model::{Entry, Part},
    pipeline::{Effects, Run, Update},
};

use super::tool;

/// A bare pointer would have a weak model read the whole day before every answer.
const MARK: &str = "— some talk left out; if asked about it, call read_history —";

/// Rewords the mark before any model has read it, which leaves the cached prefix alone.
pub(super) fn point_to_the_tool(run: &Run) -> Effects {
    let has_gap = |entry: &Arc<Entry>| entry.parts().iter().any(is_gap);
    if !run.fresh_entries().iter().any(has_gap) || run.tools.iter().all(|offered| offered.spec.name != tool::NAME) {
        return Effects::default();
    }
    let reword = |part: &Part| if is_gap(part) { Part::Text(MARK.into()) } else { part.clone() };
    let entries = run.fresh_entries().iter().map(|entry| match has_gap(entry) {
        true => Arc::new(Entry::User(entry.parts().iter().map(reword).collect())),
        false => entry.clone(),
    });
    Update::ReplaceFresh(entries.collect()).into()
}

fn is_gap(part: &Part) -> bool {
    matches!(part, Part::Text(text) if text == GAP_MARK)
}
