//! What became of a message, and why.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{ChatKey, Language, Seq, Settings, Task};

/// The stored answer to "what became of this message, and why?".
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Outcome {
    /// Logged; message hooks have yet to see it.
    Received,
    /// Waiting for a run or for the gate.
    Waiting,
    /// Overheard.
    NotAddressed,
    /// An allow or deny list shuts out the chat or the sender.
    ChatNotAllowed {
        /// The list.
        setting: String,
    },
    /// A command or a message hook took it.
    Consumed {
        /// Its signature.
        by: String,
    },
    /// Its sender took it back before it was dealt with. A run in flight goes on.
    Recalled,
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
        reason: String,
        /// The setting responsible, if one is.
        setting: Option<String>,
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
    /// The model wrote plain text where only tools speak, and that was not posted.
    NotPosted,
    /// No model gave an answer. An addressed message is tried again until it is too old.
    ProviderFailed {
        /// What went wrong.
        cause: String,
    },
    /// A provider's content filter refused it. It stays out of later requests.
    Refused,
    /// The run made all the model calls that it may, without an answer.
    TooManySteps,
    /// The run was ended early.
    Aborted {
        /// The signature of the hook, or the command, that ended it.
        by: String,
        /// Why.
        reason: String,
    },
    /// The answer is in the outbox.
    Sending,
    /// The platform confirmed the answer.
    Sent,
    /// The answer went on the wire and no confirmation came. It is not sent again.
    SendUnconfirmed,
    /// The platform refused the answer.
    SendFailed {
        /// What it said.
        cause: String,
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
    /// What this outcome means for later runs.
    pub fn attention(&self) -> Attention {
        use Outcome::*;
        match self {
            Received => Attention::Screening,
            Waiting | CoolingDown { .. } | Delayed { .. } => Attention::Due,
            ProviderFailed { .. } => Attention::Held,
            NotAddressed | Declined { .. } | Muted | Quiet | Expired | OverBudget { .. } => Attention::Context,
            Merged { .. } | RateLimited { .. } | Passed | Sending | Sent | SendUnconfirmed | SendFailed { .. } => {
                Attention::Done
            }
            Blocked | Flooded | TooManySteps | NotPosted => Attention::Done,
            ChatNotAllowed { .. } | Consumed { .. } | Recalled | Refused | Aborted { .. } => Attention::Hidden,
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
        matches!(self, Self::Consumed { by } if by.split(':').nth(1) == Some("command"))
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
            CoolingDown { .. } => Some("chat.enable_cooldown"),
            Expired => Some("limits.max_age_minutes"),
            ProviderFailed { .. } => Some("tasks.actor"),
            TooManySteps => Some("chat.max_turns"),
            Blocked => Some("limits.blocked_words"),
            _ => None,
        }
    }

    /// One line that anyone may read.
    pub fn summary(&self, language: Language) -> &'static str {
        use Outcome::*;
        let (chinese, english) = match self {
            Received | Waiting => ("正在处理", "Being handled"),
            NotAddressed => ("没有叫到我", "Not addressed to me"),
            ChatNotAllowed { .. } => ("不在允许的范围内", "This chat or sender is not allowed"),
            Consumed { .. } => ("已由命令或插件处理", "Handled by a command or plugin"),
            Recalled => ("消息已撤回", "Recalled by its sender"),
            Merged { .. } => ("和另一条消息一起处理了", "Handled together with another message"),
            Declined { .. } => ("判断后决定不插话", "Decided not to join in"),
            CoolingDown { .. } => ("休息中，稍后处理", "Resting; it will be handled afterwards"),
            Delayed { .. } => ("消息太频繁，稍后处理", "Too many messages, too quickly; it is handled afterwards"),
            RateLimited { .. } | Flooded => ("消息太频繁", "Too many messages, too quickly"),
            OverBudget { .. } => ("今天的额度用完了", "Today's budget is spent"),
            Muted => ("我被禁言了", "Muted in this group"),
            Quiet => ("有人让我安静一会儿", "Asked to keep quiet"),
            Expired => ("消息太久远，不再回复", "Too old to answer"),
            Passed => ("模型看过了，选择不回复", "The model read it and chose not to speak"),
            NotPosted => (
                "模型写了回复，但没有调用 send_text，所以没有发出",
                "The model wrote something without calling send_text, so it was not posted",
            ),
            ProviderFailed { .. } => ("模型调用失败", "The model call failed"),
            Refused => ("被模型服务的内容审核拒绝", "Refused by the provider's content filter"),
            TooManySteps => ("步骤太多，没有做完", "It took too many steps"),
            Aborted { .. } => ("处理被中止", "The run was ended early"),
            Sending => ("回复等待发送", "The answer is about to be sent"),
            Sent => ("已发送", "Sent"),
            SendUnconfirmed => ("已发出，但没有收到确认", "Sent, but never confirmed"),
            SendFailed { .. } => ("发送被平台拒绝", "The platform refused the answer"),
            Blocked => ("回复含有屏蔽词，没有发送", "The answer held a blocked word"),
        };
        language.pick(chinese, english)
    }

    /// Causes and numbers. They can quote a provider, so only admins should see them.
    pub fn detail(&self) -> Option<String> {
        use Outcome::*;
        match self {
            Consumed { by } => Some(by.clone()),
            Declined { reason, .. } => Some(reason.clone()),
            ProviderFailed { cause } | SendFailed { cause } => Some(cause.clone()),
            Aborted { by, reason } => Some(format!("{by}: {reason}")),
            _ => None,
        }
    }
}
