//! The operator's rules on which messages may wake a chat.

use liao_core::{Message, Outcome, Settings};

use crate::account::Account;

impl Account {
    /// The outcome with which a message leaves the intake.
    pub(super) fn admit(&self, message: &Message, settings: &Settings) -> Outcome {
        if !message.addressed && !settings.for_chat(message.chat.key).policies().gate_wakes {
            return Outcome::NotAddressed;
        }
        self.hushed(message.chat).unwrap_or(Outcome::Waiting)
    }

    /// Whether a person's message is past `limits.max_age_minutes`. A cool-down does not count against it.
    pub fn too_old(&self, message: &Message, settings: &Settings) -> bool {
        let since = match message.outcome {
            Outcome::CoolingDown { until } => until,
            _ => message.at,
        };
        message.is_from_person() && settings.limits.is_too_old(self.runtime.clock.since(since))
    }
}
