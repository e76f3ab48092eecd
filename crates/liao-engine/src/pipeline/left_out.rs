//! Up to where a view lacks lines of the log. A chat whose view lacks none is spared a search of its past.

use std::sync::Arc;

use liao_core::{
    ids::Seq,
    message::GAP_MARK,
    model::{Entry, Part},
};

/// The first line after the mark of a gap.
pub fn by_gap(parts: &[Part]) -> Option<Seq> {
    let gap = parts.iter().position(|part| matches!(part, Part::Text(text) if text == GAP_MARK))?;
    parts[gap..].iter().find_map(Part::position)
}

/// The first line after those that `new` has lost. The answers to them lie before it too.
pub fn by_rewriting(old: &[Arc<Entry>], new: &[Arc<Entry>]) -> Option<Seq> {
    let mut kept: Vec<_> = lines(new).collect();
    kept.sort_unstable();
    let last_lost = lines(old).filter(|seq| kept.binary_search(seq).is_err()).max()?;
    Some(kept.into_iter().find(|seq| *seq > last_lost).unwrap_or(Seq(last_lost.0 + 1)))
}

fn lines(view: &[Arc<Entry>]) -> impl Iterator<Item = Seq> {
    view.iter().flat_map(|entry| entry.parts()).filter_map(Part::position)
}
