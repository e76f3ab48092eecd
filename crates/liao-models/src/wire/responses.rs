//! OpenAI's Responses, with nothing stored at the provider.

use std::borrow::Cow;

use liao_core::host::MediaKind;
use serde::Serialize;
use serde_json::{Value, json, value::RawValue};

use super::{
    read::{Decoder, into_items, items, no_reply, openai_usage, string, take},
    write::{Audio, Body, Contents, Outgoing, Text},
};
use crate::{
    calls::DraftCall,
    conversation::{AssistantTurn, Call, Content, Piece, Turn, is_blank},
    draft::Draft,
    fault::{Fault, Kind},
    quirks::{Quirk, Quirks},
};

const BETWEEN_MESSAGES: &str = "\n\n";

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: &'static str,
        content: Contents<'a, Part<'a>>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a Value>,
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: Contents<'a, Part<'a>>,
    },
    #[serde(untagged)]
    Verbatim(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    InputText { text: &'a str },
    InputImage { image_url: Text<'a>, detail: &'static str },
    InputAudio { input_audio: Audio<'a> },
    InputVideo { video_url: Text<'a> },
    OutputText { text: &'a str },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a RawValue,
    strict: bool,
}

pub(super) fn write(body: &mut Body, outgoing: &Outgoing) {
    let Outgoing { request, quirks, turns, .. } = *outgoing;
    body.field("max_output_tokens", outgoing.max_tokens);
    body.field("store", false);
    // Models that do not reason refuse this, in words that switch the echo off.
    body.optional("include", quirks.echoes().then_some(["reasoning.encrypted_content"]));
    body.optional("prompt_cache_key", outgoing.cache_key());
    let tools = request.tools.iter();
    body.list(
        "tools",
        tools.map(|t| Tool { name: &t.name, description: &t.description, parameters: &t.parameters, strict: false }),
    );
    body.optional("tool_choice", quirks.demands_call(request).then_some("required"));
    body.optional("instructions", outgoing.system());
    let mut input = Vec::with_capacity(turns.len());
    for turn in turns {
        match turn {
            Turn::User(pieces) => input.push(Item::Message { role: "user", content: contents(pieces, quirks) }),
            Turn::Assistant(spoken) => replay(spoken, quirks, &mut input),
            Turn::Result { call_id, pieces, .. } => {
                input.push(Item::FunctionCallOutput { call_id, output: contents(pieces, quirks) });
            }
        }
    }
    body.field("input", input);
}

fn contents<'a>(pieces: &'a [Piece<'a>], quirks: Quirks) -> Contents<'a, Part<'a>> {
    Contents::of(pieces, |piece| match piece.content {
        Content::Text(ref text) => Part::InputText { text },
        Content::Media(MediaKind::Image, blob) => Part::InputImage { image_url: Text::DataUrl(blob), detail: "auto" },
        Content::Media(MediaKind::Audio, blob) => Part::InputAudio { input_audio: Audio::new(blob, quirks) },
        Content::Media(MediaKind::Video, blob) => Part::InputVideo { video_url: Text::DataUrl(blob) },
    })
}

/// Replays a turn's own items while they still say what the transcript says, and otherwise writes it anew.
fn replay<'a>(spoken: &'a AssistantTurn<'a>, quirks: Quirks, input: &mut Vec<Item<'a>>) {
    let called = |id, call: &'a Call<'a>| Item::FunctionCall {
        id,
        call_id: &call.id,
        name: &call.name,
        arguments: call.arguments.get(),
    };
    let own = items(&spoken.echo["items"]);
    let agrees = !own.is_empty()
        && own.iter().filter(|item| is_call(item)).count() == spoken.calls.len()
        && text_of(own).trim() == spoken.text.trim();
    if agrees {
        let mut calls = spoken.calls.iter();
        input.extend(own.iter().filter_map(|item| match is_call(item) {
            true => calls.next().map(|call| called(item.get("id"), call)),
            false => Some(Item::Verbatim(Cow::Borrowed(item))),
        }));
        return;
    }
    if quirks.has(Quirk::EmptyReasoning) {
        let empty =
            json!({ "type": "reasoning", "summary": [], "content": [{ "type": "reasoning_text", "text": "-" }] });
        input.push(Item::Verbatim(Cow::Owned(empty)));
    }
    if !spoken.text.is_empty() {
        let content = Contents::Parts(vec![Part::OutputText { text: &spoken.text }]);
        input.push(Item::Message { role: "assistant", content });
    }
    input.extend(spoken.calls.iter().map(|call| called(None, call)));
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}

fn is_reasoning(item: &Value) -> bool {
    item["type"] == "reasoning"
}

fn text_of(output: &[Value]) -> String {
    fn words(part: &Value) -> &str {
        string(part.get("text").unwrap_or(&part["refusal"]))
    }
    let messages = output.iter().filter(|item| item["type"] == "message");
    let texts = messages.map(|message| items(&message["content"]).iter().map(words).collect::<String>());
    texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(BETWEEN_MESSAGES)
}

#[derive(Default)]
pub(super) struct Reader {
    output: Vec<Value>,
    /// The text so far, before scrubbing.
    streamed: String,
    message_ended: bool,
}

impl Decoder for Reader {
    fn whole(&mut self, mut response: Value, draft: &mut Draft) -> Result<(), Fault> {
        draft.usage = openai_usage(&response["usage"]);
        Fault::within(&response).map_or(Ok(()), Err)?;
        match string(&response["status"]) {
            "incomplete" => {
                draft.finish_reason = Some("max_output_tokens".into());
                draft.set_finish_reason(&response["incomplete_details"]["reason"]);
            }
            "completed" | "" if response["output"].is_array() || !self.output.is_empty() => {}
            "completed" | "" => return Err(no_reply()),
            status => return Err(Fault::new(Kind::Passing, format!("the response is `{status}`"))),
        }
        // Some relays leave the final event's items out.
        if !items(&response["output"]).is_empty() {
            self.output = into_items(take(&mut response, "output"));
        }
        let text = text_of(&self.output);
        let rest = text.strip_prefix(&self.streamed).unwrap_or_else(|| {
            if !text.is_empty() {
                draft.clear_text();
            }
            &text
        });
        if self.output.iter().any(is_reasoning) {
            draft.saw_reasoning();
        }
        draft.push_text(rest);
        for item in self.output.iter().filter(|item| is_call(item)) {
            let mut call = DraftCall::new(string(&item["call_id"]), string(&item["name"]), None);
            call.add_arguments(&item["arguments"]);
            draft.start_call(call)?;
        }
        draft.done = true;
        Ok(())
    }

    fn event(&mut self, mut event: Value, draft: &mut Draft) -> Result<(), Fault> {
        match string(&event["type"]).trim_start_matches("response.") {
            "output_text.delta" => {
                let gap = if std::mem::take(&mut self.message_ended) { BETWEEN_MESSAGES } else { "" };
                for text in [gap, string(&event["delta"])] {
                    self.streamed.push_str(text);
                    draft.push_text(text);
                }
            }
            "output_item.added" if is_reasoning(&event["item"]) => draft.saw_reasoning(),
            "output_item.done" => {
                self.message_ended = !self.streamed.is_empty();
                if is_reasoning(&event["item"]) {
                    draft.saw_reasoning();
                }
                self.output.push(take(&mut event, "item"));
            }
            "completed" | "incomplete" | "failed" => self.whole(take(&mut event, "response"), draft)?,
            _ => {}
        }
        Ok(())
    }

    fn echo(&mut self, _: &mut Draft) -> Value {
        let mut output = std::mem::take(&mut self.output);
        output.retain(|item| is_reasoning(item) || is_call(item) || !is_blank(&text_of(std::slice::from_ref(item))));
        // Reasoning is refused without the item that followed it, or as a bare id.
        while output.pop_if(|item| is_reasoning(item)).is_some() {}
        let has_content =
            |item: &Value| !string(&item["encrypted_content"]).is_empty() || item["content"][0].is_object();
        let replayable = output.iter().filter(|item| is_reasoning(item)).all(has_content);
        if !replayable || !output.iter().any(|item| is_reasoning(item) || item["phase"].is_string()) {
            return Value::Null;
        }
        for call in output.iter_mut().filter(|item| is_call(item)).filter_map(Value::as_object_mut) {
            call.retain(|field, _| field == "type" || field == "id");
        }
        json!({ "items": output })
    }
}
