//! How the bot's messages fare. Outcomes have no index, so each query reads a bounded stretch of the log.

use liao_core::{ids::ChatId, message::Message, store::OutboxItem};

use super::log::{SELECT, read};
use crate::sql::{Result, Sql, params};

const LATEST: &str = "id > (SELECT max(id) FROM messages) - 10000";
const FIRST: &str = "id < (SELECT min(id) FROM messages) + 10000";

pub(crate) fn failed(sql: &mut dyn Sql, limit: usize) -> Result<Vec<Message>> {
    let unsent = r#"speaker = account AND (outcome LIKE '{"kind":"send_failed"%' OR outcome = '{"kind":"blocked"}')"#;
    let unjudged = r#"outcome LIKE '{"kind":"declined"%"setting":"tasks.gate"}'"#;
    let query = format!("{SELECT} WHERE {LATEST} AND ({unsent} OR {unjudged}) ORDER BY id DESC LIMIT ?1");
    sql.rows(&query, params![limit], read)
}

pub(crate) fn has_answered(sql: &mut dyn Sql) -> Result<bool> {
    // Accounts 0 and 1 are the playground and the terminal.
    let answered = r#"outcome = '{"kind":"sent"}' AND speaker <> account AND account NOT IN (0, 1)"#;
    for stretch in [FIRST, LATEST] {
        if sql.number(&format!("SELECT id FROM messages WHERE {stretch} AND {answered} LIMIT 1"), &[])?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(crate) fn queued(sql: &mut dyn Sql, chat: &ChatId) -> Result<Vec<OutboxItem>> {
    let query = "SELECT marked, item FROM outbox WHERE chat = ?1 ORDER BY id";
    sql.rows(query, params![chat], |row| Some(OutboxItem { marked: row.int(0) != 0, ..row.json(1)? }))
}
