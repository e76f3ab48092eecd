//! Holds learning to its share of the budgets, so that it never takes what answers need.

use liao_core::{
    model::{Amount, BudgetScope, ModelError, ModelInfo, Payer, Task, Usage},
    store::{StoreError, UsageBy, UsageQuery},
};

use super::budget;
use crate::services::Services;

const SETTING: &str = "limits.learning_share";
/// What is learned from a stretch of talk or a picture is short.
const EXPECTED_OUTPUT: u64 = 300;

/// Fails if a call of `input` tokens would pass learning's share of a budget, or the share `near_limit` of all spending.
pub async fn check_share(
    services: &Services,
    payer: &Payer,
    model: &ModelInfo,
    input: u64,
    near_limit: f64,
) -> Result<(), ModelError> {
    let settings = services.settings();
    let share = settings.limits.learning_share;
    let cost = model.price.of(Usage { input, cached: 0, output: EXPECTED_OUTPUT });
    let unchecked = |error: StoreError| ModelError::Failed(format!("cannot check the budget: {error}"));
    for budget in budget::all_of(services, payer) {
        let spent = services.store.spent(services.today(), &budget.budget_scope).await.map_err(unchecked)?;
        let learned = spent_on_learning(services, &budget.budget_scope).await.map_err(unchecked)?;
        let past_share = budget.passed_by(learned + cost, share).map(|_| SETTING);
        if let Some(setting) = past_share.or_else(|| budget.passed_by(spent + cost, near_limit)) {
            return Err(ModelError::OverBudget { setting: setting.into(), budget_scope: budget.budget_scope });
        }
    }
    Ok(())
}

async fn spent_on_learning(services: &Services, budget_scope: &BudgetScope) -> Result<Amount, StoreError> {
    // The books do not say who was a stranger. The shares of the whole and of each chat bound their learning.
    if *budget_scope == BudgetScope::Strangers {
        return Ok(Amount::default());
    }
    let midnight = services.today().at(0, 0, 0, 0).to_zoned_datetime(services.settings().time_zone.clone());
    let query = UsageQuery {
        since: midnight.map_err(|error| StoreError::Failed(error.to_string()))?.timestamp(),
        chat: if let BudgetScope::Chat(chat) = budget_scope { Some(chat.clone()) } else { None },
        person: None,
        by: UsageBy::Task,
        limit: usize::MAX,
    };
    let row = services.store.usage(query).await?.into_iter().find(|row| row.key == Task::Learning.as_str());
    Ok(row.map_or_else(Amount::default, |row| Amount {
        tokens: (row.usage.input + row.usage.output) as i64,
        micros: row.micros,
    }))
}
