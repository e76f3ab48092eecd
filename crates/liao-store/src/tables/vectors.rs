//! Embeddings of messages. They are stored with one byte a dimension, which moves a cosine by less than 0.01.

use std::collections::HashMap;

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
use crate::sql::{Result, Sql, params};

/// A message may be committed this long after a later one, in positions.
const LATENESS: i64 = 600_000_000;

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
             AND NOT EXISTS (SELECT 1 FROM vectors WHERE chat = ?1 AND seq = messages.seq AND model = ?2)
             ORDER BY seq DESC LIMIT ?3"
        );
        let lacking = sql.rows(&query, params![chat, model, limit, mark], log::read)?;
        if let Some(open) = open.filter(|_| lacking.len() < limit) {
            let lowest = lacking.last().map_or(open, |oldest| open.min(oldest.seq.0));
            self.0.lock().insert(key, lowest.saturating_sub(LATENESS));
        }
        Ok(lacking)
    }
}

pub(crate) fn store(sql: &mut dyn Sql, chat: &ChatId, model: &str, vectors: &[(Seq, Vec<f32>)]) -> Result<()> {
    // A message may have been erased while its vector was being made.
    let upsert = "INSERT INTO vectors (chat, seq, model, vector) SELECT chat, seq, ?3, ?4 FROM messages
        WHERE chat = ?1 AND seq = ?2 AND attention < 5 ON CONFLICT (chat, seq, model) DO UPDATE SET vector = excluded.vector";
    vectors.iter().try_for_each(|(seq, vector)| sql.execute(upsert, params![chat, *seq, model, &*quantise(vector)]))
}

fn quantise(vector: &[f32]) -> Vec<u8> {
    let largest = vector.iter().fold(0.0, |largest, x| x.abs().max(largest));
    vector.iter().map(|x| (x / largest * 127.0).round() as i8 as u8).collect()
}

fn dot(a: &[u8], b: &[u8]) -> f32 {
    let product = |(a, b): (&u8, &u8)| i32::from(*a as i8) * i32::from(*b as i8);
    a.iter().zip(b).map(product).fold(0, i32::wrapping_add) as f32
}

pub(crate) fn nearest(sql: &mut dyn Sql, query: &MessageQuery, model: &str, to: &[f32]) -> Result<Vec<(Message, f32)>> {
    let to = quantise(to);
    let norm = dot(&to, &to).sqrt();
    let scan = format!(
        "SELECT messages.id, vector FROM vectors CROSS JOIN messages
         WHERE vectors.chat = ?10 AND model = ?11 AND messages.chat = ?10 AND messages.seq = vectors.seq AND {}",
        Filter::CONDITIONS
    );
    let params = Filter::new(sql, query)?.params(params![&query.chat, model]);
    let mut scores = sql.rows(&scan, &params, |row| {
        let vector = row.bytes(1);
        let cosine = dot(&vector, &to) / (dot(&vector, &vector).sqrt() * norm);
        (vector.len() == to.len() && cosine.is_finite()).then(|| (row.int(0), cosine))
    })?;
    scores.sort_unstable_by(|a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    scores.truncate(query.limit);
    let mut messages = log::in_rows(sql, scores.iter().map(|(row, _)| *row))?;
    Ok(scores.into_iter().filter_map(|(row, cosine)| Some((messages.remove(&row)?, cosine))).collect())
}
