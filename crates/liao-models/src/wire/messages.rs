//! Anthropic's Messages.

use std::borrow::Cow;

use liao_core::model::Usage;
use reqwest::RequestBuilder;
use serde::Serialize;
use serde_json::{Map, Value, json, value::RawValue};

use super::{
    read::{Decoder, append, count, into_items, items, no_reply, string, take},
    write::{Body, Contents, Markable, Outgoing, Text, markable},
};
use crate::{
    calls::DraftCall,
    conversation::{AssistantTurn, Content, Piece, Turn},
    draft::Draft,
    fault::Fault,
    quirks::{Quirk, Quirks},
};

#[derive(Serialize)]
struct Message<'a> {
    role: &'static str,
    content: Vec<Markable<Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: Contents<'a, Block<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Verbatim(Cow<'a, Value>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct Source<'a> {
    media_type: &'a str,
    data: Text<'a>,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a RawValue,
}

fn drops_stale_thinking(outgoing: &Outgoing) -> bool {
    let thinks = || outgoing.thinking().is_none_or(|(field, _)| field != "thinking");
    outgoing.quirks.has(Quirk::BoundThinking) && outgoing.quirks.echoes() && thinks()
}

pub(super) fn add_headers(post: RequestBuilder, outgoing: &Outgoing) -> RequestBuilder {
    match drops_stale_thinking(outgoing) {
        true => post.header("anthropic-beta", "thinking-binding-controls-2026-08-01"),
        false => post,
    }
}

pub(super) fn write(body: &mut Body, outgoing: &Outgoing) {
    let Outgoing { request, quirks, turns, .. } = *outgoing;
    body.field("max_tokens", outgoing.max_tokens);
    if drops_stale_thinking(outgoing) {
        let binding = json!({ "prefix_mismatch_behavior": "drop_block" });
        body.field("thinking", json!({ "type": "adaptive", "block_binding": binding }));
    }
    let tools = request.tools.iter();
    body.list("tools", tools.map(|t| Tool { name: &t.name, description: &t.description, input_schema: &t.parameters }));
    body.optional("tool_choice", quirks.demands_call(request).then(|| json!({ "type": "any" })));
    let marked = !quirks.has(Quirk::NoCacheMarkers);
    body.list("system", outgoing.system().map(|text| markable(Block::Text { text }, marked)).into_iter());
    let mut messages: Vec<Message> = Vec::with_capacity(turns.len());
    for turn in turns {
        let (role, mut content) = match turn {
            Turn::User(pieces) => ("user", pieces.iter().map(|piece| markable(block(piece), piece.marked)).collect()),
            Turn::Assistant(spoken) => ("assistant", replay(spoken, quirks)),
            Turn::Result { call_id, pieces, failed } => {
                let content = Contents::of(pieces, block);
                let result = Block::ToolResult { tool_use_id: call_id, content, is_error: *failed };
                ("user", vec![markable(result, pieces.iter().any(|piece| piece.marked))])
            }
        };
        match messages.last_mut() {
            Some(last) if last.role == role => last.content.append(&mut content),
            _ => messages.push(Message { role, content }),
        }
    }
    body.field("messages", messages);
}

fn block<'a>(piece: &'a Piece<'a>) -> Block<'a> {
    match piece.content {
        Content::Text(ref text) => Block::Text { text },
        Content::Media(_, blob) => Block::Image { source: Source { media_type: blob.mime, data: Text::Base64(blob) } },
    }
}

fn replay<'a>(spoken: &'a AssistantTurn<'a>, quirks: Quirks) -> Vec<Markable<Block<'a>>> {
    let mut blocks = Vec::from_iter((!spoken.text.is_empty()).then(|| Block::Text { text: &spoken.text }));
    blocks.extend(spoken.calls.iter().map(|c| Block::ToolUse { id: &c.id, name: &c.name, input: c.arguments }));
    let thinking = items(&spoken.echo["thinking"]);
    // A message must not end with thinking.
    let last = blocks.len().saturating_sub(1);
    for kept in thinking.iter().rev().filter(|kept| kept["block"].is_object()) {
        blocks.insert(last.min(count(&kept["at"]) as usize), Block::Verbatim(Cow::Borrowed(&kept["block"])));
    }
    if thinking.is_empty() && quirks.has(Quirk::EmptyReasoning) {
        blocks.insert(0, Block::Verbatim(Cow::Owned(json!({ "type": "thinking", "thinking": "", "signature": "" }))));
    }
    blocks.into_iter().map(|block| markable(block, false)).collect()
}

#[derive(Default)]
pub(super) struct Reader {
    thinking: Vec<Thinking>,
    /// The latest counts, by name.
    usage: Map<String, Value>,
}

struct Thinking {
    index: Option<u64>,
    /// How many other blocks precede it when the turn is replayed.
    at: usize,
    block: Map<String, Value>,
}

impl Decoder for Reader {
    fn whole(&mut self, mut message: Value, draft: &mut Draft) -> Result<(), Fault> {
        self.add_usage(&message["usage"], draft);
        draft.set_finish_reason(&message["stop_reason"]);
        if !message["content"].is_array() && draft.finish_reason.is_none() {
            return Err(no_reply());
        }
        into_items(take(&mut message, "content")).into_iter().try_for_each(|block| self.start(None, block, draft))
    }

    fn event(&mut self, mut event: Value, draft: &mut Draft) -> Result<(), Fault> {
        let index = event["index"].as_u64();
        match string(&event["type"]) {
            "message_start" => self.add_usage(&event["message"]["usage"], draft),
            "content_block_start" => self.start(index, take(&mut event, "content_block"), draft)?,
            "content_block_delta" => self.extend(index, &event["delta"], draft),
            "message_delta" => {
                self.add_usage(&event["usage"], draft);
                draft.set_finish_reason(&event["delta"]["stop_reason"]);
            }
            "message_stop" => draft.done = true,
            _ => {}
        }
        Ok(())
    }

    fn echo(&mut self, _: &mut Draft) -> Value {
        let kept: Vec<_> = self.thinking.drain(..).map(|it| json!({ "at": it.at, "block": it.block })).collect();
        if kept.is_empty() { Value::Null } else { json!({ "thinking": kept }) }
    }
}

impl Reader {
    fn start(&mut self, index: Option<u64>, block: Value, draft: &mut Draft) -> Result<(), Fault> {
        match string(&block["type"]) {
            "text" => draft.push_text(string(&block["text"])),
            "tool_use" => {
                let mut call = DraftCall::new(string(&block["id"]), string(&block["name"]), index);
                if index.is_some() && draft.calls.iter().any(|known| known.index == index && known.id == call.id) {
                    return Ok(());
                }
                if block["input"] != json!({}) {
                    call.add_arguments(&block["input"]);
                }
                draft.start_call(call)?;
            }
            "thinking" | "redacted_thinking" => {
                let Value::Object(mut block) = block else { return Ok(()) };
                if block.contains_key("thinking") {
                    append(&mut block, "signature", "");
                }
                draft.saw_reasoning();
                self.thinking.push(Thinking { index, at: usize::from(draft.has_text()) + draft.calls.len(), block });
            }
            _ => {}
        }
        Ok(())
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value, draft: &mut Draft) {
        match string(&delta["type"]) {
            "text_delta" => draft.push_text(string(&delta["text"])),
            "input_json_delta" => {
                if let Some(call) = draft.calls.iter_mut().rfind(|call| call.index == index) {
                    call.add_arguments(&delta["partial_json"]);
                }
            }
            kind @ ("thinking_delta" | "signature_delta") => {
                let field = kind.trim_end_matches("_delta");
                if let Some(thinking) = self.thinking.iter_mut().rfind(|thinking| thinking.index == index) {
                    append(&mut thinking.block, field, string(&delta[field]));
                }
            }
            _ => {}
        }
    }

    fn add_usage(&mut self, usage: &Value, draft: &mut Draft) {
        let counts = usage.as_object().into_iter().flatten().filter(|(_, tokens)| count(tokens) > 0);
        self.usage.extend(counts.map(|(name, tokens)| (name.clone(), tokens.clone())));
        let tokens = |name: &str| self.usage.get(name).map_or(0, count);
        let cached = tokens("cache_read_input_tokens");
        let input = tokens("input_tokens") + tokens("cache_creation_input_tokens") + cached;
        draft.usage = (!self.usage.is_empty()).then_some(Usage { input, cached, output: tokens("output_tokens") });
    }
}
