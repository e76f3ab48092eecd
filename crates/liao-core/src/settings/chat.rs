//! `[chat]`: how the bot behaves in a chat.

use std::path::PathBuf;

use jiff::{Timestamp, tz::TimeZone};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{BadSetting, FollowUps, Gate, Persona, Talkativeness, Welcome, check_range};
use crate::{model::Task, permissions::Permissions};

/// A preset of the three policies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Answers when addressed.
    #[default]
    Assistant,
    /// Listens, and decides when to speak.
    Companion,
}

/// The three policies that the engine goes by. It never sees a mode's name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Policies {
    /// Whether a group's talk can wake the chat through the gate, rather than only an addressed message.
    pub gate_wakes: bool,
    /// Whether plain text is the answer, rather than a mistake.
    pub plain_text_answers: bool,
    /// Whether a turn of actions only ends the run, rather than only a turn without calls.
    pub actions_end_run: bool,
}

/// `[chat]`, or one chat's table laid over it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChatSettings {
    /// Assistant or companion.
    pub mode: Mode,
    /// A persona for this chat, in place of the bot's.
    pub persona_file: Option<PathBuf>,
    /// The persona that it was given. To show it to a model, use [`persona_text`](Self::persona_text).
    #[serde(skip)]
    pub persona: Persona,
    /// The most tokens of a character card's keyed lorebook entries in one request.
    pub lore_tokens: u64,
    /// Entries like those of `[permissions]`, which come before them. They are read from the bot's settings, never
    /// from a session's options.
    pub permissions: Permissions,
    /// The names of the intent matchers that apply. If unset, all do.
    pub intents: Option<Vec<String>>,
    /// The chat's input and output tokens in a day, in place of `limits.chat_daily_tokens`; 0 means no limit.
    pub daily_tokens: Option<u64>,
    /// The chat's money in a day, in place of `limits.chat_daily_cost`; 0 means no limit.
    pub daily_cost: Option<f64>,
    /// The dotted keys that the chat's own table sets, rather than `[chat]`.
    #[serde(skip)]
    pub own_keys: Vec<String>,
    /// A group message that starts with one of these is addressed to the bot.
    pub wake_prefixes: Vec<String>,
    /// The knowledge bases that it answers from: names of folders under `knowledge/`.
    pub knowledge: Vec<String>,
    /// Addressed messages this many milliseconds apart or less are answered together.
    pub debounce_ms: u64,
    /// How many overheard lines come along as context.
    pub history_lines: usize,
    /// Whether the `memory` plugin learns from the talk: from all of it for a companion, else from what the bot is told.
    pub learn: bool,
    /// How a line shows its time, in `strftime` notation.
    pub time_format: String,
    /// The most model calls in one run.
    pub max_turns: u32,
    /// How an answer is split into messages.
    pub split: Split,
    /// How long a message takes to type.
    pub typing: Typing,
    /// The task, or the `provider/model`, that talks in this chat.
    pub actor_task_name: Task,
    /// The task of sub-agents.
    pub sub_actor_task_name: Task,
    /// Whether the chat rests after `stop_conversation`.
    pub enable_cooldown: bool,
    /// Whether a companion's turn of actions only ends the run without another model call.
    pub enable_action_suspend: bool,
    /// Whether a batch may pass the gate by chance, without a judge.
    pub enable_programmatic_controller: bool,
    /// Whether the bot may start sub-agents.
    pub enable_sub_agent_collaboration: bool,
    /// Whether an addressed message may end a rest early.
    pub enable_stop_direct_message_wake: bool,
    /// The chance that it does.
    pub stop_direct_message_wake_probability: f64,
    /// Whether pictures go into the request, for a model that takes them. If unset, they do unless the `vision`
    /// task is set.
    pub native_multimodal: Option<bool>,
    /// Whether a voice message is answered by voice, if the `speech` task is set and the answer can be read aloud.
    pub voice_replies: bool,
    /// Guidance on how to behave.
    pub theme_guide: ThemeGuide,
    /// Whether the list of things never to do is repeated briefly after new messages.
    pub negative_behavior_reinforcement: bool,
    /// Things never to do, beside those that the persona lists.
    pub negative_behaviors: Vec<String>,
    /// Whether replies are streamed.
    pub enable_llm_stream: bool,
    /// When a line without an @ is taken for a follow-up to the bot.
    pub follow_ups: FollowUps,
    /// When a companion considers a group's talk.
    pub gate: Gate,
    /// How much a companion may say unprompted.
    pub talkativeness: Talkativeness,
    /// Whether what a companion would say unprompted appears only in the dashboard. Addressed messages are answered.
    pub shadow: bool,
    /// The skills that the chat may use, by the names of their folders under `skills/`. If unset, all of them.
    pub skills: Option<Vec<String>>,
    /// The greeting for those who join a group, in which `{at}`, `{name}` and `{group}` are filled in. If empty, there is
    /// none.
    pub welcome: Welcome,
    /// Whether the model greets newcomers in the persona's words. `welcome` is then what it should get across.
    pub welcome_in_persona: bool,
    /// After this many seconds without an answer, the bot shows that it is working on one; 0 means never.
    pub working_sign_seconds: u32,
}

impl Default for ChatSettings {
    fn default() -> Self {
        Self {
            mode: Mode::Assistant,
            persona_file: None,
            persona: Persona::default(),
            lore_tokens: 2000,
            permissions: Permissions::default(),
            intents: None,
            daily_tokens: None,
            daily_cost: None,
            own_keys: Vec::new(),
            wake_prefixes: Vec::new(),
            knowledge: Vec::new(),
            debounce_ms: 800,
            history_lines: 20,
            learn: true,
            time_format: "%H:%M".into(),
            max_turns: 16,
            split: Split::default(),
            typing: Typing::default(),
            actor_task_name: Task::Actor,
            sub_actor_task_name: Task::Worker,
            enable_cooldown: false,
            enable_action_suspend: true,
            enable_programmatic_controller: true,
            enable_sub_agent_collaboration: false,
            enable_stop_direct_message_wake: false,
            stop_direct_message_wake_probability: 0.0,
            native_multimodal: None,
            voice_replies: false,
            theme_guide: ThemeGuide::default(),
            negative_behavior_reinforcement: true,
            negative_behaviors: Vec::new(),
            enable_llm_stream: false,
            follow_ups: FollowUps::default(),
            gate: Gate::default(),
            talkativeness: Talkativeness::default(),
            shadow: false,
            skills: None,
            welcome: Welcome::default(),
            welcome_in_persona: false,
            working_sign_seconds: 6,
        }
    }
}

impl ChatSettings {
    /// The policies that the mode stands for.
    pub fn policies(&self) -> Policies {
        let companion = self.mode == Mode::Companion;
        Policies {
            gate_wakes: companion,
            plain_text_answers: !companion,
            actions_end_run: companion && self.enable_action_suspend,
        }
    }

    /// Checks that each value is in its range.
    pub fn validate(&self) -> Result<(), BadSetting> {
        let gate = &self.gate;
        let ranges = [
            ("daily_cost", self.daily_cost.unwrap_or_default(), 1e9),
            ("debounce_ms", self.debounce_ms as f64, 60_000.0),
            ("history_lines", self.history_lines as f64, 1000.0),
            ("max_turns", self.max_turns.into(), 200.0),
            ("typing.base_speed", self.typing.base_speed, 10.0),
            ("typing.speed_offset", self.typing.speed_offset, 10.0),
            ("typing.max_seconds", self.typing.max_seconds, 120.0),
            ("stop_direct_message_wake_probability", self.stop_direct_message_wake_probability, 1.0),
            ("follow_ups.answer_over", self.follow_ups.answer_over, 1.0),
            ("follow_ups.judge_over", self.follow_ups.judge_over, 1.0),
            ("gate.pause_seconds", gate.pause_seconds, 3600.0),
            ("gate.max_wait_seconds", gate.max_wait_seconds, 3600.0),
            ("gate.rest_pauses", gate.rest_pauses, 100.0),
            ("gate.base_bypass_probability", gate.base_bypass_probability, 1.0),
            ("gate.name_bonus", gate.name_bonus, 1.0),
            ("gate.alias_bonus", gate.alias_bonus, 1.0),
            ("gate.unread_bonus", gate.unread_bonus, 1.0),
            ("gate.just_spoke_bonus", gate.just_spoke_bonus, 1.0),
            ("gate.just_spoke_seconds", gate.just_spoke_seconds, 3600.0),
            ("gate.context_lines", gate.context_lines as f64, 100.0),
            ("talkativeness.max_share", self.talkativeness.max_share, 1.0),
        ];
        ranges.into_iter().try_for_each(|(key, value, most)| check_range(key, value, most))?;
        let bad = |key, problem: String| Err(BadSetting { key, problem });
        if self.max_turns == 0 {
            return bad("max_turns", "must be at least 1".into());
        }
        if self.wake_prefixes.iter().any(|prefix| prefix.trim().is_empty()) {
            return bad("wake_prefixes", "must not hold a blank prefix, which every message would match".into());
        }
        self.welcome.validate()?;
        if self.split.delimiter.is_empty() {
            return bad("split.delimiter", "must not be empty; set `enable = false` to send answers whole".into());
        }
        match jiff::fmt::strtime::format(&self.time_format, &Timestamp::UNIX_EPOCH.to_zoned_datetime(TimeZone::UTC)) {
            Ok(_) => Ok(()),
            Err(error) => bad("time_format", format!("is not a format such as \"%H:%M\": {error}")),
        }
    }
}

/// How an answer is split into messages.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Split {
    /// Whether it is split at all.
    pub enable: bool,
    /// Where it is split, except inside a code block.
    pub delimiter: String,
    /// An answer of more characters than this is sent as one merged forward.
    pub forward_over: usize,
}

impl Default for Split {
    fn default() -> Self {
        Self { enable: true, delimiter: "\n\n".into(), forward_over: 1500 }
    }
}

/// How long a message takes to type: its length times a speed drawn from `base_speed ± speed_offset`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Typing {
    /// Whether messages wait at all.
    pub enable: bool,
    /// Seconds for each character.
    pub base_speed: f64,
    /// How far the speed varies either way.
    pub speed_offset: f64,
    /// The longest that one message waits.
    pub max_seconds: f64,
}

impl Default for Typing {
    fn default() -> Self {
        Self { enable: true, base_speed: 0.05, speed_offset: 0.02, max_seconds: 5.0 }
    }
}

/// Guidance on how to behave, added to the system prompt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThemeGuide {
    /// For private chats.
    pub private: String,
    /// For groups.
    pub group: String,
}
