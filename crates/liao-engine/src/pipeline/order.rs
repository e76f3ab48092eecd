//! Puts the lines that crossed the bot's messages where members saw them: before those.
//!
//! A line moves once, in the first request that has it. It passes only replies that were written or still being sent
//! when it came, so all that a provider had cached by then stays as it is.

use std::sync::Arc;

use liao_core::{
    ids::Seq,
    message::{Message, Origin},
    model::{AssistantEntry, Entry, Part, ToolCall},
    pipeline::Run,
    tool::{ToolKind, ToolStatus},
};

use crate::{compose, outbox::Post};

/// How many replies back a message is looked for. One without words would fit any, so it must be near.
const REPLIES_BACK: usize = 16;
const REPLIES_BACK_WITHOUT_WORDS: usize = 2;
/// Of the lines that do not address the bot. Each that does is named, or it would go unanswered.
const MOST_NAMED: usize = 10;
/// How the marks start that stand before a line: a date, or a gap.
const MARK: &str = "— ";

/// Where in the view the model wrote a message.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    entry: usize,
    within: Within,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Within {
    /// At this byte of the reply's text.
    Text(usize),
    Call(usize),
}

/// The new lines of a run, and the bot's messages that appeared after the first of them.
pub struct Crossing<'a> {
    pub run: &'a Run,
    pub lines: &'a [Arc<Message>],
    pub posts: &'a [Post],
}

impl Crossing<'_> {
    /// `view` in the order that members saw, if that is another.
    pub fn in_order(&self, view: &[Arc<Entry>]) -> Option<Vec<Arc<Entry>>> {
        let places = self.places(view);
        if places.is_empty() {
            return None;
        }
        let news = view.iter().rposition(|entry| matches!(**entry, Entry::Assistant(_)))? + 1;
        let mut moved = vec![Vec::new(); places.len()];
        let mut ordered = view[..news].to_vec();
        for entry in &view[news..] {
            ordered.push(self.take_crossed(entry, &places, &mut moved));
        }
        ordered.retain(|entry| !matches!(&**entry, Entry::User(parts) if parts.is_empty()));
        for ((_, place), lines) in places.into_iter().zip(moved).rev().filter(|(_, lines)| !lines.is_empty()) {
            self.insert(&mut ordered, place, lines);
        }
        Some(ordered)
    }

    /// When each message appeared and where it was written, oldest first.
    fn places(&self, view: &[Arc<Entry>]) -> Vec<(Seq, Place)> {
        let mut places = Vec::new();
        let mut before = Place { entry: view.len(), within: Within::Text(0) };
        for post in self.posts.iter().rev() {
            if let Some(place) = self.find(view, &letters(&post.opening), before) {
                places.push((Seq::at(post.at), place));
                before = place;
            }
        }
        places.reverse();
        places
    }

    /// The last place before `before` where a message with this opening was written.
    fn find(&self, view: &[Arc<Entry>], opening: &str, before: Place) -> Option<Place> {
        let replies = view.iter().enumerate().take(before.entry + 1).rev().filter_map(|(entry, said)| match &**said {
            Entry::Assistant(said) => Some((entry, said)),
            _ => None,
        });
        let most = if opening.is_empty() { REPLIES_BACK_WITHOUT_WORDS } else { REPLIES_BACK };
        replies.take(most).find_map(|(entry, said)| {
            let says_it = |call: &ToolCall| self.spoke(call, &view[entry + 1..]) && has_words(call, opening);
            let calls = (0..said.calls.len()).filter(|&call| says_it(&said.calls[call])).map(Within::Call);
            let is_earlier = |within: &Within| Place { entry, within: *within } < before;
            let text = || {
                let starts: Vec<_> =
                    starts_in(&said.text, opening).into_iter().map(Within::Text).filter(is_earlier).collect();
                let starts_line = |start: &&Within| matches!(start, Within::Text(at) if is_line_start(&said.text, *at));
                starts.iter().rfind(starts_line).or(starts.last()).copied()
            };
            calls.rev().find(is_earlier).or_else(text).map(|within| Place { entry, within })
        })
    }

    /// Whether the call was one that posts, unlike a wait, and succeeded. Its result is among the `later` entries.
    fn spoke(&self, call: &ToolCall, later: &[Arc<Entry>]) -> bool {
        let tool = self.run.tools.iter().find(|tool| tool.spec.name == call.name);
        let posts = tool.is_none_or(|tool| tool.spec.kind == ToolKind::Action && !tool.spec.repeatable);
        let status = later.iter().find_map(|entry| match &**entry {
            Entry::ToolResult(result) if result.call_id == call.id => Some(result.status),
            _ => None,
        });
        posts && status == Some(ToolStatus::Ok)
    }

    /// The entry less its crossed lines, which go into `moved` under the message that they came before.
    fn take_crossed(&self, entry: &Arc<Entry>, places: &[(Seq, Place)], moved: &mut [Vec<Part>]) -> Arc<Entry> {
        let Entry::User(parts) = &**entry else { return entry.clone() };
        let mut kept = Vec::new();
        let mut unanswered = Vec::new();
        for group in parts.chunk_by(|part, next| is_mark(part) || !(is_mark(next) || next.position().is_some())) {
            let seq = group.iter().find_map(Part::position);
            // Members never saw a wake-up, which is due now.
            let line =
                self.lines.iter().find(|line| Some(line.seq) == seq && !matches!(line.origin, Origin::Wakeup { .. }));
            let crossed = line.and_then(|line| places.iter().position(|(appeared, _)| line.seq < *appeared));
            let Some(crossed) = crossed else {
                kept.extend_from_slice(group);
                continue;
            };
            moved[crossed].extend_from_slice(group);
            unanswered.extend(self.run.scope.triggers.iter().filter(|trigger| Some(trigger.seq) == seq));
        }
        kept.splice(..0, reminder(&unanswered));
        Arc::new(Entry::User(kept))
    }

    /// Puts `lines` before the message at `place`, splitting its reply if that had posted something already.
    fn insert(&self, view: &mut Vec<Arc<Entry>>, Place { entry, within }: Place, lines: Vec<Part>) {
        let lines = Arc::new(Entry::User(lines));
        let reply = view[entry].clone();
        let Entry::Assistant(said) = &*reply else { return };
        let (text, calls) = match within {
            Within::Text(at) if !letters(&said.text[..at]).is_empty() => (line_start(&said.text, at), 0),
            Within::Call(call) if said.calls[..call].iter().any(|call| self.spoke(call, &view[entry + 1..])) => {
                (said.text.len(), call)
            }
            _ => return view.insert(entry, lines),
        };
        // A provider's signature is of the reply as a whole, so neither half keeps it.
        let half = |text: &str, calls: &[ToolCall]| {
            Arc::new(Entry::Assistant(AssistantEntry { text: text.trim().into(), calls: calls.into(), echo: None }))
        };
        let first = half(&said.text[..text], &said.calls[..calls]);
        let second = half(&said.text[text..], &said.calls[calls..]);
        view[entry] = first;
        // Results follow their reply in the order of its calls.
        let results =
            view[entry + 1..].iter().take(calls).take_while(|it| matches!(***it, Entry::ToolResult(_))).count();
        let between = entry + 1 + results;
        view.splice(between..between, [lines, second]);
    }
}

/// Without it, the model would take its last message for the answer to the lines that now stand before that.
fn reminder(unanswered: &[&Arc<Message>]) -> Option<Part> {
    let name = |line: &&Arc<Message>| line.id.as_ref().map_or("a line".into(), |id| format!("#{}", id.short()));
    let (earlier, latest) = unanswered.split_at(unanswered.len().saturating_sub(MOST_NAMED));
    let names: Vec<_> = earlier.iter().filter(|line| line.addressed).chain(latest).map(name).collect();
    let text = || format!("(You wrote your last message before reading {} above. It is your turn.)", names.join(", "));
    (!names.is_empty()).then(|| Part::Text(text()))
}

fn is_mark(part: &Part) -> bool {
    matches!(part, Part::Text(text) if text.starts_with(MARK))
}

/// Letters, digits and emoji are what stays of a text when its Markdown is flattened.
fn is_letter(letter: char) -> bool {
    letter.is_alphanumeric() || letter >= '\u{1f000}'
}

fn letters(text: &str) -> String {
    text.chars().filter(|&letter| is_letter(letter)).collect()
}

fn has_words(call: &ToolCall, opening: &str) -> bool {
    let arguments = call.parsed_arguments().unwrap_or_default();
    let mut texts = arguments.as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str());
    opening.is_empty() || texts.any(|text| !starts_in(text, opening).is_empty())
}

/// The bytes of `text` at which the letters of `opening` follow, with its formulas as written or else as plain text.
fn starts_in(text: &str, opening: &str) -> Vec<usize> {
    let starts = |mut read: Vec<(usize, char)>| {
        read.retain(|&(_, letter)| is_letter(letter));
        let is_opening = |stretch: &&[(usize, char)]| stretch.iter().map(|&(_, letter)| letter).eq(opening.chars());
        read.windows(opening.chars().count().max(1)).filter(is_opening).map(|stretch| stretch[0].0).collect::<Vec<_>>()
    };
    let as_written = starts(text.char_indices().collect());
    if as_written.is_empty() && text.contains(['$', '\\']) { starts(compose::as_read(text)) } else { as_written }
}

fn is_line_start(text: &str, at: usize) -> bool {
    letters(text[..at].rsplit('\n').next().unwrap_or_default()).is_empty()
}

/// `at`, moved back over the marks that open its line.
fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').filter(|_| is_line_start(text, at)).unwrap_or(at)
}
