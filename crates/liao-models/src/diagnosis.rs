//! Which quirk would explain why a request failed.

use liao_core::model::{Entry, ModelRequest};

use crate::{
    fault::{Fault, Kind},
    protocol::Protocol,
    provider::Model,
    quirks::{Quirk, Quirks},
};

/// Words of an error, in lower case, and what they reveal. The first that is new to a request is tried.
const TELLS: &[(&[&str], Quirk)] = &[
    (&["tool_choice", "tool choice", "toolchoice", "function_calling_config"], Quirk::NoDemands),
    (&["max_completion_tokens"], Quirk::CompletionTokens),
    (&["must be passed back", "reasoning_content is missing"], Quirk::EmptyReasoning),
    (&["must be passed back", "reasoning_content is missing"], Quirk::BlankReasoning),
    (&["thought_signature", "thought signature", "should be non-empty for object"], Quirk::Gemini),
    (&["stream_options", "include_usage"], Quirk::NoStreamOptions),
    (&["only support stream", "non-streaming call", "stream must be", "streaming is required"], Quirk::StreamOnly),
    (&["effort", "enable_thinking", "output_config", "thinking.type", "cannot be disabled"], Quirk::FixedThinking),
    (&["reasoning_effort"], Quirk::NoEffortWithTools),
    (&["cache_control"], Quirk::NoCacheMarkers),
    (&["prompt_cache_key"], Quirk::NoCacheKey),
    (&["toolconfig", "`tools=` param"], Quirk::CallsNeedTools),
    (&["bound to a different conversation"], Quirk::BoundThinking),
    (&["reasoning_content", "property 'reasoning'", "encrypted content is not supported"], Quirk::NoEcho),
    (&["signature", "encrypted", "thinking", "reasoning"], Quirk::StaleEcho),
];

/// A request that failed.
pub(crate) struct Refused<'a> {
    pub(crate) request: &'a ModelRequest,
    pub(crate) model: &'a Model,
    /// The quirks that it was made with.
    pub(crate) used: Quirks,
}

impl Refused<'_> {
    /// One more quirk that the error's words point to.
    pub(crate) fn explain(&self, fault: &Fault) -> Option<Quirk> {
        let mut told = TELLS.iter().filter(|(words, _)| fault.says(words)).map(|(_, quirk)| *quirk);
        told.find(|&quirk| self.would_change(quirk))
    }

    /// A quirk that leaves out something that the request can do without, for an error that names no cause.
    pub(crate) fn guess(&self, fault: &Fault) -> Option<Quirk> {
        let has_other_cause =
            matches!(fault.kind, Kind::Overflow | Kind::Filtered | Kind::BadKey | Kind::NoCredit | Kind::RateLimited);
        // Servers fail at a demand in many ways, and giving it up costs nothing. Thinking at length does.
        let guesses = [(Quirk::NoDemands, !has_other_cause), (Quirk::FixedThinking, fault.is_refusal())];
        guesses.into_iter().find(|&(quirk, fits)| fits && self.would_change(quirk)).map(|(quirk, _)| quirk)
    }

    /// A refused request is never sent again as it was.
    fn would_change(&self, quirk: Quirk) -> bool {
        let Self { request, model, used } = *self;
        let protocol = model.provider.protocol;
        let chat = protocol == Protocol::OpenaiCompletions;
        // The operator's fields replace liao's.
        let is_ours = |field| !model.settings.extra_body.contains_key(field);
        let mut turns = request.history.iter().filter_map(|entry| match &**entry {
            Entry::Assistant(said) => Some(said),
            _ => None,
        });
        match quirk {
            _ if used.has(quirk) => false,
            Quirk::StaleEcho if !used.echoes() => false,
            Quirk::Gemini => chat,
            Quirk::NoDemands => used.demands_call(request) && is_ours("tool_choice"),
            Quirk::FixedThinking => {
                model.thinking_field(request, used) != model.thinking_field(request, used.with(quirk))
            }
            Quirk::CompletionTokens => chat && is_ours("max_completion_tokens"),
            Quirk::NoStreamOptions => {
                chat && (request.stream || used.has(Quirk::StreamOnly)) && is_ours("stream_options")
            }
            Quirk::NoEffortWithTools => chat && !request.tools.is_empty() && is_ours("reasoning_effort"),
            Quirk::EmptyReasoning => turns.next().is_some(),
            Quirk::BlankReasoning => chat && turns.next().is_some(),
            Quirk::StreamOnly => !request.stream,
            Quirk::NoCacheKey => request.chat.is_some() && is_ours("prompt_cache_key"),
            Quirk::CallsNeedTools => request.tools.is_empty() && turns.any(|said| !said.calls.is_empty()),
            Quirk::BoundThinking => protocol == Protocol::AnthropicMessages,
            Quirk::StaleEcho | Quirk::NoEcho => {
                protocol == Protocol::OpenaiResponses || turns.any(|said| model.own_echo(said).is_some())
            }
            Quirk::NoCacheMarkers => true,
            Quirk::UnopenedThink | Quirk::StartsClean | Quirk::AudioAsUrl | Quirk::VoiceInChat => false,
        }
    }
}
