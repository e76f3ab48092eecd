//! Messages in the vector index. A chat is a shelf, and a message's item is its position.

use std::collections::{HashMap, HashSet};

use liao_core::{
    ids::{ChatId, Seq},
    message::Message,
    store::MessageQuery,
};
use parking_lot::Mutex;

use super::{
    filter::Filter,
    log::{self, SELECT},
};
use crate::{
    index::vectors::{self, FetchedSketches},
    sql::{Lock, Result, Row, Sql, among, params},
};

/// A message may be committed this long after a later one, in positions.
const LATENESS: i64 = 600_000_000;

/// So many times as many vectors are sought as messages are wanted, since some will not pass the filter.
const SPARE: usize = 2;

/// Forgetting them all costs nothing but another walk through each chat.
const MOST_MARKS: usize = 10_000;

/// For each chat and model, the position below which no message lacks a vector. It spares walking the whole chat each
/// time that a few new messages are looked for.
#[derive(Default)]
pub(crate) struct LowWaterMarks(Mutex<HashMap<(ChatId, String), i64>>);

impl LowWaterMarks {
    /// Call it when vectors have been deleted.
    pub fn forget(&self) {
        self.0.lock().clear();
    }

    pub fn lacking(&self, sql: &mut dyn Sql, chat: &ChatId, model: &str, limit: usize) -> Result<Vec<Message>> {
        let key = (chat.clone(), model.to_owned());
        let mark = self.0.lock().get(&key).copied().unwrap_or(i64::MIN);
        let open = "SELECT coalesce((SELECT min(seq) FROM messages WHERE chat = ?1 AND attention <= 1),
            (SELECT max(seq) FROM messages WHERE chat = ?1))";
        let open = sql.number(open, params![chat])?;
        let query = format!(
            "{SELECT} WHERE chat = ?1 AND seq >= ?4 AND attention BETWEEN 1 AND 4
             AND NOT EXISTS (SELECT 1 FROM vectors WHERE shelf = ?1 AND item = messages.seq AND model = ?2)
             ORDER BY seq DESC LIMIT ?3"
        );
        let lacking = sql.rows(&query, params![chat, model, limit, mark], log::read)?;
        if let Some(open) = open.filter(|_| lacking.len() < limit) {
            let lowest = lacking.last().map_or(open, |oldest| open.min(oldest.seq.0));
            let mut marks = self.0.lock();
            if marks.len() >= MOST_MARKS && !marks.contains_key(&key) {
                marks.clear();
            }
            marks.insert(key, lowest.saturating_sub(LATENESS));
        }
        Ok(lacking)
    }
}

pub(crate) fn store(sql: &mut dyn Sql, chat: &ChatId, model: &str, made: &[(Seq, Vec<f32>)]) -> Result<()> {
    // A message may have been erased while its vector was being made. The lock keeps that from happening now.
    sql.lock(Lock::Digest)?;
    let (listed, list) = among(sql.dialect(), "seq", made.iter().map(|(seq, _)| seq.0), 2);
    let kept = format!("SELECT seq FROM messages WHERE chat = ?1 AND {listed} AND attention < 5");
    let kept: HashSet<_> = sql.rows(&kept, &[chat.into(), list], |row| row.maybe_int(0))?.into_iter().collect();
    let made = made.iter().filter(|(seq, _)| kept.contains(&seq.0)).map(|(seq, vector)| (seq.0, vector.clone()));
    vectors::put(sql, &chat.to_string(), model, &made.collect::<Vec<_>>())
}

pub(crate) fn nearest(
    sql: &mut dyn Sql,
    sketches: &FetchedSketches,
    query: &MessageQuery,
    model: &str,
    to: &[f32],
) -> Result<Vec<(Message, f32)>> {
    let filter = Filter::new(sql, query)?;
    let shelf = query.chat.to_string();
    // Listing the messages that pass takes a walk through the chat, so it waits until too few of the closest do.
    if query.speaker.is_none() {
        let sought = query.limit.saturating_mul(SPARE);
        let span = query.after.map_or(i64::MIN, |after| after.0)..query.before.map_or(i64::MAX, |before| before.0);
        let closest = vectors::nearest(sql, sketches, &shelf, model, to, sought, &|item| span.contains(&item))?;
        let found = passing(sql, &filter, query, &closest)?;
        if found.len() == query.limit || closest.len() < sought {
            return Ok(found);
        }
    }
    let all = format!("SELECT seq FROM messages WHERE chat = ?10 AND {} ORDER BY seq", Filter::CONDITIONS);
    let all = sql.rows(&all, &filter.params(params![&query.chat]), |row| row.maybe_int(0))?;
    let closest =
        vectors::nearest(sql, sketches, &shelf, model, to, query.limit, &|item| all.binary_search(&item).is_ok())?;
    passing(sql, &filter, query, &closest)
}

/// The messages of the first of `closest` that pass the filter.
fn passing(
    sql: &mut dyn Sql,
    filter: &Filter,
    query: &MessageQuery,
    closest: &[(i64, f32)],
) -> Result<Vec<(Message, f32)>> {
    let (listed, list) = among(sql.dialect(), "seq", closest.iter().map(|(item, _)| *item), 11);
    let select = format!("{SELECT} WHERE chat = ?10 AND {listed} AND {}", Filter::conditions_on_listed());
    let by_position = |row: &dyn Row| log::read(row).map(|message| (message.seq.0, message));
    let params = filter.params(&[(&query.chat).into(), list]);
    let mut messages: HashMap<_, _> = sql.rows(&select, &params, by_position)?.into_iter().collect();
    Ok(closest.iter().filter_map(|(item, cosine)| Some((messages.remove(item)?, *cosine))).take(query.limit).collect())
}
