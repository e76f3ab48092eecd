//! What has been spent against the daily budgets.

use jiff::civil::Date;
use liao_core::model::{Amount, BudgetScope, Reservation};

use crate::sql::{Lock, Result, Sql, params};

/// Keeps a number from a provider small enough that no sum of them overflows.
pub(crate) fn sane(number: impl Into<i128>) -> i64 {
    number.into().clamp(-(1 << 40), 1 << 40) as i64
}

fn name(budget_scope: &BudgetScope) -> String {
    match budget_scope {
        BudgetScope::All => "all".into(),
        BudgetScope::Strangers => "strangers".into(),
        BudgetScope::Chat(chat) => chat.to_string(),
        BudgetScope::Person(person) => person.to_string(),
        BudgetScope::Pictures(of) => format!("pictures {}", name(of)),
        BudgetScope::Speech(of) => format!("speech {}", name(of)),
    }
}

pub(crate) fn spent(sql: &mut dyn Sql, day: Date, budget_scope: &BudgetScope) -> Result<Amount> {
    let query = "SELECT tokens, micros FROM purses WHERE day = ?1 AND purse = ?2";
    let params = params![day.to_string(), name(budget_scope)];
    Ok(sql.row(query, params, |row| Some(Amount { tokens: row.int(0), micros: row.int(1) }))?.unwrap_or_default())
}

pub(crate) fn spend<'a>(
    sql: &mut dyn Sql,
    day: Date,
    mut budget_scopes: impl Iterator<Item = &'a BudgetScope>,
    add: Amount,
) -> Result<()> {
    sql.lock(Lock::Budgets)?;
    let upsert = "INSERT INTO purses (day, purse, tokens, micros) VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT (day, purse) DO UPDATE SET tokens = purses.tokens + ?3, micros = purses.micros + ?4";
    let day = day.to_string();
    budget_scopes.try_for_each(|budget_scope| {
        sql.execute(upsert, params![&day, name(budget_scope), sane(add.tokens), sane(add.micros)])
    })
}

pub(crate) fn forget_before(sql: &mut dyn Sql, day: Date) -> Result<()> {
    sql.execute("DELETE FROM purses WHERE day < ?1", params![day.to_string()])
}

pub(crate) fn reserve(sql: &mut dyn Sql, reservation: &Reservation) -> Result<Option<(BudgetScope, Amount)>> {
    let Reservation { day, amount, ref limits } = *reservation;
    sql.lock(Lock::Budgets)?;
    for (budget_scope, limit) in limits {
        let spent = spent(sql, day, budget_scope)?;
        if spent.tokens.saturating_add(amount.tokens) > limit.tokens
            || spent.micros.saturating_add(amount.micros) > limit.micros
        {
            return Ok(Some((budget_scope.clone(), spent)));
        }
    }
    spend(sql, day, limits.iter().map(|(budget_scope, _)| budget_scope), amount).map(|()| None)
}
