//! Gives messages an outcome without a run.

use std::sync::Arc;

use liao_core::{
    message::Message,
    outcome::Outcome,
    pipeline::Scope,
    store::{StoreError, Write},
};

use crate::pipeline::StepContext;

/// Gives messages their last outcomes.
pub async fn close(
    context: StepContext<'_>,
    scope: &Scope,
    messages: &[Arc<Message>],
    outcome: impl Fn(&Message) -> Outcome,
) -> Result<(), StoreError> {
    set_outcomes(context, messages, outcome).await?;
    context.flush(scope, messages).await;
    Ok(())
}

pub async fn set_outcomes(
    context: StepContext<'_>,
    messages: &[Arc<Message>],
    outcome: impl Fn(&Message) -> Outcome,
) -> Result<(), StoreError> {
    if messages.is_empty() {
        return Ok(());
    }
    let write = |message: &Arc<Message>| Write::SetOutcome {
        chat: context.chat.clone(),
        messages: vec![message.seq],
        outcome: outcome(message),
        run: None,
    };
    context.commit(messages.iter().map(write).collect()).await
}
