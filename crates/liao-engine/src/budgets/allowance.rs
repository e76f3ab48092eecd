//! Counts a day's pictures and spoken characters, so that they are bounded even where no price is set.

use std::sync::Arc;

use jiff::civil::Date;
use liao_core::{
    model::{Amount, BudgetScope, ModelError, Output, Payer},
    store::Write,
};

use super::budget::{self, Budget};
use crate::services::Services;

/// The part of the day's pictures or speech that one call has taken.
pub struct Allowance {
    services: Arc<Services>,
    day: Date,
    budget_scopes: Vec<BudgetScope>,
    amount: Amount,
}

impl Allowance {
    /// What nobody asked for counts as if the chat were a person.
    pub async fn take(services: &Arc<Services>, payer: &Payer, output: Output) -> Result<Self, ModelError> {
        let settings = services.settings();
        let (counted_for, count): (fn(Box<BudgetScope>) -> BudgetScope, u64) = match output {
            Output::Picture => (BudgetScope::Pictures, 1),
            Output::Speech(characters) => (BudgetScope::Speech, characters),
        };
        let own = payer.person.clone().map_or_else(|| BudgetScope::Chat(payer.chat.clone()), BudgetScope::Person);
        let strangers = budget::as_stranger(services, &settings, payer);
        let limited = [own, BudgetScope::All].into_iter().chain(strangers).filter(|_| settings.limits.enable);
        let budgets: Vec<_> = limited.map(|whose| Budget::of(&settings, counted_for(Box::new(whose)))).collect();
        let day = services.today();
        let amount = Amount { tokens: count as i64, micros: 0 };
        if let Some((spent, _)) = budget::reserve(&*services.store, &budgets, day, amount).await? {
            let setting = spent.settings[0].into();
            return Err(ModelError::OverBudget { setting, budget_scope: spent.budget_scope.clone() });
        }
        let budget_scopes = budgets.into_iter().map(|budget| budget.budget_scope).collect();
        Ok(Self { services: services.clone(), day, budget_scopes, amount })
    }

    /// Awaits `call`. One that fails gives back what it took.
    pub async fn spend_on<T>(self, call: impl Future<Output = Result<T, ModelError>>) -> Result<T, ModelError> {
        let result = call.await;
        if result.is_err() && !self.budget_scopes.is_empty() {
            let Self { services, day, budget_scopes, amount } = self;
            let refund = Write::Spend { day, budget_scopes, amount: Amount::default() - amount };
            if let Err(error) = services.store.commit(None, vec![refund]).await {
                tracing::error!("a failed call still counts towards the day's allowance: {error}");
            }
        }
        result
    }
}
