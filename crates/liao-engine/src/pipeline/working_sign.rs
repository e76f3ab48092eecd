//! Shows someone who has waited a while that their answer is being worked on.

use std::{convert::Infallible, sync::Arc, time::Duration};

use liao_core::{
    ids::{ChatId, MessageId},
    pipeline::Scope,
    platform::{Platform, PlatformError},
};
use tokio_util::sync::CancellationToken;

use super::context::StepContext;

const EMOJI: &str = "👀";
/// Platforms show typing for about five seconds.
const TYPING_RENEWED: Duration = Duration::from_secs(4);

pub struct WorkingSign {
    after: Duration,
    question: Option<MessageId>,
    /// Cancelled when the run has its first words.
    spoken: CancellationToken,
}

impl WorkingSign {
    /// Nothing if no person waits for this run.
    pub fn for_run(scope: &Scope, spoken: &CancellationToken) -> Option<Self> {
        let after = Duration::from_secs(scope.options.working_sign_seconds.into());
        let asked = scope.triggers.iter().rfind(|message| message.is_asked_by_person())?;
        (!after.is_zero()).then(|| Self { after, question: asked.id.clone(), spoken: spoken.clone() })
    }

    /// Puts the sign up in time. It goes when the run speaks or this is dropped.
    pub async fn show_when_slow(self, context: StepContext<'_>) -> Infallible {
        tokio::time::sleep(self.after).await;
        let over = self.spoken.child_token();
        let platform = context.conversation.and_then(|conversation| conversation.outbox.platform());
        if let Some(platform) = platform.filter(|_| !over.is_cancelled()) {
            // A task of its own, since a reaction must be taken off after the run.
            context.services.tasks.spawn(show(platform, context.chat.clone(), self.question, over.clone()));
        }
        let _ends_with_the_run = over.drop_guard();
        std::future::pending().await
    }
}

async fn show(platform: Arc<dyn Platform>, chat: ChatId, question: Option<MessageId>, over: CancellationToken) {
    let Some(error) = over.run_until_cancelled(keep_typing(&*platform, &chat)).await else { return };
    if error != PlatformError::Unsupported {
        return tracing::debug!(%chat, "cannot show that the bot is typing: {error}");
    }
    let can_react = platform.capabilities().reactions_in(&chat.key).contains(&EMOJI);
    let Some(question) = question.filter(|_| can_react) else { return };
    let mut reacted = platform.react(&chat.key, &question, EMOJI, true).await;
    if matches!(reacted, Ok(()) | Err(PlatformError::Unconfirmed(_))) {
        over.cancelled().await;
        reacted = platform.react(&chat.key, &question, EMOJI, false).await;
    }
    if let Err(error) = reacted {
        tracing::debug!(%chat, "cannot show that the bot is working: {error}");
    }
}

async fn keep_typing(platform: &dyn Platform, chat: &ChatId) -> PlatformError {
    loop {
        if let Err(error) = platform.show_typing(&chat.key).await {
            return error;
        }
        tokio::time::sleep(TYPING_RENEWED).await;
    }
}
