//! `recall`: searches one chat's log, summaries and notes.

use std::sync::Arc;

use anyhow::Context;
use jiff::{Timestamp, civil::Date, tz::TimeZone};
use liao_core::{
    async_trait,
    bot::Clock,
    erasure::{Sources, expiry},
    ids::ShortId,
    message::{Message, Origin, Segment, clip, describe, speaker_line},
    model::Task,
    permissions::Rule,
    pipeline::Scope,
    search::{self, Query},
    store::{Log, MessageQuery},
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    note_store::{KeptNote, NoteStore, is_current, sources_of},
    notes::note_line,
    settings::MemorySettings,
    vectors::Embedder,
};
use crate::{embedding, local_time};

const NOTHING: &str = "Nothing found.";
const QUERY_CHARS: usize = 200;
const LINE_CHARS: usize = 240;
const SUMMARY_CHARS: usize = 600;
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

#[async_trait]
impl Tool for Recall {
    type Args = RecallArgs;

    fn spec(&self) -> ToolSpec {
        ToolSpec::new::<RecallArgs>("recall", "Search by keyword when you need this chat's past. Dates: YYYY-MM-DD.")
            .allowed(Rule::ANYONE)
    }

    async fn call(&self, scope: &Scope, args: RecallArgs) -> anyhow::Result<ToolOutput> {
        let zone = &scope.settings.time_zone;
        let most = self.settings.recall_results;
        let text = clip(args.query.trim(), QUERY_CHARS).to_lowercase();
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
            text: Some(text.clone()).filter(|text| !text.is_empty()),
            speaker,
            // What has expired may have yet to be erased.
            since: since.max(expiry(scope.settings.limits.retention_days, self.clock.now())),
            until: bound(args.until, zone, Date::tomorrow).context("`until` must be a date such as 2025-03-01")?,
            // The question itself matches best, and is left out below.
            ..MessageQuery::latest(&scope.chat, most + scope.triggers.len())
        };
        let (by_words, by_meaning, notes) = tokio::join!(
            self.log.messages(query.clone()),
            self.by_meaning(scope, &query),
            self.note_store.list(&scope.chat)
        );
        let by_meaning = by_meaning.inspect_err(|error| tracing::warn!("recall went by words alone: {error:#}"));
        let mut found = best_of(by_words?, by_meaning.unwrap_or_default());
        found.retain(|message| scope.triggers.iter().all(|trigger| trigger.seq != message.seq));
        // An old list of notes would bring erased ones back.
        found.retain(|message| !message.is_housekeeping());
        found.truncate(most);
        found.sort_by_key(|message| (message.at, message.seq));

        let words: Vec<_> = text.split_whitespace().collect();
        let mut notes = notes?;
        notes.retain(|note| {
            is_current(note, &scope.settings, self.clock.now())
                && (query.speaker.is_none() || note.about == query.speaker)
                && query.since.is_none_or(|since| note.at >= since)
                && query.until.is_none_or(|until| note.at < until)
        });
        let notes = best_notes(notes, &text);
        let sources = Sources::messages(found.iter().map(|message| message.seq)).and(&sources_of(&notes));
        let lines = found.into_iter().map(|message| line(message, &words, zone));
        let lines: Vec<_> = lines.chain(notes.iter().map(note_line)).collect();
        Ok(if lines.is_empty() { ToolOutput::new(NOTHING) } else { ToolOutput::new(lines).citing(sources) })
    }
}

/// The notes that fit `text` best, and of equal ones the newest. Without a text, all count.
fn best_notes(mut notes: Vec<KeptNote>, text: &str) -> Vec<KeptNote> {
    notes.reverse();
    if !text.is_empty() {
        notes = search::rank(&Query::new(text), notes.iter().map(|note| &note.text)).pick(&notes).cloned().collect();
    }
    notes.truncate(MOST_NOTES);
    notes
}

impl Recall {
    async fn by_meaning(&self, scope: &Scope, query: &MessageQuery) -> anyhow::Result<Vec<Message>> {
        let Embedder { models, vectors } = &self.embedder;
        let Some(text) = query.text.as_deref().filter(|_| models.model(&Task::Embedding).is_some()) else {
            return Ok(Vec::new());
        };
        let texts = [embedding::input(text)];
        let catching_up =
            tokio::time::timeout(embedding::PATIENCE, self.embedder.catch_up(&scope.chat, EMBEDDED_FIRST));
        // If catching up fails, the vectors that there are still serve.
        let (meaning, _) = tokio::join!(embedding::embed_now(&**models, scope.payer(), &texts), catching_up);
        let meaning = meaning?;
        let vector = meaning.vectors.first().context("the embedding model gave no vector")?;
        let nearest = vectors.nearest(query.clone(), &meaning.model, vector).await?;
        let close = nearest.into_iter().filter(|(_, similarity)| *similarity >= self.settings.min_similarity);
        Ok(close.map(|(message, _)| message).collect())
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

/// Two rankings as one, taking from each in turn.
fn best_of(first: Vec<Message>, second: Vec<Message>) -> Vec<Message> {
    let mut ranked: Vec<_> = first.into_iter().enumerate().chain(second.into_iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    let mut seen = std::collections::HashSet::new();
    ranked.into_iter().map(|(_, message)| message).filter(|message| seen.insert(message.seq)).collect()
}

/// A dated line. Of a long message, it shows the part around the first of `words` that it has.
fn line(mut message: Message, words: &[&str], zone: &TimeZone) -> String {
    let chars = if matches!(message.origin, Origin::Summary { .. }) { SUMMARY_CHARS } else { LINE_CHARS };
    let text = describe(&message.segments);
    let lowercase = text.to_ascii_lowercase();
    let hit = words.iter().find_map(|word| lowercase.find(word)).map_or(0, |offset| text[..offset].chars().count());
    let start = hit.saturating_sub(chars / 3).min(text.chars().count().saturating_sub(chars - 1));
    if start > 0 {
        message.segments = vec![Segment::text(format!("…{}", text.chars().skip(start).collect::<String>()))];
    }
    speaker_line(&message, local_time::FORMAT, zone, chars)
}
