//! Erasing for good. Readers find the rows, and the writer removes them a few at a time, between other commits.

mod edit;
pub(crate) mod retention;
pub(crate) mod trace;
mod traced;

use std::sync::Arc;

use liao_core::{erasure::ErasureCause, store::Erasure};

use crate::{
    runner::Runner,
    sql::{Result, params},
    write_ahead_log,
    writer::Kind,
};

/// Erases, and returns the hashes of the media that no remaining message holds.
pub(crate) async fn erase(runner: &Runner, what: Erasure) -> Result<Vec<String>> {
    // Emptying the write-ahead log holds up all commits, so take-backs and chats that expire share one a little later.
    let (media, empties_log) = match what {
        Erasure::Traced(erased) => {
            let of_person = matches!(erased.cause, ErasureCause::Person(_));
            (traced::erase(runner, Arc::from(erased)).await?, of_person)
        }
        Erasure::MessagesBefore(moment) => match retention::erase_messages(runner, moment).await? {
            Some(media) => (media, true),
            None => return Ok(Vec::new()),
        },
        Erasure::TracesBefore(moment) => return retention::erase_traces(runner, moment).await.map(|()| Vec::new()),
    };
    runner.tidy_indexes().await?;
    if !empties_log {
        runner.empty_log_soon();
    } else if let Err(error) = runner.submit(Kind::Alone, |tx| write_ahead_log::empty(tx.sql)).await {
        tracing::warn!(%error, "erased text stays in the write-ahead log until that can be emptied");
        runner.empty_log_soon();
    }
    if media.is_empty() {
        return Ok(Vec::new());
    }
    runner
        .report(move |sql| {
            let held = "SELECT message FROM media WHERE hash = ?1 LIMIT 1";
            let unheld = |hash: &String| sql.number(held, params![hash]).map(|row| row.is_none().then(|| hash.clone()));
            media.iter().map(unheld).filter_map(Result::transpose).collect()
        })
        .await
}
