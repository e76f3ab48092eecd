//! Ways to go on when a provider refuses a request as too long, or for its content. Each is bounded.

use std::sync::Arc;

use liao_core::{
    catalogue::ChatLine,
    ids::{Seq, UserId},
    message::{Message, clip},
    model::{Entry, Part, ToolResult, estimate_tokens},
    outcome::{Attention, Outcome},
    pipeline::Run,
    tool::ToolStatus,
};

use super::{speech, transcript::WorkingTranscript};

const MOST_TRIMS: u32 = 12;
/// Texts are not clipped below this many characters.
const SHORTEST_CLIP: usize = 60;
/// A request that is refused is tried without each of this many askers in turn.
const MOST_SUSPECTS: usize = 5;

#[derive(Default)]
pub struct Recovery {
    /// Whether the provider may charge for an attempt at the latest call.
    pub paid: bool,
    overflows: u32,
    trims: u32,
    /// The messages that were left out to get an answer.
    pub dropped: Vec<Seq>,
    /// The keys of the sections that hold old lines.
    pub brought_along: Vec<String>,
    /// The askers whom the request has been tried without, and what is left out for the latest of them.
    suspects: Vec<UserId>,
    left_out: Option<LeftOut>,
}

/// One asker's questions, and the new input as it was with them.
struct LeftOut {
    questions: Vec<Arc<Message>>,
    fresh: Vec<Arc<Entry>>,
}

impl Recovery {
    /// Counts an overflow, and says whether compaction should have its chance before the view is trimmed.
    pub fn note_overflow(&mut self, run: &mut Run) -> bool {
        self.overflows += 1;
        run.overflowed = self.overflows == 1;
        run.overflowed
    }

    /// Halves the view, keeping the messages that are being answered. False if it cannot get smaller.
    pub fn trim(&mut self, transcript: &mut WorkingTranscript) -> bool {
        self.trims += 1;
        let trimmed = (self.trims <= MOST_TRIMS).then(|| halved(&transcript.run)).flatten();
        trimmed.map(|view| transcript.rewrite(view)).is_some()
    }

    /// Drops the likeliest cause of a provider's refusal that is not the question itself. False if none is left.
    pub fn drop_suspect_input(&mut self, transcript: &mut WorkingTranscript) -> bool {
        self.drop_brought_along(&mut transcript.run)
            || withhold_results(transcript)
            || self.drop_overheard(transcript)
            || self.leave_out_next_asker(transcript)
            || drop_history(transcript)
    }

    fn drop_brought_along(&mut self, run: &mut Run) -> bool {
        let keys = std::mem::take(&mut self.brought_along);
        run.run_sections.extract_if(.., |section| keys.contains(&section.key)).count() > 0
    }

    /// One member's refused words must not take along the questions that others asked at the same moment.
    fn leave_out_next_asker(&mut self, transcript: &mut WorkingTranscript) -> bool {
        if transcript.run.turns > 0 {
            return false;
        }
        if let Some(fresh) = self.readmit(transcript) {
            transcript.replace_fresh(fresh);
        }
        let triggers = &mut transcript.run.scope.triggers;
        let askers = || triggers.iter().filter(|message| message.is_from_person()).map(|message| &message.sender.id);
        let is_untried = |asker: &&UserId| !self.suspects.contains(asker) && askers().any(|other| other != *asker);
        let Some(suspect) = askers().find(is_untried).filter(|_| self.suspects.len() < MOST_SUSPECTS).cloned() else {
            return false;
        };
        let questions: Vec<_> = triggers.extract_if(.., |message| message.sender.id == suspect).collect();
        let unwanted: Vec<_> = questions.iter().map(|message| message.seq).collect();
        let fresh = transcript.run.fresh_entries().to_vec();
        transcript.replace_fresh(fresh.iter().map(|entry| without_lines(entry, &unwanted)).collect());
        self.suspects.push(suspect);
        self.left_out = Some(LeftOut { questions, fresh });
        true
    }

    /// Gives the run back the questions that were left out, since that did not help. Returns the input that had them.
    pub fn readmit(&mut self, transcript: &mut WorkingTranscript) -> Option<Vec<Arc<Entry>>> {
        let LeftOut { questions, fresh } = self.left_out.take()?;
        let triggers = &mut transcript.run.scope.triggers;
        triggers.extend(questions);
        triggers.sort_by_key(|message| message.seq);
        Some(fresh)
    }

    /// The provider has answered, so the questions that were left out are what it refused.
    pub fn settle_left_out(&mut self, transcript: &mut WorkingTranscript) {
        let Some(LeftOut { questions, .. }) = self.left_out.take() else { return };
        transcript.set_outcome(questions.iter().map(|message| message.seq).collect(), Outcome::Refused);
        if let Some(question) = questions.iter().rfind(|message| message.is_asked_by_person()) {
            speech::notify_about(transcript, question, &ChatLine::Filtered);
        }
    }

    /// Drops the lines that only came along: those overheard, and questions that have failed before.
    fn drop_overheard(&mut self, transcript: &mut WorkingTranscript) -> bool {
        let run = &transcript.run;
        let asked = |seq: &Seq| run.scope.triggers.iter().any(|trigger| trigger.seq == *seq && !failed_before(trigger));
        let fresh = run.fresh_entries();
        let heard = run.heard.iter().map(|message| message.seq);
        let overheard: Vec<_> =
            heard.filter(|seq| !asked(seq) && fresh.iter().any(|entry| shows(entry, *seq))).collect();
        if overheard.is_empty() {
            return false;
        }
        let kept = fresh.iter().map(|entry| without_lines(entry, &overheard)).collect();
        transcript.replace_fresh(kept);
        self.dropped = overheard;
        true
    }
}

/// Whether compaction has left a request too long. Some servers would cut it silently, at the system prompt's end.
pub fn exceeds_window(run: &Run, estimate: u64) -> bool {
    let Some(room) = run.model.as_ref().map(|model| model.input_room()) else { return false };
    let exceeds = |tokens: u64| tokens as f64 * run.token_ratio > room as f64;
    // If sections and tools alone are too much, the window is set wrong, and only the provider can tell.
    exceeds(estimate) && !exceeds(run.overhead_tokens(estimate_tokens))
}

/// Keeps all that a refused run was shown out of later requests. Call it after rolling back.
pub fn forget_refused(transcript: &mut WorkingTranscript) {
    let heard: Vec<_> = transcript.run.heard.iter().map(|message| message.seq).collect();
    let is_earlier = |entry: &&Arc<Entry>| !heard.iter().any(|&seq| shows(entry, seq));
    transcript.rewrite(transcript.run.view.iter().take_while(is_earlier).cloned().collect());
    // Overheard lines were dropped on the way without helping, so they are passed over rather than blamed.
    transcript.state.cursor = heard.iter().copied().fold(transcript.state.cursor, Ord::max);
}

fn halved(run: &Run) -> Option<Vec<Arc<Entry>>> {
    let is_question = |entry: &Arc<Entry>| run.scope.triggers.iter().any(|trigger| shows(entry, trigger.seq));
    let view = &run.view;
    let question = view.iter().position(is_question).or_else(|| view.iter().rposition(is_user)).unwrap_or(0);
    let sizes: Vec<_> = view.iter().map(|entry| entry.tokens(estimate_tokens)).collect();
    let total: u64 = sizes.iter().sum();
    let mut cut = 0;
    let mut dropped = 0;
    while cut < question && (dropped < total / 2 || !is_user(&view[cut])) {
        dropped += sizes[cut];
        cut += 1;
    }
    let mut trimmed = view[cut..].to_vec();
    if dropped < total / 4 {
        let longest = trimmed.iter().map(|entry| longest_text(entry)).max().unwrap_or(0);
        let chars = (longest / 2).max(SHORTEST_CLIP);
        let clipped = |text: &str, chars| clip(text, chars).into();
        trimmed = trimmed.iter().map(|entry| Arc::new(entry.shortened(chars, false, clipped))).collect();
    }
    (trimmed.iter().map(|entry| entry.tokens(estimate_tokens)).sum::<u64>() < total).then_some(trimmed)
}

fn withhold_results(transcript: &mut WorkingTranscript) -> bool {
    let view = &transcript.run.view;
    let last_reply = view.iter().rposition(|entry| matches!(**entry, Entry::Assistant(_))).unwrap_or(0);
    let bare_success = ToolResult::new("", ToolStatus::Ok, &serde_json::Value::Null).content;
    let mut withheld = false;
    for place in last_reply..view.len() {
        if let Entry::ToolResult(result) = &*transcript.run.view[place]
            && result.status == ToolStatus::Ok
            && (result.content != bare_success || !result.attachments.is_empty())
        {
            let refusal =
                ToolResult::new(&result.call_id, ToolStatus::Error, &"The provider refused this result.".into());
            transcript.replace(place, Some(Entry::ToolResult(refusal)));
            withheld = true;
        }
    }
    withheld
}

/// When two runs in a row are refused, the cause may lie in the history. It is dropped for good only if that helps.
fn drop_history(transcript: &mut WorkingTranscript) -> bool {
    let suspect = transcript.state.refused && transcript.run.turns == 0 && !transcript.run.settled_entries().is_empty();
    if suspect {
        transcript.replace_settled(Vec::new());
    }
    suspect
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
