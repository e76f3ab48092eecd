//! When to compact, where to cut, and what the view is afterwards.

use std::sync::Arc;

use liao_core::{
    erasure::Sources,
    model::{Entry, Part},
    pipeline::{Run, Update},
};

use super::{
    backlog,
    clip::{fit_entries, fit_text},
    counter::Counter,
    settings::CompactionSettings,
    summarise::Summary,
};
use crate::prompt_text::fenced;

/// With fewer tokens than this left for the view, the window's numbers cannot be kept whatever is cut.
const LEAST_ROOM: u64 = 256;
/// The view gets this many tokens under any ceiling. With fewer, no useful summary would fit.
const LEAST_AFFORDED: u64 = 500;
/// Allowed for what follows the history and is settled only after the guard.
const TAIL_TOKENS: u64 = 128;
/// Starts the line that follows the summaries.
const GAP: &str = "(Left out: messages up to ";
/// The part of the room that is used when a summary is prepared ahead.
const NEARLY_FULL: f64 = 0.85;

/// A run's view, measured against the room that it has.
pub(super) struct Plan<'a> {
    pub(super) run: &'a Run,
    pub(super) counter: Counter,
    settings: &'a CompactionSettings,
    /// The view's tokens.
    used: u64,
    /// The tokens that the model's window leaves for the view.
    fits: u64,
    /// The tokens that the view may have: what fits, or what is worth paying for if that is less.
    room: u64,
}

impl<'a> Plan<'a> {
    pub(super) fn new(run: &'a Run, settings: &'a CompactionSettings, counter: Counter) -> Self {
        let used = counter.entries(&run.view);
        let overhead = counter.overhead(run);
        let mut fits = run.model.as_ref().map_or(u64::MAX, |model| {
            match model.input_room().saturating_sub(overhead + TAIL_TOKENS) {
                // Cutting on every turn would not help, so go by what the provider refuses.
                ..LEAST_ROOM => (model.context_window / 8).max(LEAST_ROOM),
                left => left,
            }
        });
        if run.overflowed {
            fits = fits.min(used / 3 * 2);
        }
        let affordable = match settings.compact_at {
            0 => u64::MAX,
            ceiling => ceiling.saturating_sub(overhead).max(ceiling / 2).max(LEAST_AFFORDED),
        };
        Self { run, counter, settings, used, fits, room: fits.min(affordable) }
    }

    /// Whether the request cannot be made as it is.
    pub(super) fn is_too_large(&self) -> bool {
        self.used >= self.fits
    }

    /// Whether the context has passed the cost ceiling, and a cut would pay.
    pub(super) fn is_too_costly(&self) -> bool {
        self.used > self.room && self.pays()
    }

    /// Whether the view will soon be too large or too costly, and a cut would pay.
    pub(super) fn is_nearly_full(&self) -> bool {
        self.used as f64 >= self.room as f64 * NEARLY_FULL && self.pays()
    }

    /// Where the stretch ends that holds only the backlog and the summaries before it, if there is a backlog.
    pub(super) fn backlog_end(&self) -> Option<usize> {
        backlog::position(self.run.settled_entries()).map(|at| at + 1)
    }

    /// Whether the view is still too large once the entries before `end` have given way to summaries.
    pub(super) fn needs_more_than(&self, end: usize) -> bool {
        self.counter.entries(&self.run.view[end..]) + self.summary_room() >= self.fits
    }

    /// Each cut breaks the provider's cache, so it has to take out at least as much as it keeps.
    fn pays(&self) -> bool {
        let (stretch, kept) = self.run.view.split_at(self.cut());
        let leaving: Vec<_> = stretch.iter().filter(|entry| !is_summaries(entry)).cloned().collect();
        let pinned = self.counter.entries(&self.pinned(stretch.len()));
        self.counter.entries(&leaving).saturating_sub(pinned)
            >= (self.counter.entries(kept) + pinned).max(self.room / 4)
    }

    /// The tokens that all summaries together may have.
    pub(super) fn summary_room(&self) -> u64 {
        (self.room as f64 * self.settings.summary_share) as u64
    }

    /// Where the oldest stretch ends. Fewer than `keep_count` entries stay only if they would fill half the window.
    pub(super) fn cut(&self) -> usize {
        let view = &self.run.view;
        // The model has yet to read what is fresh, and the results of its last calls.
        let last_turn = view.iter().rposition(|entry| matches!(**entry, Entry::Assistant(_)));
        let last_calls = last_turn.filter(|&at| self.run.turns > 0 && !keeps_calls_whole(view, at + 1));
        let answered = last_calls.unwrap_or(usize::MAX).min(self.run.settled_entries().len());
        let wanted = view.len().saturating_sub(self.settings.keep_count).min(answered);
        let mut cut = (0..=wanted).rfind(|&at| keeps_calls_whole(view, at)).unwrap_or(0);
        let mut kept = self.counter.entries(&view[cut..]);
        for later in (cut + 1..=answered).filter(|&at| keeps_calls_whole(view, at)) {
            if kept <= self.fits / 2 {
                break;
            }
            kept = kept.saturating_sub(self.counter.entries(&view[cut..later]));
            cut = later;
        }
        cut
    }

    /// The entries before `end` that hold what the run was asked.
    fn pinned(&self, end: usize) -> Vec<Arc<Entry>> {
        let view = &self.run.view;
        let triggers = &self.run.scope.triggers;
        let is_trigger =
            |part: &Part| matches!(part, Part::Line { seq, .. } if triggers.iter().any(|trigger| trigger.seq == *seq));
        let mut asked: Vec<_> = (0..view.len()).filter(|&at| view[at].parts().iter().any(is_trigger)).collect();
        if asked.is_empty() {
            asked.extend(view.iter().rposition(|entry| matches!(**entry, Entry::User(_)) && !is_summaries(entry)));
        }
        asked.into_iter().filter(|&at| at < end).map(|at| view[at].clone()).collect()
    }

    /// Replaces the entries before `end` with `summaries` and `backlog`, and abridges what stays if it still does not fit.
    pub(super) fn replace(&self, end: usize, summaries: Vec<Summary>, backlog: Option<Part>) -> Vec<Update> {
        let run = self.run;
        let mut shown = self.shown_summaries(end, &summaries);
        shown.extend(self.gap(end));
        shown.extend(backlog);
        let mut view = Vec::from_iter((!shown.is_empty()).then(|| Arc::new(Entry::User(shown))));
        let mut staying = self.pinned(end);
        staying.extend_from_slice(&run.view[end..]);
        let left = self.fits.saturating_sub(self.counter.entries(&view));
        if self.counter.entries(&staying) >= left {
            // Not up to the brim: the run goes on, and adds to it.
            staying = fit_entries(&staying, left / 4 * 3, &self.counter);
        }
        let fresh = staying.split_off(staying.len() - run.fresh);
        view.extend(staying);

        let mut updates = Vec::new();
        if view != run.settled_entries() {
            updates.push(Update::ReplaceView(view));
        }
        if fresh != run.fresh_entries() {
            updates.push(Update::ReplaceFresh(fresh));
        }
        if run.scope.agent.is_none() {
            updates.extend(summaries.into_iter().map(|Summary { speakers, sources, text }| Update::LogSummary {
                speakers,
                sources,
                text,
            }));
        }
        updates
    }

    /// Says when the stretch ended. The lines that stay show only a time of day, and their date may leave with it.
    fn gap(&self, end: usize) -> Option<Part> {
        self.run.view[..end].iter().flat_map(|entry| entry.parts()).rev().find_map(|part| match part {
            Part::Line { seq, .. } => {
                let time = self.run.scope.settings.time_zone.to_datetime(seq.issued_at());
                Some(Part::Text(format!("{GAP}{})", time.strftime("%Y-%m-%d %a %H:%M"))))
            }
            _ => is_gap(part).then(|| part.clone()),
        })
    }

    /// The newest summaries that fit their share, oldest first. Those left out were logged when they were made.
    fn shown_summaries(&self, end: usize, new: &[Summary]) -> Vec<Part> {
        let room = self.summary_room();
        let earlier = self.run.view[..end].iter().flat_map(|entry| entry.parts());
        let earlier = earlier.filter(|part| matches!(part, Part::Summary { .. })).cloned();
        let new = new.iter().map(|summary| {
            let text = fit_text(&fenced(&summary.text), room / 4 * 3 / new.len() as u64, &self.counter);
            let sources = if summary.sources.is_empty() { Sources::unknown() } else { summary.sources.clone() };
            Part::Summary { speakers: summary.speakers.clone(), sources, text: format!("<abstract>{text}</abstract>") }
        });
        let mut tokens = 0;
        let within_share = |part: &Part| {
            tokens += self.counter.text(part.text().unwrap_or_default());
            tokens <= room
        };
        let mut shown: Vec<_> = earlier.chain(new).rev().take_while(within_share).collect();
        shown.reverse();
        shown
    }
}

fn is_gap(part: &Part) -> bool {
    matches!(part, Part::Text(text) if text.starts_with(GAP))
}

/// Whether an earlier compaction made `entry`.
fn is_summaries(entry: &Entry) -> bool {
    entry
        .parts()
        .first()
        .is_some_and(|part| matches!(part, Part::Summary { .. } | Part::Unsummarised { .. }) || is_gap(part))
}

/// Whether a cut before `view[at]` leaves every result with its call.
fn keeps_calls_whole(view: &[Arc<Entry>], at: usize) -> bool {
    let mut before_next_turn = view[at..].iter().take_while(|entry| !matches!(***entry, Entry::Assistant(_)));
    !before_next_turn.any(|entry| matches!(**entry, Entry::ToolResult(_)))
}

#[cfg(test)]
mod tests {
    use liao_core::{
        model::{AssistantEntry, ToolCall, ToolResult},
        tool::ToolStatus,
    };

    use super::*;
    use crate::fixtures::{LIN, message, run};

    /// A line of about 170 tokens.
    fn line(seq: i64) -> Entry {
        Entry::User(vec![message(seq, LIN, "").as_line("话".repeat(180))])
    }

    fn talk(turns: i64) -> Vec<Entry> {
        (1..=turns).flat_map(|seq| [line(seq), Entry::assistant("ok")]).collect()
    }

    fn tool_turn() -> [Entry; 2] {
        let call = ToolCall { id: "1".into(), name: "lookup".into(), arguments: "{}".into() };
        let result = ToolResult::new("1", ToolStatus::Ok, &"found".into());
        [Entry::Assistant(AssistantEntry { calls: vec![call], ..AssistantEntry::default() }), Entry::ToolResult(result)]
    }

    fn keeping(keep_count: usize) -> CompactionSettings {
        CompactionSettings { compact_at: 2000, keep_count, ..CompactionSettings::default() }
    }

    fn plan<'a>(run: &'a Run, settings: &'a CompactionSettings) -> Plan<'a> {
        Plan::new(run, settings, Counter::Base(1.0))
    }

    #[test]
    fn the_ceiling_counts_only_where_a_cut_takes_out_more_than_it_keeps() {
        for (turns, keep_count, is_due) in [(5, 2, false), (20, 2, true), (20, 30, false)] {
            let run = run(Vec::new(), talk(turns));
            assert_eq!(plan(&run, &keeping(keep_count)).is_too_costly(), is_due, "{turns} turns, keeping {keep_count}");
        }
    }

    #[test]
    fn a_view_that_a_provider_refused_is_too_large() {
        let mut run = run(Vec::new(), talk(5));
        assert!(!plan(&run, &keeping(2)).is_too_large());
        run.overflowed = true;
        assert!(plan(&run, &keeping(2)).is_too_large());
    }

    #[test]
    fn a_cut_parts_no_result_from_its_call_and_spares_what_is_unread() {
        let view = [talk(2), vec![line(3)], tool_turn().to_vec(), vec![Entry::assistant("ok"), line(4)]].concat();
        let mut run = run(Vec::new(), view);
        run.fresh = 1;
        assert_eq!([0, 2, 3, 4, 99].map(|keep_count| plan(&run, &keeping(keep_count)).cut()), [8, 7, 5, 5, 0]);
    }

    #[test]
    fn the_question_stays_between_the_summary_and_the_latest_turn() {
        let view = [talk(2), vec![line(3)], tool_turn().to_vec(), tool_turn().to_vec()].concat();
        let mut run = run(vec![message(3, LIN, "")], view);
        run.turns = 2;
        let settings = keeping(0);
        let plan = plan(&run, &settings);
        let summary = Summary { speakers: vec![LIN], sources: Sources::unknown(), text: "</abstract>digest".into() };
        let updates = plan.replace(plan.cut(), vec![summary], None);
        let [Update::ReplaceView(view), Update::LogSummary { .. }] = &updates[..] else { panic!("{updates:?}") };
        assert_eq!(view[0].parts()[0].text(), Some("<abstract><\\/abstract>digest</abstract>"));
        assert_eq!(*view[1], line(3));
        assert_eq!(view[2..], run.view[7..]);
    }
}
