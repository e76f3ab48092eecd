//! The lines of the history that name a date.

use liao_core::{model::Part, pipeline::Run};

use crate::erasure::DATE_MARK;

/// Lines show only the time of day, so the date is named where it changes. That leaves the cached prefix alone.
pub fn with_dates(run: &Run, parts: Vec<Part>) -> Vec<Part> {
    let mut earlier = run.view.iter().rev().flat_map(|entry| entry.parts().iter().rev());
    let mut named = earlier.find(|part| matches!(part, Part::Text(text) if text.starts_with(DATE_MARK))).cloned();
    let mut dated = Vec::with_capacity(parts.len() + 1);
    for part in parts {
        if let Part::Line { seq, .. } = part {
            let message = run.heard.iter().find(|message| message.seq == seq);
            let at = message.map_or_else(|| seq.issued_at(), |message| message.at);
            let date = run.scope.settings.time_zone.to_datetime(at).strftime("%Y-%m-%d %a");
            let mark = Some(Part::Text(format!("{DATE_MARK}{date} —")));
            if mark != named {
                named = mark;
                dated.extend(named.clone());
            }
        }
        dated.push(part);
    }
    dated
}
