//! Has the judge settle the lines that may be follow-ups to the bot.

use std::{sync::Arc, time::Duration};

use liao_core::{
    message::Message,
    outcome::{Cause, Outcome},
    pipeline::Scope,
    session::{Decision, DecisionPanel},
    store::{StoreError, Write},
};

use super::{gating, settling::set_outcomes, timing};
use crate::pipeline::{StepContext, Unread};

/// When to look at the chat again, if it has such lines. Those that are meant for the bot become addressed.
pub async fn judge(context: StepContext<'_>, scope: &Scope, unread: &Unread) -> Result<Option<Duration>, StoreError> {
    let lines: Vec<_> = unread.due().filter(|message| matches!(message.outcome, Outcome::Unsure { .. })).collect();
    if lines.is_empty() {
        return Ok(None);
    }
    let left = timing::until_they_finish(&lines, unread, &scope.options, context.services.clock);
    if !left.is_zero() {
        return Ok(Some(left));
    }
    let scope = Scope { triggers: lines.into_iter().cloned().collect(), ..scope.clone() };
    let Some(decision) = gating::ask_whether_spoken_to(context, &scope).await else { return Ok(Some(Duration::ZERO)) };
    context.adapters.logger.decided(DecisionPanel { scope: &scope, decision: &decision });
    if decision.respond {
        context.commit(scope.triggers.iter().map(|line| address(line)).collect()).await?;
    } else {
        set_outcomes(context, &scope.triggers, |line| as_other_talk(line, &scope, &decision)).await?;
    }
    Ok(Some(Duration::ZERO))
}

fn address(line: &Message) -> Write {
    Write::Revise(Arc::new(Message { addressed: true, outcome: Outcome::Waiting, ..line.clone() }))
}

/// A companion may still find the line worth a remark.
fn as_other_talk(line: &Message, scope: &Scope, decision: &Decision) -> Outcome {
    match line.outcome {
        Outcome::Unsure { for_bot } if !scope.options.policies().gate_wakes => Outcome::Declined {
            reason: Cause::AfterEstimate { cause: Box::new(decision.reason.clone()), for_bot },
            setting: decision.setting.clone(),
        },
        _ => Outcome::Waiting,
    }
}
