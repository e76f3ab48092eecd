//! The list of chats, who speaks in them and how much.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use liao_core::{
    ids::{AccountId, ChatId, ChatKey, Seq, ShortId, UserId},
    message::{Message, Origin},
    outcome::Outcome,
    store::{Activity, ChatSummary, MessageCounts},
};

use super::{
    hours::{hour_of, start_of},
    log,
};
use crate::{
    ids,
    sql::{Result, Row, Sql, Value, params},
};

/// The condition for being a chat of one account. It takes the parameters of [`range_of`].
pub(crate) const OF_ACCOUNT: &str = "chat > ?1 AND chat < ?2";

pub(crate) fn range_of(account: &AccountId) -> [Value<'static>; 2] {
    // `0` is the character after `/`.
    [format!("{account}/").into(), format!("{account}0").into()]
}

/// Lists a chat, and gives it a title if there is one.
pub(crate) fn name(sql: &mut dyn Sql, chat: &ChatId, title: Option<&str>) -> Result<()> {
    // On PostgreSQL an insert that conflicts still uses up an id and locks the row, so a known chat is not offered.
    let upsert = sql.dialect().pick(
        "INSERT INTO chats (chat, title, last_seq) VALUES (?1, ?2, 0)
         ON CONFLICT (chat) DO UPDATE SET title = ?2 WHERE ?2 IS NOT NULL AND title IS NOT ?2",
        "INSERT INTO chats (chat, title, last_seq) SELECT ?1::text, ?2::text, 0
         WHERE NOT EXISTS (SELECT FROM chats WHERE chat = ?1 AND (?2 IS NULL OR title = ?2))
         ON CONFLICT (chat) DO UPDATE SET title = coalesce(excluded.title, chats.title)",
    );
    sql.execute(upsert, params![chat, title])
}

pub(crate) fn list(sql: &mut dyn Sql, text: &str, offset: usize, limit: usize) -> Result<Vec<ChatSummary>> {
    let like = sql.dialect().pick("LIKE", "ILIKE");
    let query = format!(
        "SELECT chat, title FROM chats WHERE chat {like} ?3 ESCAPE '!' OR title {like} ?3 ESCAPE '!'
         ORDER BY last_seq DESC, id DESC LIMIT ?1 OFFSET ?2"
    );
    let pattern = format!("%{}%", text.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
    let read = |row: &dyn Row| Some((row.chat(0)?, row.maybe_text(1).map(Into::into)));
    let chats = sql.rows(&query, params![limit, offset, &pattern], read)?;
    chats.into_iter().map(|(chat, title)| summary(sql, &chat, title)).collect()
}

pub(crate) fn recent(sql: &mut dyn Sql, account: &AccountId, limit: usize) -> Result<Vec<ChatId>> {
    let query = format!("SELECT chat FROM chats WHERE {OF_ACCOUNT} ORDER BY last_seq DESC, id DESC LIMIT ?3");
    let [low, high] = range_of(account);
    sql.rows(&query, &[low, high, limit.into()], |row| row.chat(0))
}

pub(crate) fn one(sql: &mut dyn Sql, chat: &ChatId) -> Result<Option<ChatSummary>> {
    let query = "SELECT title FROM chats WHERE chat = ?1";
    let title = sql.row(query, params![chat], |row| Some(row.maybe_text(0).map(Into::into)))?;
    title.map(|title| summary(sql, chat, title)).transpose()
}

fn summary(sql: &mut dyn Sql, chat: &ChatId, title: Option<String>) -> Result<ChatSummary> {
    let last = format!("{} WHERE chat = ?1 ORDER BY seq DESC LIMIT 1", log::SELECT);
    Ok(ChatSummary { chat: chat.clone(), title, last: sql.row(&last, params![chat], log::read)? })
}

pub(crate) fn of(sql: &mut dyn Sql, person: &UserId) -> Result<Vec<ChatId>> {
    let query = "SELECT chat FROM speakers WHERE person = ?1 AND person_text = ?2 ORDER BY chat";
    sql.rows(query, params![person.short(), ids::person_key(person)], |row| row.chat(0))
}

/// The bot, or the person who has written in a chat, with this short id. If several have it, any could be the wrong one.
pub(crate) fn speaker_called(sql: &mut dyn Sql, chat: &ChatId, id: ShortId) -> Result<Option<UserId>> {
    if chat.account.short() == id {
        return Ok(Some(chat.account.as_user()));
    }
    let query = "SELECT person, person_text FROM speakers WHERE person = ?1 AND chat = ?2";
    let mut speakers = sql.rows(query, params![id, chat], |row| Some(ids::read_person(row, 0, 1)))?;
    Ok(speakers.pop().filter(|_| speakers.is_empty()))
}

/// Takes a person off a chat's list, unless they have written after `until`.
pub(crate) fn forget_speaker(sql: &mut dyn Sql, chat: &ChatId, person: &UserId, until: Seq) -> Result<()> {
    let delete = "DELETE FROM speakers WHERE person = ?1 AND person_text = ?2 AND chat = ?3 AND NOT EXISTS
        (SELECT 1 FROM messages WHERE chat = ?3 AND seq > ?4 AND speaker = ?1 AND coalesce(speaker_text, '') = ?2)";
    sql.execute(delete, params![person.short(), ids::person_key(person), chat, until])
}

pub(crate) fn accounts_in(sql: &mut dyn Sql, key: &ChatKey) -> Result<Vec<AccountId>> {
    sql.rows("SELECT chat FROM chats ORDER BY chat", &[], |row| {
        Some(row.chat(0).filter(|chat| chat.key == *key)?.account)
    })
}

fn scope(chat: Option<&ChatId>) -> String {
    chat.map(|chat| chat.to_string()).unwrap_or_default()
}

pub(crate) fn activity(sql: &mut dyn Sql, chat: Option<&ChatId>, since: Timestamp) -> Result<Vec<Activity>> {
    sql.rows(
        "SELECT hour, heard, sent FROM activity WHERE chat = ?1 AND hour >= ?2 AND heard + sent > 0 ORDER BY hour",
        params![scope(chat), hour_of(since)],
        |row| Some(Activity { hour: start_of(row.int(0))?, heard: row.int(1) as u64, sent: row.int(2) as u64 }),
    )
}

pub(crate) fn totals(sql: &mut dyn Sql) -> Result<MessageCounts> {
    let query = "SELECT CAST(sum(heard) AS BIGINT), CAST(sum(sent) AS BIGINT) FROM activity WHERE chat = ?1";
    let counts = sql.row(query, params![scope(None)], |row| {
        Some(MessageCounts { heard: row.int(0) as u64, sent: row.int(1) as u64 })
    })?;
    Ok(counts.unwrap_or_default())
}

/// The lowest and highest row of the messages, of one chat or of all, in the hours that a period touches.
pub(crate) fn rows_between(
    sql: &mut dyn Sql,
    chat: Option<&ChatId>,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
) -> Result<(i64, i64)> {
    let query = "SELECT min(first_message), max(last_message) FROM activity WHERE chat = ?1 AND hour BETWEEN ?2 AND ?3";
    let params = params![scope(chat), since.map_or(i64::MIN, hour_of), until.map_or(i64::MAX, hour_of)];
    Ok(sql.row(query, params, |row| Some((row.int(0), row.int(1))))?.unwrap_or_default())
}

/// Counts new messages, given with the ids of their rows.
pub(crate) fn count<'a>(sql: &mut dyn Sql, messages: impl Iterator<Item = (i64, &'a Message)>) -> Result<()> {
    let mut hours = BTreeMap::new();
    let mut newest = BTreeMap::new();
    let mut speakers = BTreeSet::new();
    for (row, message) in messages {
        for chat in [None, Some(&message.chat)] {
            let (heard, sent, first, last) = hours.entry((chat, hour_of(message.at))).or_insert((0, 0, row, row));
            *heard += i64::from(message.is_from_person());
            *sent += i64::from(message.origin == Origin::Bot && message.outcome != Outcome::ShadowRemark);
            *first = row.min(*first);
            *last = row.max(*last);
        }
        let seq = newest.entry(&message.chat).or_insert(message.seq);
        *seq = message.seq.max(*seq);
        // Erasure finds a person's chats here, so one that only has a line about them counts too.
        if message.is_from_person() || matches!(message.origin, Origin::Event { .. }) {
            speakers.insert((&message.sender.id, &message.chat));
        } else if message.is_housekeeping() {
            speakers.extend(message.sources.people.iter().map(|person| (person, &message.chat)));
        }
    }
    for ((chat, hour), (heard, sent, first, last)) in hours {
        sql.execute(
            "INSERT INTO activity (chat, hour, heard, sent, first_message, last_message) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
             ON CONFLICT (chat, hour) DO UPDATE SET heard = activity.heard + ?3, sent = activity.sent + ?4,
                 first_message = CASE WHEN activity.first_message < ?5 THEN activity.first_message ELSE ?5 END,
                 last_message = CASE WHEN activity.last_message > ?6 THEN activity.last_message ELSE ?6 END",
            params![scope(chat), hour, heard, sent, first, last],
        )?;
    }
    for (chat, seq) in newest {
        sql.execute("UPDATE chats SET last_seq = ?2 WHERE chat = ?1 AND last_seq < ?2", params![chat, seq])?;
    }
    let insert = "INSERT INTO speakers (person, person_text, chat) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
    speakers
        .into_iter()
        .try_for_each(|(person, chat)| sql.execute(insert, params![person.short(), ids::person_key(person), chat]))
}
