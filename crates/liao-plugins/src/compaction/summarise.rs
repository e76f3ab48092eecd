//! Turns a stretch of the view into summaries.

use std::{
    collections::BTreeSet,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, ensure};
use liao_core::{
    bot::MeteredModels,
    erasure::{Sources, Span},
    ids::{Seq, UserId},
    message::escape_lines,
    model::{Entry, ModelError, ModelRequest, Part, Payer, Task},
};

use super::{
    clip::{abridge, fit_text},
    counter::Counter,
};

/// How long the summaries of one stretch may take.
pub(super) const DEADLINE: Duration = Duration::from_secs(90);
/// A stretch of fewer tokens is dropped rather than summarised, since its summary would be little shorter.
const LEAST_WORTH: u64 = 200;
/// The most requests for one stretch. What is older than they can hold is only dropped.
const MOST_REQUESTS: usize = 8;
/// Calls and results are bulky, and the bot's answers say what came of them.
const TOOL_CHARS: usize = 800;

/// What stands for a stretch.
pub(super) struct Summary {
    pub(super) speakers: Vec<UserId>,
    pub(super) sources: Sources,
    pub(super) text: String,
}

#[derive(Hash)]
struct Line {
    /// Its message's position in the log and its writer, if it is a message.
    message: Option<(Seq, UserId)>,
    /// What a tool cited for it.
    sources: Sources,
    text: String,
}

impl Line {
    fn new(text: String) -> Self {
        Self { message: None, sources: Sources::default(), text }
    }

    fn of_message(seq: Seq, speaker: UserId, text: &str) -> Self {
        Self { message: Some((seq, speaker)), ..Self::new(text.into()) }
    }

    fn of_tool(label: &str, whole: &str) -> Self {
        Self::new(escape_lines(&format!("{label}: {}", abridge(whole, TOOL_CHARS))))
    }
}

/// What a summary of `piece` is made from. It may start with an answer to the last message `before` it.
fn sources_of(piece: &[Line], before: Option<Seq>) -> Sources {
    let starts_with_answer = piece.first().is_some_and(|line| line.message.is_none());
    let positions =
        piece.iter().filter_map(|line| Some(line.message.as_ref()?.0)).chain(before.filter(|_| starts_with_answer));
    let messages = Sources { from: Vec::from_iter(Span::around(positions)), ..Sources::default() };
    piece.iter().fold(messages, |all, line| all.and(&line.sources))
}

/// A stretch as the summariser reads it: the original messages, and none of the earlier summaries.
pub(super) struct Stretch(Vec<Line>);

impl Stretch {
    pub(super) fn of(entries: &[Arc<Entry>]) -> Self {
        let mut lines = Vec::new();
        for entry in entries {
            match &**entry {
                Entry::User(parts) => lines.extend(parts.iter().filter_map(|part| match part {
                    Part::Line { seq, speaker, text } => Some(Line::of_message(*seq, speaker.clone(), text)),
                    Part::Text(text) => Some(Line::new(text.clone())),
                    Part::Summary { .. } | Part::Unsummarised { .. } | Part::Media(_) => None,
                })),
                Entry::Assistant(said) => {
                    if !said.text.is_empty() {
                        lines.push(Line::new(format!("bot: {}", escape_lines(&said.text))));
                    }
                    for call in &said.calls {
                        lines.push(Line::of_tool(&format!("bot: {}", call.name), &call.arguments));
                    }
                }
                Entry::ToolResult(result) => {
                    lines.push(Line { sources: result.sources.clone(), ..Line::of_tool("result", &result.content) });
                }
            }
        }
        Self(lines)
    }

    /// Changes when the stretch does.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.hash(&mut hasher);
        hasher.finish()
    }

    /// The stretch in pieces of at most `tokens` each, oldest first.
    fn pieces(self, tokens: u64, counter: &Counter) -> Vec<Vec<Line>> {
        let mut pieces: Vec<Vec<Line>> = Vec::new();
        let mut left = 0;
        for line in self.0 {
            let line = Line { text: fit_text(&line.text, tokens / 2, counter), ..line };
            let size = counter.text(&line.text) + 1;
            match pieces.last_mut() {
                Some(piece) if size <= left => piece.push(line),
                _ => {
                    pieces.push(vec![line]);
                    left = tokens;
                }
            }
            left = left.saturating_sub(size);
        }
        pieces.split_off(pieces.len().saturating_sub(MOST_REQUESTS))
    }
}

/// All that it takes to summarise a stretch, also after the run has ended.
pub(super) struct Job {
    pub(super) models: Arc<dyn MeteredModels>,
    pub(super) payer: Payer,
    pub(super) prompt: String,
    pub(super) stretch: Stretch,
    pub(super) counter: Counter,
    /// The tokens that its summaries should have together.
    pub(super) length: u64,
}

impl Job {
    /// The summaries, or nothing if they could not be made.
    pub(super) async fn run(self) -> Option<Vec<Summary>> {
        let chat = self.payer.chat.clone();
        let summaries = tokio::time::timeout(DEADLINE, self.summarise()).await.context("the model took too long");
        summaries.flatten().inspect_err(|error| tracing::warn!("{chat}: no summary was made: {error:#}")).ok()
    }

    async fn summarise(self) -> anyhow::Result<Vec<Summary>> {
        let Self { models, payer, prompt, stretch, counter, length } = self;
        if stretch.0.iter().map(|line| counter.text(&line.text)).sum::<u64>() < LEAST_WORTH {
            return Ok(Vec::new());
        }
        let model = models.model(&Task::Utility).ok_or(ModelError::NoModel(Task::Utility))?;
        let input = model.input_room().saturating_sub(counter.text(&prompt));
        // The count was corrected for another model, so leave a margin.
        let input = input / 5 * 4;
        ensure!(input >= LEAST_WORTH, "the window of {} leaves no room for the chat", model.name);

        let pieces = stretch.pieces(input, &counter);
        let system = format!("{prompt}\nUse at most {} words or Chinese characters.", length / pieces.len() as u64);
        let summarise_piece = async |place: usize| {
            let piece = &pieces[place];
            let speakers: BTreeSet<_> =
                piece.iter().filter_map(|line| Some(line.message.as_ref()?.1.clone())).collect();
            let before = pieces[..place].iter().flatten().filter_map(|line| Some(line.message.as_ref()?.0)).max();
            let text = piece.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n");
            let reply =
                models.complete(payer.clone(), ModelRequest::single(Task::Utility, &system, Entry::user(text))).await?;
            let text = reply.said.text.replace("<abstract>", "").replace("</abstract>", "").trim().to_owned();
            ensure!(!text.is_empty(), "the model said nothing");
            Ok(Summary { speakers: speakers.into_iter().collect(), sources: sources_of(piece, before), text })
        };
        futures::future::try_join_all((0..pieces.len()).map(summarise_piece)).await
    }
}
