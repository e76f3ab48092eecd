//! Traces of runs.

use liao_core::{
    ids::Seq,
    outcome::{Outcome, RunTrace},
    store::RunQuery,
};

use crate::sql::{Result, Sql, params};

pub(crate) fn record(sql: &mut dyn Sql, trace: &RunTrace) -> Result<()> {
    use Outcome::*;
    let failed =
        matches!(trace.outcome, ProviderFailed { .. } | Refused | OverBudget { .. } | TooManySteps | Aborted { .. });
    sql.execute(
        "INSERT INTO runs (chat, id, at, failed, trace) VALUES (?1, ?2, ?3, ?4, ?5)
         ON CONFLICT (chat, id) DO UPDATE SET at = ?3, failed = ?4, trace = ?5",
        params![&trace.chat, trace.id, trace.at, failed, serde_json::to_string(trace)?],
    )
}

pub(crate) fn page(sql: &mut dyn Sql, query: &RunQuery) -> Result<Vec<RunTrace>> {
    let mut params = params![query.before.unwrap_or(Seq(i64::MAX)), query.limit].to_vec();
    params.extend(query.chat.as_ref().map(Into::into));
    let chat = if query.chat.is_some() { "AND chat = ?3" } else { "" };
    let failed = if query.failed { "AND failed = 1" } else { "" };
    let query = format!("SELECT trace FROM runs WHERE id < ?1 {chat} {failed} ORDER BY id DESC LIMIT ?2");
    sql.rows(&query, &params, |row| row.json(0))
}
