//! `read_history`.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use jiff::{Timestamp, tz::TimeZone};
use liao_core::{
    async_trait,
    bot::{Clock, MeteredModels},
    erasure::expiry,
    permissions::Rule,
    pipeline::Scope,
    store::{Log, MessageQuery, StoreError},
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{
    digest::{self, Digester},
    lines::{Header, Lines},
    passage::{Passage, lines_in, render, sources_of, times_of},
    period::Period,
    pieces,
};
use crate::local_time;

pub(super) const NAME: &str = "read_history";
/// The most that a result holds. It stays in the prompt, and the engine cuts results that are much longer.
const RESULT_TOKENS: u64 = 3000;
/// The most of a period that one call holds in memory.
const MOST_TOKENS: u64 = 1_000_000;
/// For reading the log, beside the time that digests may take.
const READING_TIME: Duration = Duration::from_secs(30);

pub(super) struct ReadHistory {
    pub(super) log: Arc<dyn Log>,
    pub(super) models: Arc<dyn MeteredModels>,
    pub(super) clock: Clock,
    pub(super) digester: Digester,
}

// Models write numbers as text and the reverse, and fill optional fields with zeros and empty strings.
#[derive(Deserialize, JsonSchema)]
pub(super) struct Args {
    /// YYYY-MM-DD [HH:MM] or 2h; default today
    #[schemars(with = "Option<String>")]
    since: Option<Value>,
    #[schemars(with = "Option<String>")]
    until: Option<Value>,
    /// Only for exact wording
    #[schemars(with = "Option<i64>")]
    page: Option<Value>,
}

/// What a call found.
struct Found {
    /// What the passages are.
    heading: String,
    passages: Vec<Passage>,
}

#[async_trait]
impl Tool for ReadHistory {
    type Args = Args;

    fn spec(&self) -> ToolSpec {
        let spec =
            ToolSpec::new::<Args>(NAME, "When asked to sum up or catch up on this chat. You see only part of it.");
        spec.allowed(Rule::ANYONE).deadline(digest::PATIENCE + READING_TIME)
    }

    /// An erasure waits only for the chat's own run, so a sub-agent could store a digest of words that it has just taken.
    fn applies(&self, scope: &Scope) -> bool {
        scope.agent.is_none()
    }

    async fn call(&self, scope: &Scope, args: Args) -> anyhow::Result<ToolOutput> {
        let zone = &scope.settings.time_zone;
        // Counted from the question, "2h" starts at the same line for each page.
        let now = scope.triggers.last().map_or_else(|| self.clock.now(), |trigger| trigger.seq.issued_at());
        let page = given(args.page).map(|page| page.parse()).transpose().ok().context("`page` must be 1 or more")?;
        let since = given(args.since);
        let until = given(args.until);
        let asked = Period::parse(since.as_deref(), until.as_deref(), &now.to_zoned_datetime(zone.clone()))?;
        // What has expired may have yet to be erased.
        let expired = expiry(scope.settings.limits.retention_days, self.clock.now()).filter(|end| asked.since < *end);
        let period = Period { since: expired.unwrap_or(asked.since), ..asked };

        let room = self.room(scope);
        let (header, mut read) = self.read(scope, period, page, room).await?;
        let mut notes = notes_on(&read, expired, zone);
        let lines = std::mem::take(&mut read.lines);
        if lines.len() <= scope.triggers.len() && !read.was_reset && expired.is_none() {
            notes.extend(self.earlier_talk(scope, period).await?);
        }
        let found = match header {
            _ if lines.is_empty() => nothing(now, zone),
            Header::Full => page_of(&lines, page.unwrap_or(1), room, zone)?,
            Header::Brief => digest_of(self.digester.fit(scope, lines, room).await?, read.is_cut, zone),
        };
        let text = [vec![found.heading], notes, vec![render(&found.passages, zone)]].concat().join("\n");
        Ok(ToolOutput::new(text.trim_end()).citing(sources_of(&found.passages)))
    }
}

impl ReadHistory {
    /// How many tokens a result may have, which is fewer for a model with a small window.
    fn room(&self, scope: &Scope) -> u64 {
        let actor = self.models.model(&scope.options.actor_task_name);
        actor.map_or(RESULT_TOKENS, |actor| RESULT_TOKENS.min(actor.input_room() / 4))
    }

    /// The lines with full headers if a page is wanted or one holds them all, and else ready to be digested.
    async fn read(
        &self,
        scope: &Scope,
        period: Period,
        page: Option<usize>,
        room: u64,
    ) -> Result<(Header, Lines), StoreError> {
        let most = if page.is_some() { MOST_TOKENS } else { room };
        let exact = Lines::read(&*self.log, scope, period, Header::Full, most).await?;
        if page.is_some() || !exact.is_cut {
            return Ok((Header::Full, exact));
        }
        Ok((Header::Brief, Lines::read(&*self.log, scope, period, Header::Brief, MOST_TOKENS).await?))
    }

    /// Where to look instead of a period that holds nothing but the question.
    async fn earlier_talk(&self, scope: &Scope, period: Period) -> Result<Option<String>, StoreError> {
        let query = MessageQuery { until: Some(period.since), ..MessageQuery::latest(&scope.chat, 1) };
        let last = self.log.messages(query).await?.pop();
        let time = last.map(|last| local_time::show(last.at, &scope.settings.time_zone));
        Ok(time.map(|time| format!("The last talk before this span was at {time}.")))
    }
}

fn given(value: Option<Value>) -> Option<String> {
    let text = match value? {
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    };
    (!["", "0", "null", "none"].contains(&text.to_lowercase().as_str())).then_some(text)
}

/// What of the period is not among the lines.
fn notes_on(read: &Lines, expired: Option<Timestamp>, zone: &TimeZone) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(oldest) = read.lines.first().filter(|_| read.is_cut) {
        let time = local_time::show(oldest.first, zone);
        notes.push(format!("NOT COVERED: all before {time}, as one call reads no more lines. Say so."));
    } else if let Some(expired) = expired {
        notes.push(format!("Talk from before {} is no longer kept.", local_time::show(expired, zone)));
    }
    if read.was_reset {
        notes.push("What was said to you and by you before the conversation was reset is left out.".into());
    }
    notes
}

fn nothing(now: Timestamp, zone: &TimeZone) -> Found {
    Found {
        heading: format!("No lines in that span. It is now {}.", local_time::show(now, zone)),
        passages: Vec::new(),
    }
}

fn page_of(lines: &[Passage], page: usize, room: u64, zone: &TimeZone) -> anyhow::Result<Found> {
    let pages = pieces::pages(lines, room);
    let last = pages.len();
    let shown = pages.get(page.wrapping_sub(1)).with_context(|| format!("that span has pages 1 to {last}"))?;
    let all = format!("{} lines, {}.", lines.len(), times_of(lines, zone));
    let heading = match last {
        1 => format!("All {all}"),
        _ => format!("Only page {page} of {last}, oldest first, of {all} For a digest of them all, leave out `page`."),
    };
    Ok(Found { heading, passages: shown.to_vec() })
}

fn digest_of(passages: Vec<Passage>, is_cut: bool, zone: &TimeZone) -> Found {
    let all = format!("{} lines, {}", lines_in(&passages), times_of(&passages, zone));
    let missing: usize = passages.iter().filter(|passage| passage.is_missing()).map(|passage| passage.lines).sum();
    let heading = match missing {
        0 if is_cut => format!("This covers only the newest {all}."),
        0 => format!("This covers all {all}."),
        _ => format!("Of {all}, {missing} are NOT COVERED. Say so."),
    };
    Found { heading, passages }
}
