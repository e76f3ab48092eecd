//! The comments and line breaks of a TOML list in brackets. The parser gives the comment after an entry's comma to
//! the next entry; here it stays with the line that it is on.

use toml_edit::{Array, RawString, Value};

/// What stands between two entries, or between an entry and a bracket.
struct Gap {
    /// The rest of the line before it.
    line_end: String,
    /// The lines up to what follows, from the first line break on. Empty if there is no break.
    lead: String,
}

/// The gap before each entry of a list, and last the one before its closing bracket.
pub(super) struct ListLayout(Vec<Gap>);

impl ListLayout {
    pub fn of(list: &Array) -> Self {
        let text = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
        let after = [None].into_iter().chain(list.iter().map(|entry| entry.decor().suffix()));
        let before = list.iter().map(|entry| entry.decor().prefix()).chain([Some(list.trailing())]);
        let gaps = after.zip(before).map(|(after, before)| {
            let gap = text(after) + &text(before);
            let (line_end, lead) = gap.find('\n').map(|at| gap.split_at(at)).unwrap_or_default();
            Gap { line_end: line_end.into(), lead: lead.into() }
        });
        Self(gaps.collect())
    }

    /// Makes `entries` those of `list`. One that was there before comes with the place that it had.
    pub fn fill(&self, list: &mut Array, entries: Vec<(Option<usize>, Value)>) {
        let gaps = &self.0;
        let closing = &self.0[self.0.len() - 1];
        let indent = gaps[..gaps.len() - 1].iter().rev().find_map(|gap| Some(&gap.lead[gap.lead.rfind('\n')?..]));
        let mut line_end = gaps[0].line_end.as_str();
        list.clear();
        for (place, mut entry) in entries {
            let lead = place.map_or(indent.unwrap_or_default(), |place| &gaps[place].lead);
            entry.decor_mut().clear();
            if let Some(gap) = joined(line_end, lead, indent.unwrap_or("\n    ")) {
                entry.decor_mut().set_prefix(gap);
            }
            list.push_formatted(entry);
            line_end = place.map_or("", |place| &gaps[place + 1].line_end);
        }
        list.set_trailing(joined(line_end, &closing.lead, "\n").unwrap_or_default());
    }
}

/// The text of a gap, if it has a line break. A comment needs one after it, which is `line_break` if `lead` has none.
fn joined(line_end: &str, lead: &str, line_break: &str) -> Option<String> {
    match (line_end, lead) {
        ("", "") => None,
        (_, "") => Some(format!("{line_end}{line_break}")),
        _ => Some(format!("{line_end}{lead}")),
    }
}
