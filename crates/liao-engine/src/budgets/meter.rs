//! Holds one call to the budgets, and books it.

use std::sync::Arc;

use jiff::civil::Date;
use liao_core::{
    async_trait,
    ids::AccountId,
    model::{
        Amount, Attempt, BudgetScope, CallObserver, ModelError, ModelInfo, Output, Payer, Task, Usage, UsageRecord,
    },
    store::Write,
};
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::budget;
use crate::services::Services;

/// Tokenisers differ, so more is reserved than is estimated.
const ESTIMATE_MARGIN: f64 = 1.5;
/// A call that could write no more than this is not worth making.
const LEAST_OUTPUT: u64 = 512;

/// A provider has begun to need an admin.
pub struct Alert {
    /// The account whose call found that out.
    pub account: AccountId,
    pub problem: String,
}

/// Meters one call through all of its attempts.
pub struct Meter {
    services: Arc<Services>,
    alerts: mpsc::UnboundedSender<Alert>,
    payer: Payer,
    task: Task,
    input: u64,
    output: Option<Output>,
    open: Mutex<Open>,
}

#[derive(Default)]
struct Open {
    /// The attempt in progress.
    attempt: Option<(Arc<ModelInfo>, Reserved)>,
    /// Bookings that have yet to be committed.
    writes: Vec<Write>,
}

struct Reserved {
    day: Date,
    budget_scopes: Vec<BudgetScope>,
    amount: Amount,
    output: u64,
}

impl Meter {
    pub fn new(
        services: Arc<Services>,
        alerts: mpsc::UnboundedSender<Alert>,
        payer: Payer,
        task: Task,
        input: u64,
    ) -> Self {
        Self { services, alerts, payer, task, input, output: None, open: Mutex::default() }
    }

    /// The same, for a call that makes a picture or speech.
    pub fn making(mut self, output: Output) -> Self {
        self.output = Some(output);
        self
    }

    /// The bookings so far, for a caller that is about to commit anyway. What is left is committed on drop.
    pub fn take_writes(&self) -> Vec<Write> {
        std::mem::take(&mut self.open.lock().writes)
    }

    fn flush(&self) {
        let writes = self.take_writes();
        if writes.is_empty() || self.services.halted.is_cancelled() {
            return;
        }
        let committed = self.services.store.commit(None, writes);
        // A runtime that is being torn down drops meters too, and can spawn nothing.
        if let Ok(tokio) = tokio::runtime::Handle::try_current() {
            tokio.spawn(async { committed.await.inspect_err(|error| tracing::error!("cannot book a call: {error}")) });
        }
    }

    fn book(&self, usage: Usage, billable: bool, failed: bool) {
        let open = &mut *self.open.lock();
        let Some((model, Reserved { day, budget_scopes, amount, .. })) = open.attempt.take() else { return };
        let cost = model.price.of(usage) + if billable { self.output_cost(&model) } else { Amount::default() };
        let record = UsageRecord {
            at: self.services.clock.now(),
            payer: self.payer.clone(),
            task: self.task.clone(),
            model: model.name.clone(),
            usage,
            micros: cost.micros,
            failed,
        };
        open.writes.push(Write::RecordUsage(record));
        if !budget_scopes.is_empty() {
            open.writes.push(Write::Spend { day, budget_scopes, amount: cost - amount });
        }
    }

    fn output_cost(&self, model: &ModelInfo) -> Amount {
        self.output.map(|output| model.price.of_output(output)).unwrap_or_default()
    }

    /// What a call that the provider did not report on is taken to have cost.
    fn assumed_usage(&self) -> Usage {
        Usage { input: self.input, ..Usage::default() }
    }
}

#[async_trait]
impl CallObserver for Meter {
    async fn before_attempt(&self, model: &Arc<ModelInfo>) -> Result<(), ModelError> {
        self.flush();
        let budgets = budget::all_of(&self.services, &self.payer);
        let input = Usage { input: (self.input as f64 * ESTIMATE_MARGIN) as u64, ..Usage::default() };
        let mut output = if self.task.converses() { model.max_tokens } else { 0 };
        let day = self.services.today();
        loop {
            let amount = model.price.of(Usage { output, ..input }) + self.output_cost(model);
            let Some((budget, spent)) = budget::reserve(&*self.services.store, &budgets, day, amount).await? else {
                let budget_scopes = budgets.iter().map(|budget| budget.budget_scope.clone()).collect();
                self.open.lock().attempt = Some((model.clone(), Reserved { day, budget_scopes, amount, output }));
                return Ok(());
            };
            // What is left may still pay for a shorter answer.
            let affordable = budget.output_left(spent + model.price.of(input), model.price.output);
            if !(LEAST_OUTPUT..output).contains(&affordable) {
                let setting = budget.passed_by(spent + amount, 1.0).unwrap_or(budget.settings[0]);
                return Err(ModelError::OverBudget {
                    setting: setting.into(),
                    budget_scope: budget.budget_scope.clone(),
                });
            }
            output = affordable;
        }
    }

    fn output_limit(&self) -> Option<u64> {
        self.open.lock().attempt.as_ref().map(|(_, reserved)| reserved.output)
    }

    fn after_attempt(&self, attempt: Attempt) {
        let reported = attempt.usage.filter(|usage| *usage != Usage::default());
        let assumed = if attempt.billable { self.assumed_usage() } else { Usage::default() };
        self.book(reported.unwrap_or(assumed), attempt.billable, attempt.error.is_some());
    }

    /// Nothing that is tried in the playground reaches a chat platform.
    fn takes_alerts(&self) -> bool {
        self.payer.chat.account != AccountId::LOCAL
    }

    fn alert(&self, problem: &str) {
        tracing::error!("{problem}");
        // An error only means that the engine has stopped.
        let _ = self.alerts.send(Alert { account: self.payer.chat.account.clone(), problem: problem.to_owned() });
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        // A call that is abandoned midway has still been paid for.
        self.book(self.assumed_usage(), true, true);
        self.flush();
    }
}
