//! What can be told from the messages that caused a run.

use std::sync::Arc;

use liao_core::{
    message::{Message, Origin, WakeupSource},
    pipeline::Scope,
    session::TalkStats,
};

/// A chat cannot keep waking itself. After this many runs in a row that its own timers and sub-agents caused, it gets no
/// timer and only actions until someone writes.
pub const MOST_SELF_WAKES: u32 = 10;

/// The trigger that an answer replies to: the latest from a person, or else the latest.
pub fn primary(scope: &Scope) -> Option<&Arc<Message>> {
    scope.triggers.iter().rfind(|message| message.is_from_person()).or(scope.triggers.last())
}

pub fn someone_asked(scope: &Scope) -> bool {
    scope.triggers.iter().any(|message| message.is_asked_by_person())
}

/// Coming back to something that nobody asked for is no more prompted than that was.
pub fn is_prompted(scope: &Scope, talk: &TalkStats) -> bool {
    let comes_back =
        |message: &Message| (talk.uninvited && is_own_doing(message)) || (talk.shadow_wait && ends_wait(message));
    scope.triggers.iter().any(|message| message.addressed && !comes_back(message))
}

/// Whether the run is only the end of the model's own wait.
pub fn only_waited(scope: &Scope) -> bool {
    scope.triggers.iter().all(|message| ends_wait(message))
}

pub fn ends_wait(message: &Message) -> bool {
    matches!(message.origin, Origin::Wakeup { source: WakeupSource::Timer, .. })
}

/// Whether the run is only the end of things that the chat itself began.
pub fn woke_itself(scope: &Scope) -> bool {
    scope.triggers.iter().all(|message| is_own_doing(message))
}

fn is_own_doing(message: &Message) -> bool {
    matches!(message.origin, Origin::Wakeup { source: WakeupSource::Timer | WakeupSource::SubAgent(_), .. })
}
