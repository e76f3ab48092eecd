//! Lets the plugins' message hooks see a message.

use std::panic::AssertUnwindSafe;

use liao_core::{
    message::Message,
    outcome::{AbortedBy, ConsumedBy, Outcome},
    pipeline::{MessageHook, Verdict},
    plugin::{Components, Registered},
};

use crate::services::contain::contained;

pub fn any_wants(components: &Components, message: &Message) -> bool {
    components.message_hooks.iter().any(|hook| wants(&*hook.item.1, message))
}

pub fn tell_all(components: &Components, message: &Message) {
    for Registered { signature, item: (_, hook) } in &components.message_hooks {
        if std::panic::catch_unwind(AssertUnwindSafe(|| hook.logged(message))).is_err() {
            tracing::warn!(chat = %message.chat, "{signature} panicked");
        }
    }
}

/// The outcome stays `Received` unless a hook takes the message.
pub async fn run_all(components: &Components, message: &mut Message) {
    for Registered { signature, item: (options, hook) } in &components.message_hooks {
        if !wants(&**hook, message) {
            continue;
        }
        // A hook edits a copy, so it can neither change the sender nor leave an edit half done.
        let mut copy = message.clone();
        match contained(options.deadline, hook.run(&mut copy)).await {
            Ok(verdict) => {
                message.segments = copy.segments;
                message.addressed = copy.addressed;
                if verdict == Verdict::Consume {
                    message.outcome = Outcome::Consumed { by: ConsumedBy::Hook(signature.to_string()) };
                    return;
                }
            }
            Err(error) => {
                tracing::warn!(chat = %message.chat, "{signature} failed: {error:#}");
                if options.guard {
                    let by = AbortedBy::Hook(signature.to_string());
                    message.outcome = Outcome::Aborted { by, reason: format!("{error:#}").into() };
                    return;
                }
            }
        }
    }
}

/// A hook that panics here is run, where its failure is dealt with.
fn wants(hook: &dyn MessageHook, message: &Message) -> bool {
    std::panic::catch_unwind(AssertUnwindSafe(|| hook.wants(message))).unwrap_or(true)
}
