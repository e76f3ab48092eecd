//! Takes what a trace has listed out of a chat's log.

use std::{collections::BTreeSet, sync::Arc};

use liao_core::{
    erasure::{Erased, ErasureCause},
    message::Message,
};

use super::edit::{Edit, edit_messages};
use crate::{
    runner::Runner,
    sql::{Result, Sql, params},
    tables::{chats, marks},
};

/// Returns the media that the messages held.
pub(super) async fn erase(runner: &Runner, erased: Arc<Erased>) -> Result<BTreeSet<String>> {
    let until = erased.until;
    if let Some(person) = erased.person().cloned() {
        let chat = erased.chat.clone();
        // First, so that a message is never missing from the log without this to say why.
        runner.write(move |tx| marks::mark_person(tx.sql, &chat, &person, until.issued_at())).await?;
    }
    let listed = erased.clone();
    let rows = runner.read(move |sql| rows_of(sql, &listed)).await?;
    let listed = erased.clone();
    let media = edit_messages(runner, &rows, move |message| Some(edit_of(&listed, message))).await?;
    if let Some(person) = erased.person().cloned() {
        let chat = erased.chat.clone();
        runner.write(move |tx| chats::forget_speaker(tx.sql, &chat, &person, until)).await?;
    }
    if erased.takes_whole_chat() {
        runner
            .write(move |tx| tx.sql.execute("UPDATE chats SET title = NULL WHERE chat = ?1", params![&erased.chat]))
            .await?;
    }
    Ok(media)
}

/// Newest first: a message is found by way of earlier ones, so an erasure that was cut short can be traced again.
fn rows_of(sql: &mut dyn Sql, erased: &Erased) -> Result<Vec<i64>> {
    let Some(&first) = erased.removed.union(&erased.redacted).next() else { return Ok(Vec::new()) };
    let rows = "SELECT seq, id FROM messages WHERE chat = ?1 AND seq >= ?2 ORDER BY seq DESC";
    sql.rows(rows, params![&erased.chat, first], |row| {
        let seq = liao_core::ids::Seq(row.int(0));
        (erased.removed.contains(&seq) || erased.redacted.contains(&seq)).then(|| row.int(1))
    })
}

fn edit_of(erased: &Erased, message: &Message) -> Edit {
    if !erased.removed.contains(&message.seq) {
        let mut redacted = message.clone();
        erased.redact(&mut redacted);
        return Edit::Replace(redacted.segments);
    }
    match &erased.cause {
        ErasureCause::TakenBack(id) if message.id.as_ref() == Some(id) => Edit::Blank,
        // The mark on the person covers their own messages.
        _ if message.is_from_person() => Edit::Delete,
        _ => Edit::DeleteAndMark,
    }
}
