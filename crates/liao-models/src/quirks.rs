//! Where a model departs from its protocol: guessed from its name and service, then learned from its errors.

use liao_core::model::ModelRequest;

use crate::{presets::Preset, protocol::Protocol, settings::ModelSettings};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Quirk {
    /// Wants `max_completion_tokens`. Never assumed, since DeepSeek silently ignores that field.
    CompletionTokens,
    /// Wants reasoning on every assistant message, if only an empty one.
    EmptyReasoning,
    /// Takes an empty reasoning for a missing one, but a space will do.
    BlankReasoning,
    /// Gemini: wants a signature on calls that others made, and no empty `parameters`.
    Gemini,
    /// Answers only as a stream.
    StreamOnly,
    /// Refuses `stream_options`.
    NoStreamOptions,
    /// Takes tools only with `reasoning_effort: "none"`.
    NoEffortWithTools,
    /// Takes no `cache_control`.
    NoCacheMarkers,
    /// Takes no `prompt_cache_key`.
    NoCacheKey,
    /// Refuses calls in the history of a request that offers no tools.
    CallsNeedTools,
    /// Binds thinking to all that came before it, and must be told to drop what no longer fits.
    BoundThinking,
    /// Refuses the reasoning in this conversation. Others may be fine, so this one is not remembered.
    StaleEcho,
    /// Refuses all echoed reasoning.
    NoEcho,
    /// Starts in the middle of its reasoning, and marks only the end.
    UnopenedThink,
    /// Is known to start with its answer or an opening tag, so that a stream need not wait for a closing one.
    StartsClean,
    /// Wants audio as a `data:` address instead of bare base64.
    AudioAsUrl,
    /// Refuses a `tool_choice` that demands a call.
    NoDemands,
    /// Refuses the field that turns its thinking down.
    FixedThinking,
    /// Transcribes through Chat Completions.
    VoiceInChat,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Quirks(u32);

impl Quirks {
    pub(crate) fn guess(service: Option<&Preset>, protocol: Protocol, model: &ModelSettings) -> Self {
        let name = model.name.to_lowercase();
        let is_known = service.is_some_and(|preset| preset.model(&model.name).is_some());
        let service = service.map_or("", |preset| preset.name);
        let named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let anthropic = protocol == Protocol::AnthropicMessages;
        [
            (Quirk::EmptyReasoning, matches!(service, "deepseek" | "kimi")),
            (Quirk::Gemini, service == "gemini"),
            (Quirk::NoCacheMarkers, !anthropic && !named(&["claude"])),
            (Quirk::NoCacheKey, service != "openai"),
            (Quirk::CallsNeedTools, anthropic),
            (Quirk::AudioAsUrl, service == "qwen" || name.starts_with("qwen3-asr-flash")),
            (Quirk::VoiceInChat, matches!(service, "qwen" | "gemini") || name.starts_with("qwen3-asr-flash")),
            (Quirk::StartsClean, model.unopened_think.map_or(is_known, |unopened| !unopened)),
            (Quirk::UnopenedThink, model.unopened_think.unwrap_or(named(&["-r1", "qwq", "think", "minimax"]))),
        ]
        .into_iter()
        .filter(|(_, applies)| *applies)
        .fold(Self::default(), |quirks, (quirk, _)| quirks.with(quirk))
    }

    pub(crate) fn has(self, quirk: Quirk) -> bool {
        self.with(quirk) == self
    }

    pub(crate) fn with(self, quirk: Quirk) -> Self {
        Self(self.0 | 1 << quirk as u32)
    }

    pub(crate) fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub(crate) fn echoes(self) -> bool {
        !self.has(Quirk::StaleEcho) && !self.has(Quirk::NoEcho)
    }

    pub(crate) fn demands_call(self, request: &ModelRequest) -> bool {
        request.must_call && !request.tools.is_empty() && !self.has(Quirk::NoDemands)
    }

    /// Adds what a successful request has proved.
    pub(crate) fn learn(&mut self, proved: Self) {
        self.0 |= proved.0 & !Self::default().with(Quirk::StaleEcho).0;
    }
}
