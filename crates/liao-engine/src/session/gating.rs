//! Puts a batch of talk to the gate, with all that the gate may go by.

use std::time::Duration;

use futures::future::OptionFuture;
use liao_core::{
    async_trait,
    model::{ModelError, ModelRequest, Payer, Reply},
    outcome::Cause,
    pipeline::Scope,
    session::{Decision, GateInput, Judge, TalkStats},
    store::{MessageQuery, StoreError},
};

use crate::{adapters, limits::MOST_DUE, pipeline::StepContext, services::contain::contained};

const DEADLINE: Duration = Duration::from_secs(30);

/// Nothing if an addressed message came meanwhile, which must not wait for a judge.
pub async fn ask(context: StepContext<'_>, scope: &Scope, talk: &TalkStats) -> Option<Decision> {
    if scope.triggers.len() >= MOST_DUE {
        return Some(Decision::decline(Cause::MovedOn { waiting: MOST_DUE }, None));
    }
    let addressed = OptionFuture::from(context.conversation.map(|conversation| conversation.slot.addressed.notified()));
    let decided = tokio::select! {
        biased;
        Some(()) = addressed => return None,
        decided = Box::pin(decide(context, scope, talk)) => decided,
    };
    Some(decided.unwrap_or_else(|error| {
        tracing::error!(chat = %scope.chat, "the gate cannot use the store: {error}");
        Decision::decline(Cause::StoreFailed, None)
    }))
}

async fn decide(context: StepContext<'_>, scope: &Scope, talk: &TalkStats) -> Result<Decision, StoreError> {
    let services = context.services;
    let recent = services.store.messages(MessageQuery::latest(&scope.chat, adapters::lines_needed(scope))).await?;
    let low_budget = context.budgets.nearly_spent(&scope.chat).await?;
    let input =
        GateInput { scope, recent: &recent, talk, low_budget, now: services.clock.now(), die: services.random() };
    let decided = contained(DEADLINE, async { Ok(context.adapters.gate.decide(input, &MeteredJudge(context)).await) });
    Ok(decided.await.unwrap_or_else(|error| Decision::decline(Cause::GateFailed { error: error.to_string() }, None)))
}

struct MeteredJudge<'a>(StepContext<'a>);

#[async_trait]
impl Judge for MeteredJudge<'_> {
    async fn ask(&self, request: ModelRequest) -> Result<Reply, ModelError> {
        self.0.budgets.complete(Payer { chat: self.0.chat.clone(), person: None }, request).await
    }
}
