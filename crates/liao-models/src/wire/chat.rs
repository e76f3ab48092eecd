//! Requests in Chat Completions.

use std::borrow::Cow;

use liao_core::{
    host::{Blob, MediaKind},
    tool::ToolSpec,
};
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::write::{Audio, Body, Contents, Markable, Outgoing, Text, markable};
use crate::{
    conversation::{AssistantTurn, Content, Piece, Turn},
    quirks::{Quirk, Quirks},
};

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Message<'a> {
    System { content: Contents<'a, Markable<Part<'a>>> },
    User { content: Contents<'a, Markable<Part<'a>>> },
    Assistant(Assistant<'a>),
    Tool { tool_call_id: &'a str, content: Contents<'a, Markable<Part<'a>>> },
}

#[derive(Serialize)]
struct Assistant<'a> {
    content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_details: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<Call<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: Link<'a> },
    InputAudio { input_audio: Audio<'a> },
    VideoUrl { video_url: Link<'a> },
}

#[derive(Serialize)]
struct Link<'a> {
    url: Text<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Call<'a> {
    id: &'a str,
    function: Called<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Cow<'a, Value>>,
}

#[derive(Serialize)]
struct Called<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    parameters: Option<&'a RawValue>,
}

pub(super) fn write(body: &mut Body, outgoing: &Outgoing) {
    let Outgoing { request, quirks, stream, turns, .. } = *outgoing;
    // The operator may have set the limit under either name.
    if !body.extra.contains_key("max_completion_tokens") {
        let field = if quirks.has(Quirk::CompletionTokens) { "max_completion_tokens" } else { "max_tokens" };
        body.field(field, outgoing.max_tokens);
    }
    if stream && !quirks.has(Quirk::NoStreamOptions) {
        body.field("stream_options", json!({ "include_usage": true }));
    }
    body.optional("prompt_cache_key", outgoing.cache_key());
    body.list("tools", request.tools.iter().map(|spec| tool(spec, quirks)));
    body.optional("tool_choice", quirks.demands_call(request).then_some("required"));
    let system = outgoing.system().map(|text| Message::System {
        content: match quirks.has(Quirk::NoCacheMarkers) {
            true => Contents::Text(Text::Plain(text)),
            false => Contents::Parts(vec![markable(Part::Text { text }, true)]),
        },
    });
    body.list("messages", system.into_iter().chain(turns.iter().map(|turn| message(turn, quirks))));
}

/// A request for the words of a voice message.
pub(crate) fn write_voice(body: &mut Body, audio: &Blob, instruction: Option<&str>, stream: bool, quirks: Quirks) {
    if stream {
        body.field("stream", true);
        body.field("stream_options", json!({ "include_usage": true }));
    }
    let audio = Part::InputAudio { input_audio: Audio::new(audio, quirks) };
    let parts = std::iter::once(audio).chain(instruction.map(|text| Part::Text { text }));
    let content = Contents::Parts(parts.map(|part| markable(part, false)).collect());
    body.field("messages", [Message::User { content }]);
}

fn tool(spec: &ToolSpec, quirks: Quirks) -> Tool<'_> {
    let is_empty = || serde_json::from_str(spec.parameters.get()).is_ok_and(|s: Value| s["properties"] == json!({}));
    let parameters = (!quirks.has(Quirk::Gemini) || !is_empty()).then_some(&*spec.parameters);
    Tool { function: Function { name: &spec.name, description: &spec.description, parameters } }
}

fn message<'a>(turn: &'a Turn<'a>, quirks: Quirks) -> Message<'a> {
    let part = |piece: &'a Piece<'a>| {
        let part = match piece.content {
            Content::Text(ref text) => Part::Text { text },
            Content::Media(MediaKind::Image, blob) => Part::ImageUrl { image_url: Link { url: Text::DataUrl(blob) } },
            Content::Media(MediaKind::Audio, blob) => Part::InputAudio { input_audio: Audio::new(blob, quirks) },
            Content::Media(MediaKind::Video, blob) => Part::VideoUrl { video_url: Link { url: Text::DataUrl(blob) } },
        };
        markable(part, piece.marked)
    };
    let contents = |pieces: &'a [Piece<'a>]| match quirks.has(Quirk::NoCacheMarkers) {
        true => Contents::of(pieces, part),
        false => Contents::Parts(pieces.iter().map(part).collect()),
    };
    match turn {
        Turn::User(pieces) => Message::User { content: contents(pieces) },
        Turn::Assistant(spoken) => Message::Assistant(assistant(spoken, quirks)),
        Turn::Result { call_id, pieces, .. } => Message::Tool { tool_call_id: call_id, content: contents(pieces) },
    }
}

fn assistant<'a>(spoken: &'a AssistantTurn<'a>, quirks: Quirks) -> Assistant<'a> {
    let echo = spoken.echo;
    let no_reasoning = if quirks.has(Quirk::BlankReasoning) { " " } else { "" };
    let calls = spoken.calls.iter().enumerate().map(|(position, call)| {
        let unsigned = || json!({ "google": { "thought_signature": "skip_thought_signature_validator" } });
        let stand_in = (position == 0 && quirks.has(Quirk::Gemini)).then(unsigned).map(Cow::Owned);
        let extra_content = echo["extra_content"].get(call.stored_id).map(Cow::Borrowed).or(stand_in);
        Call { id: &call.id, function: Called { name: &call.name, arguments: call.arguments.get() }, extra_content }
    });
    Assistant {
        content: Some(&*spoken.text).filter(|text| !text.is_empty()),
        reasoning_content: echo["reasoning_content"]
            .as_str()
            .or(quirks.has(Quirk::EmptyReasoning).then_some(no_reasoning)),
        reasoning: echo.get("reasoning"),
        reasoning_details: echo.get("reasoning_details"),
        tool_calls: calls.collect(),
    }
}
