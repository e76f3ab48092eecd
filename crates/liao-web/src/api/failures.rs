//! What has gone wrong lately, in runs and outside them.

use std::{cmp::Reverse, collections::HashSet};

use axum::Json;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatId, Seq},
    outcome::Outcome,
    routes::{Count, Nothing},
    store::RunQuery,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::messages::Why;
use crate::{error::Result, routes::Context};

/// How many of each source are read, so that one chat's repeats leave room for the others.
const READ: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Latest {
    #[serde(default)]
    limit: Count<20, READ>,
}

/// The latest failure of one kind in a chat.
#[derive(Serialize, JsonSchema)]
pub(super) struct Failure {
    /// The chat.
    chat: ChatId,
    /// The `seq` of the message, or the `id` of the run, which is also a position in the chat's log.
    seq: Seq,
    /// When it was.
    #[schemars(with = "String")]
    at: Timestamp,
    why: Why,
}

pub(super) async fn list(context: Context, _: Nothing, latest: Latest) -> Result<Json<Vec<Failure>>> {
    let reports = &context.bot().reports;
    let runs = reports.runs(RunQuery { failed: true, limit: READ, ..RunQuery::default() }).await?;
    let runs = runs.into_iter().map(|run| (run.chat, run.id, run.at, run.outcome));
    let messages = reports.failed_messages(READ).await?.into_iter().map(|it| (it.chat, it.seq, it.at, it.outcome));
    let failure = |(chat, seq, at, outcome): (ChatId, Seq, Timestamp, Outcome)| {
        let mut why = Why::new(&outcome, &chat, &context);
        if matches!(outcome, Outcome::Declined { .. }) {
            why.summary = context.language.pick("没能判断是否插话", "Could not judge whether to join in");
        }
        Failure { chat, seq, at, why }
    };
    let mut failures: Vec<_> = runs.chain(messages).map(failure).collect();
    failures.sort_by_key(|failure| Reverse(failure.seq));
    let mut seen = HashSet::new();
    failures.retain(|failure| seen.insert((failure.chat.clone(), failure.why.summary)));
    failures.truncate(latest.limit.0);
    Ok(Json(failures))
}
