//! What the settings let everyone, a chat and a person spend in a day.

use jiff::civil::Date;
use liao_core::{
    model::{Amount, BudgetScope, ModelError, Payer, Reservation},
    settings::Settings,
    store::Store,
};

use crate::services::Services;

const STRANGERS_SHARE: &str = "limits.strangers_share";

/// The limit on one scope, and the settings behind its two halves.
pub struct Budget {
    pub budget_scope: BudgetScope,
    pub limit: Amount,
    pub settings: [&'static str; 2],
}

impl Budget {
    pub fn of(in_force: &Settings, budget_scope: BudgetScope) -> Self {
        const ALL: [&str; 2] = ["limits.daily_tokens", "limits.daily_cost"];
        let settings = match &budget_scope {
            BudgetScope::All => ALL,
            BudgetScope::Chat(chat) => {
                let own = in_force.for_chat(&chat.key);
                [
                    own.daily_tokens.map_or("limits.chat_daily_tokens", |_| "chat.daily_tokens"),
                    own.daily_cost.map_or("limits.chat_daily_cost", |_| "chat.daily_cost"),
                ]
            }
            BudgetScope::Person(_) => ["limits.user_daily_tokens", "limits.user_daily_cost"],
            BudgetScope::Strangers => [STRANGERS_SHARE; 2],
            BudgetScope::Pictures(of) | BudgetScope::Speech(of) if **of == BudgetScope::Strangers => {
                [STRANGERS_SHARE; 2]
            }
            BudgetScope::Pictures(of) if **of == BudgetScope::All => ["limits.daily_pictures"; 2],
            BudgetScope::Pictures(_) => ["limits.user_daily_pictures"; 2],
            BudgetScope::Speech(of) if **of == BudgetScope::All => ["limits.daily_speech_chars"; 2],
            BudgetScope::Speech(_) => ["limits.user_daily_speech_chars"; 2],
        };
        let own = in_force.budget(&budget_scope);
        let limit = in_force.budget_in_force(&budget_scope);
        let settings = [
            if limit.tokens == own.tokens { settings[0] } else { ALL[0] },
            if limit.micros == own.micros { settings[1] } else { ALL[1] },
        ];
        Self { budget_scope, limit, settings }
    }

    /// How many output tokens the budget covers beyond `spent`, at this price for a million.
    pub fn output_left(&self, spent: Amount, price: f64) -> u64 {
        let left = self.limit - spent;
        let by_money = if left.micros < 0 { 0.0 } else { (left.micros as f64 / price).floor() };
        (left.tokens as f64).min(by_money) as u64
    }

    /// The setting whose limit, times `share`, `amount` passes.
    pub fn passed_by(&self, amount: Amount, share: f64) -> Option<&'static str> {
        let passes = |amount: i64, limit: i64| amount as f64 > limit as f64 * share;
        let halves = [passes(amount.tokens, self.limit.tokens), passes(amount.micros, self.limit.micros)];
        halves.iter().position(|&passed| passed).map(|half| self.settings[half])
    }
}

/// Sets `amount` aside, or returns the budget that does not cover it, and what that has spent.
pub async fn reserve<'a>(
    store: &dyn Store,
    budgets: &'a [Budget],
    day: Date,
    amount: Amount,
) -> Result<Option<(&'a Budget, Amount)>, ModelError> {
    let Some(first) = budgets.first() else { return Ok(None) };
    let limits = budgets.iter().map(|budget| (budget.budget_scope.clone(), budget.limit)).collect();
    let refused = store.reserve(Reservation { day, amount, limits }).await;
    let refused = refused.map_err(|error| ModelError::Failed(format!("cannot check the budget: {error}")))?;
    Ok(refused.map(|(budget_scope, spent)| {
        (budgets.iter().find(|budget| budget.budget_scope == budget_scope).unwrap_or(first), spent)
    }))
}

/// The scope of strangers, if `payer` is one.
pub fn as_stranger(services: &Services, settings: &Settings, payer: &Payer) -> Option<BudgetScope> {
    let is_public = services.statuses.is_public(&payer.chat.account);
    (is_public && !settings.knows(&payer.chat.key, payer.person.as_ref())).then_some(BudgetScope::Strangers)
}

/// The budgets that a call for `payer` must fit.
pub fn all_of(services: &Services, payer: &Payer) -> Vec<Budget> {
    let settings = &services.settings();
    let budget_scopes = [BudgetScope::All, BudgetScope::Chat(payer.chat.clone())]
        .into_iter()
        .chain(payer.person.clone().map(BudgetScope::Person))
        .chain(as_stranger(services, settings, payer));
    budget_scopes.filter(|_| settings.limits.enable).map(|budget_scope| Budget::of(settings, budget_scope)).collect()
}
