//! What became of a message or a run, and why.

mod cause;
mod trace;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{cause::*, trace::*};
use crate::{
    ids::{ChatKey, Seq},
    model::Task,
    settings::Settings,
};

/// The stored answer to "what became of this message, and why?".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    /// Logged; message hooks have yet to see it.
    Received,
    /// Waiting for a run or for the gate.
    Waiting,
    /// It may be a follow-up to the bot, and waits for the judge.
    Unsure {
        /// The estimated chance that it is.
        for_bot: f64,
    },
    /// Overheard.
    NotAddressed,
    /// An allow or deny list shuts out the chat or the sender.
    ChatNotAllowed {
        /// The list.
        setting: String,
    },
    /// A command or a message hook took it.
    Consumed {
        /// Which.
        #[serde(flatten)]
        by: ConsumedBy,
    },
    /// A bot behind liao answered it.
    AnsweredBy {
        /// That bot's name.
        bot: String,
    },
    /// The operator leaves such messages to a bot behind liao, which has not answered so far.
    LeftTo {
        /// That bot's name.
        bot: String,
    },
    /// Its sender took it back before it was dealt with. A run in flight goes on.
    #[serde(rename = "recalled")]
    TakenBack,
    /// Answered together with another message.
    Merged {
        /// The message whose outcome says how that went.
        into: Seq,
        /// The setting that made it wait for that one, if one did.
        #[serde(default)]
        setting: Option<String>,
    },
    /// The gate kept quiet.
    Declined {
        /// Why, with the numbers that decided.
        #[schemars(with = "String")]
        reason: Cause,
        /// The setting responsible, if one is.
        setting: Option<String>,
    },
    /// The gate started a run for it. This is only ever among a message's earlier outcomes.
    JoinedIn {
        /// Why, with the numbers that decided.
        #[schemars(with = "String")]
        reason: Cause,
    },
    /// The chat is resting; the message is handled afterwards.
    CoolingDown {
        /// The end of the rest.
        #[schemars(with = "String")]
        until: Timestamp,
    },
    /// A rate limit is met; the message is handled afterwards.
    Delayed {
        /// The limit.
        setting: String,
        /// When it is handled at the latest.
        #[schemars(with = "String")]
        until: Timestamp,
    },
    /// Too many messages, too quickly, so it was dropped.
    RateLimited {
        /// The limit.
        setting: String,
    },
    /// Thousands of the chat's messages were waiting for message hooks or look-ups.
    Flooded,
    /// A daily budget is spent.
    OverBudget {
        /// The budget.
        setting: String,
    },
    /// The group has muted the bot.
    Muted,
    /// Someone asked for quiet.
    Quiet,
    /// Too old to answer by the time the bot could.
    Expired,
    /// The model read it and said nothing.
    Passed,
    /// The model said nothing and did something in the chat, such as reacting with an emoji.
    Acted,
    /// The model wrote plain text where only tools speak, and that was not posted.
    NotPosted,
    /// The model had an unprompted remark ready, and dropped it after what was written meanwhile.
    Reconsidered,
    /// The model's unprompted remark was not sent, since the bot had just said the same.
    Repeated,
    /// The model made an unprompted remark on it, which shadow mode kept out of the chat.
    Shadowed,
    /// It is such a remark. Only the operator sees it.
    ShadowRemark,
    /// No model gave an answer. An addressed message is tried again until it is too old.
    ProviderFailed {
        /// What went wrong.
        #[schemars(with = "String")]
        cause: Cause,
    },
    /// A provider's content filter refused it. It stays out of later requests.
    Refused,
    /// The run made all the model calls that it may, without an answer.
    TooManySteps,
    /// The run was ended early.
    Aborted {
        /// The signature of the hook, or the command, that ended it.
        #[schemars(with = "String")]
        by: AbortedBy,
        /// Why.
        #[schemars(with = "String")]
        reason: Cause,
    },
    /// The answer is in the outbox.
    Sending,
    /// The platform allows only replies in this chat, so it is sent when someone next writes there.
    Postponed,
    /// The platform confirmed the answer.
    Sent,
    /// The answer went on the wire and no confirmation came. It is not sent again.
    SendUnconfirmed,
    /// The platform refused the answer.
    SendFailed {
        /// What it said.
        #[schemars(with = "String")]
        cause: Cause,
    },
    /// The answer held a blocked word and was not sent.
    Blocked,
}

/// What an outcome means for later runs. The store indexes messages by it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attention {
    /// Message hooks have yet to see it; no run reads past it.
    Screening,
    /// It wakes the chat.
    Due,
    /// It wakes nobody, but the next run sees it however much was said since.
    Held,
    /// A run sees it if it is among the latest `history_lines`.
    Context,
    /// Dealt with. It can be quoted and searched.
    Done,
    /// No model ever sees it.
    Hidden,
}

impl Outcome {
    /// The outcome of what an order to stop cuts off.
    pub const STOPPED: Self = Self::Aborted { by: AbortedBy::Stop, reason: Cause::Stopped };
    /// The outcome of what a reset cuts off.
    pub const RESET: Self = Self::Aborted { by: AbortedBy::Reset, reason: Cause::Reset };

    /// What this outcome means for later runs.
    pub fn attention(&self) -> Attention {
        use Outcome::*;
        match self {
            Received => Attention::Screening,
            Waiting | Unsure { .. } | JoinedIn { .. } | CoolingDown { .. } | Delayed { .. } => Attention::Due,
            ProviderFailed { .. } => Attention::Held,
            NotAddressed | Declined { .. } | Muted | Quiet | Expired | OverBudget { .. } => Attention::Context,
            AnsweredBy { .. } | LeftTo { .. } => Attention::Context,
            Merged { .. } | RateLimited { .. } | Passed | Sending | Sent | SendUnconfirmed | SendFailed { .. } => {
                Attention::Done
            }
            Acted | Blocked | Postponed | Flooded | TooManySteps | NotPosted | Reconsidered | Repeated | Shadowed => {
                Attention::Done
            }
            ShadowRemark => Attention::Hidden,
            ChatNotAllowed { .. } | Consumed { .. } | TakenBack | Refused | Aborted { .. } => Attention::Hidden,
        }
    }

    /// Whether the message is still on its way, so that another outcome will follow.
    pub fn is_open(&self) -> bool {
        matches!(self.attention(), Attention::Screening | Attention::Due) || *self == Self::Sending
    }

    /// Whether a model may see the message.
    pub fn is_visible(&self) -> bool {
        !matches!(self.attention(), Attention::Hidden | Attention::Screening)
    }

    /// Whether a command took the message.
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Consumed { by: ConsumedBy::Command(_) })
    }

    /// The setting responsible, if one is, by the name under which the chat's settings file has it.
    pub fn setting_in(&self, settings: &Settings, chat: &ChatKey) -> Option<String> {
        let has_own_task = settings.for_chat(chat).actor_task_name != Task::Actor;
        let setting = match self {
            Self::ProviderFailed { .. } if has_own_task => "chat.actor_task_name",
            outcome => outcome.setting()?,
        };
        Some(settings.locate(chat, setting))
    }

    /// The setting responsible, if one is. One of a chat's settings is named as it is under `[chat]`.
    pub fn setting(&self) -> Option<&str> {
        use Outcome::*;
        match self {
            ChatNotAllowed { setting } | RateLimited { setting } | OverBudget { setting } => Some(setting),
            Delayed { setting, .. } => Some(setting),
            Declined { setting, .. } | Merged { setting, .. } => setting.as_deref(),
            NotAddressed => Some("chat.mode"),
            LeftTo { .. } => Some("onebot.downstream.slow_prefixes"),
            CoolingDown { .. } => Some("chat.enable_cooldown"),
            Expired => Some("limits.max_age_minutes"),
            ProviderFailed { .. } => Some("tasks.actor"),
            Shadowed | ShadowRemark => Some("chat.shadow"),
            TooManySteps => Some("chat.max_turns"),
            Blocked => Some("limits.blocked_words"),
            _ => None,
        }
    }

    /// Turns its cause into English text, the form in which programs outside liao get it.
    pub fn spell_out(&mut self) {
        use Outcome::*;
        if let Declined { reason: cause, .. }
        | JoinedIn { reason: cause }
        | Aborted { reason: cause, .. }
        | ProviderFailed { cause }
        | SendFailed { cause } = self
        {
            *cause = Cause::Other(cause.to_string());
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::catalogue::Language;

    fn read(stored: &Value) -> Outcome {
        serde_json::from_str(&stored.to_string()).unwrap()
    }

    #[test]
    fn outcomes_of_schema_1_keep_their_words() {
        for (stored, detail) in [
            (json!({ "kind": "declined", "reason": "judge: small talk", "setting": null }), "judge: small talk"),
            (json!({ "kind": "declined", "reason": "addressed", "setting": "chat.mode" }), "addressed"),
            (json!({ "kind": "provider_failed", "cause": "502" }), "502"),
            (json!({ "kind": "send_failed", "cause": "risk control" }), "risk control"),
            (json!({ "kind": "aborted", "by": "/stop", "reason": "stopped" }), "/stop: stopped"),
            (json!({ "kind": "aborted", "by": "panic", "reason": "oops" }), "panic: oops"),
            (json!({ "kind": "aborted", "by": "p:hook:h", "reason": "no" }), "p:hook:h: no"),
        ] {
            assert_eq!(read(&stored).detail(Language::En).unwrap(), detail);
            assert_eq!(json!(read(&stored)), stored);
        }
        let stopped = read(&json!({ "kind": "aborted", "by": "/stop", "reason": "" }));
        assert!(matches!(stopped, Outcome::Aborted { by: AbortedBy::Stop, .. }));
    }

    #[test]
    fn a_command_is_known_by_what_was_stored_and_in_schema_1_by_its_signature() {
        assert!(read(&json!({ "kind": "consumed", "by": "commands:command:help" })).is_command());
        assert!(!read(&json!({ "kind": "consumed", "by": "command:hook:command" })).is_command());
        let stored = json!(Outcome::Consumed { by: ConsumedBy::Hook("a:command:hook:b".into()) });
        assert_eq!(stored, json!({ "kind": "consumed", "by": "a:command:hook:b", "command": false }));
        assert!(!read(&stored).is_command());
    }

    #[test]
    fn a_cause_is_stored_as_a_value_and_worded_when_it_is_shown() {
        let reason = Cause::AfterRoll { cause: Box::new(Cause::NoVerdict), chance: 0.25, rolled: 0.5 };
        let stored = json!(Outcome::Declined { reason, setting: None });
        let value = json!({ "code": "after_roll", "cause": { "code": "no_verdict" }, "chance": 0.25, "rolled": 0.5 });
        assert_eq!(stored["reason"], value);

        let mut outcome = read(&stored);
        let english = "the judge's answer was not a verdict (chance to skip the judge 0.25, rolled 0.50)";
        assert_eq!(outcome.detail(Language::En).unwrap(), english);
        assert_eq!(outcome.detail(Language::Zh).unwrap(), "判断模型没有给出结论（跳过判断的概率 0.25，随机数 0.50）");
        outcome.spell_out();
        assert_eq!(json!(outcome), json!({ "kind": "declined", "reason": english, "setting": null }));
    }
}
