//! What is remembered of an erasure, so that a gateway cannot bring the words back.

use jiff::Timestamp;
use liao_core::{
    ids::{ChatId, MessageId, UserId},
    plugin::OWN_PLUGIN,
};

use super::values;
use crate::sql::{Result, Sql, params};

fn person_key(chat: &ChatId, person: &UserId) -> String {
    format!("erased/{chat}/{person}")
}

pub(crate) fn mark_person(sql: &mut dyn Sql, chat: &ChatId, person: &UserId, until: Timestamp) -> Result<()> {
    let until = until.max(erased_at(sql, chat, person)?.unwrap_or(until));
    values::set(sql, OWN_PLUGIN, &person_key(chat, person), Some(&serde_json::to_value(until)?))
}

pub(crate) fn erased_at(sql: &mut dyn Sql, chat: &ChatId, person: &UserId) -> Result<Option<Timestamp>> {
    Ok(values::get(sql, OWN_PLUGIN, &person_key(chat, person))?.and_then(|at| serde_json::from_value(at).ok()))
}

pub(crate) fn mark_message(sql: &mut dyn Sql, chat: &ChatId, id: &MessageId) -> Result<()> {
    let insert = "INSERT INTO erased_messages (chat, platform_id) VALUES (?1, ?2) ON CONFLICT DO NOTHING";
    sql.execute(insert, params![chat, id.to_string()])
}

pub(crate) fn was_erased(sql: &mut dyn Sql, chat: &ChatId, id: &MessageId, sender: &UserId) -> Result<bool> {
    let marked = "SELECT CAST(1 AS BIGINT) FROM erased_messages WHERE chat = ?1 AND platform_id = ?2";
    Ok(sql.number(marked, params![chat, id.to_string()])?.is_some() || erased_at(sql, chat, sender)?.is_some())
}
