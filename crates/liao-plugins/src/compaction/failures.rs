//! Whose last summary failed, and when to try again. An attempt that fails may be billed, so not on every turn.

use std::{collections::HashMap, time::Duration};

use liao_core::{ids::ChatId, pipeline::Scope};
use parking_lot::Mutex;
use tokio::time::Instant;

/// The pause doubles from two turns up to this many, and never lasts longer than [`LONGEST_PAUSE`].
const MOST_TURNS: u32 = 8;
const LONGEST_PAUSE: Duration = Duration::from_secs(600);
/// With more than this, those whose pause is over are forgotten.
const MOST_KEPT: usize = 1024;

/// A chat's own conversation, or that of one of its sub-agents.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Conversation(ChatId, Option<String>);

impl Conversation {
    pub(super) fn of(scope: &Scope) -> Self {
        Self(scope.chat.clone(), scope.agent.clone())
    }
}

struct Pause {
    since: Instant,
    turns: u32,
    turns_passed: u32,
}

impl Pause {
    fn is_over(&self) -> bool {
        self.turns_passed >= self.turns || self.since.elapsed() >= LONGEST_PAUSE
    }
}

#[derive(Default)]
pub(super) struct Failures(Mutex<HashMap<Conversation, Pause>>);

impl Failures {
    pub(super) fn record(&self, conversation: Conversation, succeeded: bool) {
        let mut pauses = self.0.lock();
        let last = pauses.remove(&conversation);
        if succeeded {
            return;
        }
        if pauses.len() >= MOST_KEPT {
            pauses.retain(|_, pause| !pause.is_over());
        }
        let turns = (last.map_or(1, |pause| pause.turns) * 2).min(MOST_TURNS);
        pauses.insert(conversation, Pause { since: Instant::now(), turns, turns_passed: 0 });
    }

    pub(super) fn count_turn(&self, scope: &Scope) {
        if let Some(pause) = self.0.lock().get_mut(&Conversation::of(scope)) {
            pause.turns_passed = pause.turns_passed.saturating_add(1);
        }
    }

    pub(super) fn last_failed(&self, scope: &Scope) -> bool {
        self.0.lock().contains_key(&Conversation::of(scope))
    }

    pub(super) fn may_try(&self, scope: &Scope) -> bool {
        self.0.lock().get(&Conversation::of(scope)).is_none_or(Pause::is_over)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::run;

    #[test]
    fn the_pause_doubles_up_to_eight_turns_and_a_success_ends_it() {
        let scope = run(Vec::new(), Vec::new()).scope;
        let failures = Failures::default();
        for turns in [2, 4, 8, 8] {
            failures.record(Conversation::of(&scope), false);
            for _ in 0..turns {
                assert!(!failures.may_try(&scope));
                failures.count_turn(&scope);
            }
            assert!(failures.may_try(&scope) && failures.last_failed(&scope));
        }
        failures.record(Conversation::of(&scope), true);
        assert!(!failures.last_failed(&scope));
    }
}
