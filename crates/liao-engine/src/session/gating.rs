//! Puts a batch of talk to the gate, with all that the gate may go by.

use std::time::Duration;

use futures::future::OptionFuture;
use liao_core::{
    async_trait,
    message::Message,
    model::{ModelError, ModelRequest, Payer, Reply},
    outcome::Cause,
    pipeline::Scope,
    plugin::Components,
    session::{Decision, GateInput, Judge, Knows, TalkStats},
    store::{MessageQuery, StoreError},
};

use crate::{adapters, pipeline::StepContext, services::contain::contained};

const DEADLINE: Duration = Duration::from_secs(30);

/// Nothing if an addressed message came meanwhile.
pub async fn ask(context: StepContext<'_>, scope: &Scope, talk: &TalkStats) -> Option<Decision> {
    let services = context.services;
    let judge = MeteredJudge(context, Payer { chat: scope.chat.clone(), person: None });
    let decided = async {
        let recent = recent_lines(context, scope).await?;
        let input = GateInput {
            scope,
            recent: &recent,
            talk,
            low_budget: context.budgets.nearly_spent(&scope.chat).await?,
            knows: &knows(&services.registry.snapshot(), scope).await,
            now: services.clock.now(),
            die: services.random(),
        };
        Ok(context.adapters.gate.decide(input, &judge).await)
    };
    unless_addressed(context, decided).await
}

/// Whether the scope's triggers are said to the bot. Nothing if an addressed message came meanwhile.
pub async fn ask_whether_spoken_to(context: StepContext<'_>, scope: &Scope) -> Option<Decision> {
    let judge = MeteredJudge(context, scope.payer());
    let decided = async { Ok(adapters::whether_spoken_to(&judge, scope, &recent_lines(context, scope).await?).await) };
    unless_addressed(context, decided).await
}

/// The most that a plugin knows about the questions that the scope's triggers put to the group.
pub async fn knows(components: &Components, scope: &Scope) -> Knows {
    let mut most = Knows::Nothing;
    for expertise in &components.expertise {
        for question in scope.triggers.iter().filter(|message| adapters::is_open_question(message)) {
            match expertise.item.knows(scope, question).await {
                Knows::Answer => return Knows::Answer,
                Knows::Nothing => {}
                subject => most = subject,
            }
        }
    }
    most
}

async fn recent_lines(context: StepContext<'_>, scope: &Scope) -> Result<Vec<Message>, StoreError> {
    context.services.store.messages(MessageQuery::latest(&scope.chat, adapters::lines_needed(scope))).await
}

/// An addressed message must not wait for a judge, and a gate that fails means silence.
async fn unless_addressed(
    context: StepContext<'_>,
    decided: impl Future<Output = Result<Decision, StoreError>> + Send,
) -> Option<Decision> {
    let addressed = OptionFuture::from(context.conversation.map(|conversation| conversation.slot.addressed.notified()));
    let decided = tokio::select! {
        biased;
        Some(()) = addressed => return None,
        decided = Box::pin(contained(DEADLINE, async { Ok(decided.await) })) => decided,
    };
    Some(match decided {
        Ok(Ok(decision)) => decision,
        Ok(Err(error)) => {
            tracing::error!(chat = %context.chat, "the gate cannot use the store: {error}");
            Decision::decline(Cause::StoreFailed, None)
        }
        Err(error) => Decision::decline(Cause::GateFailed { error: error.to_string() }, None),
    })
}

struct MeteredJudge<'a>(StepContext<'a>, Payer);

#[async_trait]
impl Judge for MeteredJudge<'_> {
    async fn ask(&self, request: ModelRequest) -> Result<Reply, ModelError> {
        self.0.budgets.complete(self.1.clone(), request).await
    }
}
