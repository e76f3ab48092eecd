//! Erasing what is past its retention.

use std::collections::BTreeSet;

use jiff::{Timestamp, tz::Offset};
use liao_core::ids::{ChatId, Seq};

use super::edit::{Edit, edit_messages};
use crate::{
    runner::Runner,
    sql::{Result, Sql, params},
    tables::{budget_scopes, chats},
};

/// How many rows are read, or plainly deleted, at a time.
const PAGE: usize = 1000;

pub(super) async fn erase_traces(runner: &Runner, moment: Timestamp) -> Result<()> {
    // A budget scope's day is local, and so at most one behind UTC's.
    if let Ok(day) = Offset::UTC.to_datetime(moment).date().yesterday() {
        runner.write(move |tx| budget_scopes::forget_before(tx.sql, day)).await?;
    }
    loop {
        let old = "SELECT chat, id FROM runs WHERE id < ?3 AND at < ?1 LIMIT ?2";
        let old = move |sql: &mut dyn Sql| {
            sql.rows(old, params![moment, PAGE, Seq::at(moment)], |row| Some((row.text(0).into_owned(), row.int(1))))
        };
        let runs = runner.read(old).await?;
        if runs.is_empty() {
            return Ok(());
        }
        let delete = "DELETE FROM runs WHERE chat = ?1 AND id = ?2";
        runner
            .write(move |tx| runs.iter().try_for_each(|(chat, id)| tx.sql.execute(delete, params![chat, *id])))
            .await?;
    }
}

pub(crate) fn chats_older_than(sql: &mut dyn Sql, moment: Timestamp) -> Result<Vec<ChatId>> {
    let (_, newest) = chats::rows_between(sql, None, None, Some(moment))?;
    // The `|| ''` keeps the planner from walking an index of all messages.
    let chats = "SELECT DISTINCT chat || '' FROM messages WHERE id <= ?1 AND at < ?2";
    sql.rows(chats, params![newest, moment], |row| row.chat(0))
}

/// Returns the media that the messages held, or `None` if nothing was that old.
pub(super) async fn erase_messages(runner: &Runner, moment: Timestamp) -> Result<Option<BTreeSet<String>>> {
    let mut media = BTreeSet::new();
    let mut after = 0;
    let (_, newest) = runner.report(move |sql| chats::rows_between(sql, None, None, Some(moment))).await?;
    loop {
        let old = "SELECT id FROM messages WHERE id > ?1 AND id <= ?4 AND at < ?2 ORDER BY id LIMIT ?3";
        let rows =
            runner.read(move |sql| sql.rows(old, params![after, moment, PAGE, newest], |row| row.maybe_int(0))).await?;
        let Some(&last) = rows.last() else { break };
        after = last;
        media.extend(edit_messages(runner, &rows, move |message| (message.at < moment).then_some(Edit::Delete)).await?);
    }
    Ok((after > 0).then_some(media))
}
