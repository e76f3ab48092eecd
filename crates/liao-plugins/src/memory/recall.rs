//! `recall`: searches one chat's log, summaries and notes.

use std::sync::Arc;

use anyhow::Context;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use liao_core::{
    async_trait,
    bot::Clock,
    erasure::{Sources, expiry},
    ids::ShortId,
    message::{Message, Origin, clip},
    model::{Task, estimate_tokens},
    permissions::Rule,
    pipeline::Scope,
    search::{self, Floor, Query},
    store::{Log, MessageQuery},
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    note::{KeptNote, is_current, sources_of},
    note_store::NoteStore,
    notes::note_line,
    past::{Meaning, Question, Search},
    settings::MemorySettings,
    vectors::Embedder,
};
use crate::{embedding, local_time};

const NOTHING: &str = "Nothing found.";
const QUERY_CHARS: usize = 200;
const LINE_CHARS: usize = 240;
const SUMMARY_CHARS: usize = 600;
/// The fewest lines whose surroundings are read.
const LEAST_CANDIDATES: usize = 16;
/// The share of the best score that a line must have.
const NEAR_BEST: f32 = 0.15;
/// The result's size, for each of `recall_results`, and at least: enough for a summary.
const TOKENS_PER_RESULT: u64 = 62;
const LEAST_TOKENS: u64 = 520;
const MOST_NOTES: usize = 5;
/// How many of the newest messages are embedded first, if they have no vector yet.
const EMBEDDED_FIRST: usize = 50;

pub(super) struct Recall {
    pub(super) log: Arc<dyn Log>,
    pub(super) clock: Clock,
    pub(super) embedder: Embedder,
    pub(super) note_store: Arc<NoteStore>,
    pub(super) settings: MemorySettings,
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct RecallArgs {
    query: String,
    #[schemars(with = "Option<ShortId>")]
    speaker: Option<Value>,
    since: Option<String>,
    until: Option<String>,
}

pub(super) fn spec() -> ToolSpec {
    ToolSpec::new::<RecallArgs>("recall", "Search by keyword when you need this chat's past. Dates: YYYY-MM-DD.")
        .allowed(Rule::ANYONE)
}

#[async_trait]
impl Tool for Recall {
    type Args = RecallArgs;

    fn spec(&self) -> ToolSpec {
        spec()
    }

    async fn call(&self, scope: &Scope, args: RecallArgs) -> anyhow::Result<ToolOutput> {
        let zone = &scope.settings.time_zone;
        let most = self.settings.recall_results;
        let text = clip(args.query.trim(), QUERY_CHARS);
        // Models fill optional fields with zeros and empty strings.
        let speaker = args.speaker.filter(|speaker| speaker != "").map(ShortId::deserialize).transpose();
        let speaker = match speaker.context("`speaker` must be a person's id")? {
            None | Some(ShortId(0)) => None,
            Some(id) => match self.log.person_called(&scope.chat, id).await? {
                None => return Ok(ToolOutput::new(NOTHING)),
                person => person,
            },
        };
        let since = bound(args.since, zone, Ok).context("`since` must be a date such as 2025-03-01")?;
        let query = MessageQuery {
            speaker,
            // What has expired may have yet to be erased.
            since: since.max(expiry(scope.settings.limits.retention_days, self.clock.now())),
            until: bound(args.until, zone, Date::tomorrow).context("`until` must be a date such as 2025-03-01")?,
            ..MessageQuery::latest(&scope.chat, most.max(LEAST_CANDIDATES))
        };
        let asked: Vec<_> =
            scope.triggers.iter().map(|trigger| &**trigger).filter(|said| said.is_asked_by_person()).collect();
        let question = Question::new(scope, &text, &asked);
        let (found, notes) =
            tokio::join!(self.find(scope, &question, &text, &query), self.note_store.list(&scope.chat));
        let found = found?.into_iter().take(most).map(|message| {
            let chars = if matches!(message.origin, Origin::Summary { .. }) { SUMMARY_CHARS } else { LINE_CHARS };
            (message.seq, message.at, question.line(&message, chars, zone))
        });
        let cap = (most as u64 * TOKENS_PER_RESULT).max(LEAST_TOKENS);
        let mut found = search::within_tokens(found, cap, |(.., line)| estimate_tokens(line));
        found.sort_by_key(|(seq, at, _)| (*at, *seq));

        let mut notes = notes?;
        notes.retain(|note| {
            is_current(note, &scope.settings, self.clock.now())
                && (query.speaker.is_none() || note.about == query.speaker)
                && query.since.is_none_or(|since| note.at >= since)
                && query.until.is_none_or(|until| note.at < until)
        });
        let notes = best_notes(notes, &text);
        let sources = Sources::messages(found.iter().map(|(seq, ..)| *seq)).and(&sources_of(&notes));
        let lines = found.into_iter().map(|(.., line)| line);
        let lines: Vec<_> = lines.chain(notes.iter().map(note_line)).collect();
        Ok(if lines.is_empty() { ToolOutput::new(NOTHING) } else { ToolOutput::new(lines).citing(sources) })
    }
}

/// The notes that fit `text` best, and of equal ones the newest. Without a text, all count.
fn best_notes(mut notes: Vec<KeptNote>, text: &str) -> Vec<KeptNote> {
    notes.reverse();
    if !text.is_empty() {
        notes = search::rank(&Query::new(text), notes.iter().map(KeptNote::worded)).pick(&notes).cloned().collect();
    }
    notes.truncate(MOST_NOTES);
    notes
}

impl Recall {
    /// The messages that fit `text` best, or without a text the latest.
    async fn find(
        &self,
        scope: &Scope,
        question: &Question,
        text: &str,
        among: &MessageQuery,
    ) -> anyhow::Result<Vec<Message>> {
        // What caused the run matches best, and the model has it.
        let mut except: Vec<_> = scope.triggers.iter().map(|trigger| trigger.seq).collect();
        except.sort_unstable();
        let search =
            Search { among: among.clone(), except, allows: &|_| true, floor: Floor::default(), near_best: NEAR_BEST };
        if text.is_empty() {
            let latest =
                self.log.messages(MessageQuery { limit: among.limit + search.except.len(), ..among.clone() }).await?;
            return Ok(latest.into_iter().filter(|message| search.admits(message)).collect());
        }
        let (candidates, nearest) =
            tokio::join!(question.candidates(&*self.log, &search), self.nearest(scope, text, among));
        let nearest = nearest.inspect_err(|error| tracing::warn!("recall went by words alone: {error:#}"));
        let meaning = Meaning { nearest: nearest.unwrap_or_default(), least_similarity: self.settings.min_similarity };
        Ok(question.rank(&search, candidates?, meaning))
    }

    async fn nearest(&self, scope: &Scope, text: &str, among: &MessageQuery) -> anyhow::Result<Vec<(Message, f32)>> {
        let Embedder { models, vectors } = &self.embedder;
        if models.model(&Task::Embedding).is_none() {
            return Ok(Vec::new());
        }
        let texts = [embedding::input(text)];
        let catching_up =
            tokio::time::timeout(embedding::PATIENCE, self.embedder.catch_up(&scope.chat, EMBEDDED_FIRST));
        // If catching up fails, the vectors that there are still serve.
        let (meaning, _) = tokio::join!(embedding::embed_now(&**models, scope.payer(), &texts), catching_up);
        let meaning = meaning?;
        let vector = meaning.vectors.first().context("the embedding model gave no vector")?;
        Ok(vectors.nearest(among.clone(), &meaning.model, vector).await?)
    }
}

/// The moment that an optional argument names. For a bare date, it is the start of the day that `day` makes of it.
fn bound(
    text: Option<String>,
    zone: &TimeZone,
    day: fn(Date) -> Result<Date, jiff::Error>,
) -> Option<Option<Timestamp>> {
    match text.as_deref().map(str::trim) {
        None | Some("") => Some(None),
        Some(text) => match Date::strptime("%Y-%m-%d", text) {
            Ok(date) => local_time::parse(&day(date).ok()?.to_string(), zone).map(Some),
            Err(_) => local_time::parse(text, zone).map(Some),
        },
    }
}
