//! How much talk a chat may have digested in a day.

use std::{collections::BTreeMap, sync::Arc};

use jiff::civil::Date;
use liao_core::{
    bot::{Bot, Clock},
    model::{BudgetScope, ModelInfo},
    pipeline::Scope,
    plugin::Kv,
    store::{Reports, StoreError},
};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;

/// What a chat has used on one day.
#[derive(Default, Serialize, Deserialize)]
struct Used {
    day: Date,
    /// By the id of whoever asked, which is empty if nobody did.
    tokens: BTreeMap<String, u64>,
}

pub(super) struct Allowances {
    kv: Kv,
    reports: Arc<dyn Reports>,
    clock: Clock,
    daily_tokens: u64,
}

/// What one call may use. Only one is open for a chat at a time.
pub(super) struct Allowance {
    kv: Kv,
    key: String,
    asker: String,
    /// What the asker's own use may reach.
    limit: u64,
    used: Mutex<Used>,
}

impl Allowances {
    pub(super) fn new(bot: &Bot, kv: Kv, daily_tokens: u64) -> Self {
        Self { kv, reports: bot.reports.clone(), clock: bot.clock, daily_tokens }
    }

    pub(super) async fn open(&self, scope: &Scope, model: &ModelInfo) -> Result<Allowance, StoreError> {
        let day = scope.settings.time_zone.to_datetime(self.clock.now()).date();
        let key = format!("used/{}", scope.chat);
        let stored = self.kv.get::<Used>(&key).await?;
        let used = stored.filter(|used| used.day == day).unwrap_or(Used { day, ..Used::default() });
        let asker = scope.payer().person.map(|person| person.to_string()).unwrap_or_default();
        let own = used.tokens.get(&asker).copied().unwrap_or_default();
        let by_all = used.tokens.values().sum();
        let left_for_chat = self.daily_tokens.saturating_sub(by_all);
        // One stranger must not use up what the evening's summary needs.
        let share = if scope.is_admin() { self.daily_tokens } else { self.daily_tokens / 2 };
        // Digests never take more of a budget than they leave for answers.
        let affordable = self.left_in_budgets(scope, day, model).await?.saturating_sub(by_all) / 2;
        let limit = share.min(own + left_for_chat.min(affordable));
        Ok(Allowance { kv: self.kv.clone(), key, asker, limit, used: Mutex::new(used) })
    }

    /// How many input tokens of `model` the tightest of the run's budgets still covers.
    async fn left_in_budgets(&self, scope: &Scope, day: Date, model: &ModelInfo) -> Result<u64, StoreError> {
        let budget_scopes = [BudgetScope::All, BudgetScope::Chat(scope.chat.clone())];
        let mut least = u64::MAX;
        for budget_scope in budget_scopes.into_iter().chain(scope.payer().person.map(BudgetScope::Person)) {
            let left = scope.settings.budget(&budget_scope) - self.reports.spent(day, &budget_scope).await?;
            let by_money = left.micros as f64 / model.price.input;
            least = least.min((left.tokens as f64).min(by_money) as u64);
        }
        Ok(least)
    }
}

impl Allowance {
    pub(super) async fn left(&self) -> u64 {
        self.limit.saturating_sub(self.used.lock().await.tokens.get(&self.asker).copied().unwrap_or_default())
    }

    /// Stored at once, so that a run which is cut off has still used it.
    pub(super) async fn take(&self, tokens: u64) -> Result<(), StoreError> {
        self.change(|own| own.saturating_add(tokens)).await
    }

    pub(super) async fn give_back(&self, tokens: u64) -> Result<(), StoreError> {
        self.change(|own| own.saturating_sub(tokens)).await
    }

    async fn change(&self, change: impl FnOnce(u64) -> u64 + Send) -> Result<(), StoreError> {
        let mut used = self.used.lock().await;
        let own = used.tokens.entry(self.asker.clone()).or_default();
        *own = change(*own);
        self.kv.put(&self.key, &*used).await
    }
}
