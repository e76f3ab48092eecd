//! Where a model departs from its protocol: guessed from its name and service, then learned from its errors.

use liao_core::{Entry, ModelRequest};

use crate::{ModelSettings, Preset, Protocol, fault::Fault, provider::Model};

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
    /// Wants audio as a `data:` address instead of bare base64.
    AudioAsUrl,
    /// Refuses a `tool_choice` that demands a call.
    NoDemands,
}

/// Words of an error, in lower case, and what they reveal. The first that is new to a request is tried.
const TELLS: &[(&[&str], Quirk)] = &[
    (&["tool_choice", "tool choice", "toolchoice", "function_calling_config"], Quirk::NoDemands),
    (&["max_completion_tokens"], Quirk::CompletionTokens),
    (&["must be passed back", "reasoning_content is missing"], Quirk::EmptyReasoning),
    (&["must be passed back", "reasoning_content is missing"], Quirk::BlankReasoning),
    (&["thought_signature", "thought signature", "should be non-empty for object"], Quirk::Gemini),
    (&["stream_options", "include_usage"], Quirk::NoStreamOptions),
    (&["only support stream", "non-streaming call", "stream must be", "streaming is required"], Quirk::StreamOnly),
    (&["reasoning_effort"], Quirk::NoEffortWithTools),
    (&["cache_control"], Quirk::NoCacheMarkers),
    (&["prompt_cache_key"], Quirk::NoCacheKey),
    (&["toolconfig", "`tools=` param"], Quirk::CallsNeedTools),
    (&["bound to a different conversation"], Quirk::BoundThinking),
    (&["reasoning_content", "property 'reasoning'", "encrypted content is not supported"], Quirk::NoEcho),
    (&["signature", "encrypted", "thinking", "reasoning"], Quirk::StaleEcho),
];

impl Quirk {
    /// Whether it would change a request made with `used`. A refused request is never sent again as it was.
    fn bears_on(self, used: Quirks, request: &ModelRequest, model: &Model) -> bool {
        let protocol = model.provider.protocol;
        let chat = protocol == Protocol::OpenaiCompletions;
        // The operator's fields replace liao's.
        let is_ours = |field| !model.settings.extra_body.contains_key(field);
        let mut turns = request.history.iter().filter_map(|entry| match &**entry {
            Entry::Assistant(said) => Some(said),
            _ => None,
        });
        match self {
            Self::Gemini => chat,
            Self::NoDemands => used.demands_call(request) && is_ours("tool_choice"),
            Self::CompletionTokens => chat && is_ours("max_completion_tokens"),
            Self::NoStreamOptions => {
                chat && (request.stream || used.has(Self::StreamOnly)) && is_ours("stream_options")
            }
            Self::NoEffortWithTools => chat && !request.tools.is_empty() && is_ours("reasoning_effort"),
            Self::EmptyReasoning => turns.next().is_some(),
            Self::BlankReasoning => chat && turns.next().is_some(),
            Self::StreamOnly => !request.stream,
            Self::NoCacheKey => request.chat.is_some() && is_ours("prompt_cache_key"),
            Self::CallsNeedTools => request.tools.is_empty() && turns.any(|said| !said.calls.is_empty()),
            Self::BoundThinking => protocol == Protocol::AnthropicMessages,
            Self::StaleEcho | Self::NoEcho => {
                protocol == Protocol::OpenaiResponses || turns.any(|said| model.own_echo(said).is_some())
            }
            Self::NoCacheMarkers | Self::UnopenedThink | Self::AudioAsUrl => true,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Quirks(u32);

impl Quirks {
    pub(crate) fn guess(service: Option<&Preset>, protocol: Protocol, model: &ModelSettings) -> Self {
        let name = model.name.to_lowercase();
        let service = service.map_or("", |preset| preset.name);
        let named = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let anthropic = protocol == Protocol::AnthropicMessages;
        [
            (Quirk::EmptyReasoning, matches!(service, "deepseek" | "kimi")),
            (Quirk::Gemini, service == "gemini"),
            (Quirk::NoCacheMarkers, !anthropic && !named(&["claude"])),
            (Quirk::NoCacheKey, service != "openai"),
            (Quirk::CallsNeedTools, anthropic),
            (Quirk::AudioAsUrl, service == "qwen"),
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

    /// Something that the request can do without, for a failure that names no cause.
    pub(crate) fn dispensable(self, request: &ModelRequest, model: &Model) -> Option<Quirk> {
        [Quirk::NoDemands].into_iter().find(|&quirk| !self.has(quirk) && quirk.bears_on(self, request, model))
    }

    /// One more quirk that would explain why a request made with these was refused.
    pub(crate) fn explain(self, fault: &Fault, request: &ModelRequest, model: &Model) -> Option<Quirk> {
        let is_new = |quirk| !self.has(quirk) && (quirk != Quirk::StaleEcho || self.echoes());
        let mut told = TELLS.iter().filter(|(words, _)| fault.says(words)).map(|(_, quirk)| *quirk);
        told.find(|&quirk| is_new(quirk) && quirk.bears_on(self, request, model))
    }

    /// Adds what a successful request has proved.
    pub(crate) fn learn(&mut self, proved: Self) {
        self.0 |= proved.0 & !Self::default().with(Quirk::StaleEcho).0;
    }
}
