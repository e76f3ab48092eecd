//! How the bot's messages fare. Outcomes have no index, so a search for failures reads a bounded stretch of the log.

use liao_core::{
    ids::{ChatId, Seq},
    message::Message,
    store::OutboxItem,
};

use super::{
    log::{SELECT, read},
    values,
};
use crate::{
    sql::{Result, Sql, Value, params},
    transaction::Tx,
};

const LATEST: &str = "id > (SELECT max(id) FROM messages) - 10000";
/// The first answer is noted among the plugins' values, under a name that no plugin can have.
const OWNER: &str = ":store";
const ANSWERED: &str = "answered";

pub(crate) fn failed(sql: &mut dyn Sql, limit: usize) -> Result<Vec<Message>> {
    let unsent = r#"speaker = account AND (outcome LIKE '{"kind":"send_failed"%' OR outcome = '{"kind":"blocked"}')"#;
    let unjudged = r#"outcome LIKE '{"kind":"declined"%"setting":"tasks.gate"}'"#;
    let query = format!("{SELECT} WHERE {LATEST} AND ({unsent} OR {unjudged}) ORDER BY id DESC LIMIT ?1");
    sql.rows(&query, params![limit], read)
}

pub(crate) fn has_answered(sql: &mut dyn Sql) -> Result<bool> {
    Ok(values::get(sql, OWNER, ANSWERED)?.is_some())
}

/// Notes the first answer to a person, if it is among these messages, which have just got the outcome `Sent`.
pub(crate) fn note_answer(tx: &mut Tx, chat: &ChatId, seqs: &[Seq]) -> Result<()> {
    for seq in seqs {
        if tx.known.has_answered {
            break;
        }
        tx.known.has_answered = note_answer_among(tx.sql, "chat = ?1 AND seq = ?2", params![chat, *seq])?;
    }
    Ok(())
}

/// Looks through a log from before the first answer was noted.
pub(crate) fn note_past_answer(sql: &mut dyn Sql, _: &dyn Fn(u64, u64)) -> Result<()> {
    note_answer_among(sql, "TRUE", &[]).map(drop)
}

fn note_answer_among(sql: &mut dyn Sql, condition: &str, params: &[Value]) -> Result<bool> {
    // Accounts 0 and 1 are the playground and the terminal.
    let answered = r#"outcome = '{"kind":"sent"}' AND speaker <> account AND account NOT IN (0, 1)"#;
    let query = format!("SELECT id FROM messages WHERE {condition} AND {answered} LIMIT 1");
    let is_found = sql.number(&query, params)?.is_some();
    if is_found {
        values::set(sql, OWNER, ANSWERED, Some(&true.into()))?;
    }
    Ok(is_found)
}

pub(crate) fn queued(sql: &mut dyn Sql, chat: &ChatId) -> Result<Vec<OutboxItem>> {
    let query = "SELECT marked, item FROM outbox WHERE chat = ?1 ORDER BY id";
    sql.rows(query, params![chat], |row| Some(OutboxItem { marked: row.int(0) != 0, ..row.json(1)? }))
}
