//! A recorded request, and a view of it that is the same for every protocol.

use std::sync::Arc;

use axum::http::{HeaderMap, Uri};
use bytes::Bytes;
use serde_json::Value;

/// What a request asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Endpoint {
    /// `/chat/completions`.
    Chat,
    /// `/responses`.
    Responses,
    /// `/messages`.
    Messages,
    /// `/embeddings`.
    Embeddings,
    /// `/audio/transcriptions`.
    Transcriptions,
}

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Request {
    /// Its endpoint.
    pub endpoint: Endpoint,
    /// Its headers.
    pub headers: HeaderMap,
    /// Its body.
    pub bytes: Bytes,
    /// Its body as JSON; null if it is something else.
    pub body: Arc<Value>,
    /// Its conversation, the system prompt included.
    pub messages: Vec<Message>,
}

/// Who a message is from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// The system prompt.
    System,
    /// The user.
    #[default]
    User,
    /// The model.
    Assistant,
    /// A tool's result.
    Tool,
}

/// A message of a conversation.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// Its texts, joined by line breaks.
    pub text: String,
    /// The MIME types of its media.
    pub media: Vec<String>,
    /// The calls that it makes.
    pub calls: Vec<Call>,
    /// The call that it answers.
    pub call_id: String,
    /// The reasoning that it echoes.
    pub reasoning: Option<String>,
}

/// A tool call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// Its id.
    pub id: String,
    /// The tool.
    pub name: String,
    /// Its arguments, as text.
    pub arguments: String,
}

impl Request {
    pub(super) fn parse(uri: &Uri, headers: HeaderMap, bytes: Bytes) -> Option<Self> {
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let (endpoint, messages) = match uri.path() {
            "/v1/chat/completions" => (Endpoint::Chat, items(&body["messages"]).iter().map(chat_message).collect()),
            "/v1/responses" => (Endpoint::Responses, responses_messages(&body)),
            "/v1/messages" => (Endpoint::Messages, anthropic_messages(&body)),
            "/v1/embeddings" => (Endpoint::Embeddings, Vec::new()),
            "/v1/audio/transcriptions" => (Endpoint::Transcriptions, Vec::new()),
            _ => return None,
        };
        Some(Self { endpoint, headers, bytes, body: Arc::new(body), messages })
    }

    /// The model that it names.
    pub fn model(&self) -> &str {
        string(&self.body["model"])
    }

    /// The key that it carries.
    pub fn key(&self) -> &str {
        self.header("authorization").strip_prefix("Bearer ").unwrap_or(self.header("x-api-key"))
    }

    /// A header; empty if it is absent.
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether it asks for a stream.
    pub fn streams(&self) -> bool {
        self.body["stream"] == true
    }

    /// Whether it demands a tool call, in the words of its protocol.
    pub fn must_call(&self) -> bool {
        match self.endpoint {
            Endpoint::Messages => self.body["tool_choice"]["type"] == "any",
            _ => self.body["tool_choice"] == "required",
        }
    }

    /// The system prompt.
    pub fn system(&self) -> &str {
        self.texts(Role::System).first().copied().unwrap_or_default()
    }

    /// The texts of one role's messages.
    pub fn texts(&self, role: Role) -> Vec<&str> {
        self.messages.iter().filter(|message| message.role == role).map(|message| message.text.as_str()).collect()
    }

    /// The text of the last user message.
    pub fn last_user(&self) -> &str {
        self.texts(Role::User).last().copied().unwrap_or_default()
    }

    /// What the tools returned, in order.
    pub fn tool_results(&self) -> Vec<&str> {
        self.texts(Role::Tool)
    }

    /// What the last tool returned, without the note on its pictures that may follow.
    pub fn last_result(&self) -> Value {
        let json = self.tool_results().last().and_then(|result| result.lines().next()).expect("a tool's result");
        serde_json::from_str(json).expect("a tool's result is JSON")
    }

    /// All the text that the model is shown, the system prompt included.
    pub fn text(&self) -> String {
        self.messages.iter().map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
    }

    /// The MIME types of all its media.
    pub fn media(&self) -> Vec<&str> {
        self.messages.iter().flat_map(|message| &message.media).map(String::as_str).collect()
    }

    /// The names of the tools on offer.
    pub fn tools(&self) -> Vec<&str> {
        self.functions().map(|function| string(&function["name"])).collect()
    }

    /// The texts to embed.
    pub fn inputs(&self) -> Vec<&str> {
        items(&self.body["input"]).iter().filter_map(Value::as_str).collect()
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = &Value> {
        let nested = self.endpoint == Endpoint::Chat;
        items(&self.body["tools"]).iter().map(move |tool| if nested { &tool["function"] } else { tool })
    }
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn role(message: &Value) -> Role {
    match string(&message["role"]) {
        "system" => Role::System,
        "assistant" => Role::Assistant,
        "tool" => Role::Tool,
        _ => Role::User,
    }
}

fn message(role: Role, content: &Value) -> Message {
    let parts = items(content);
    let texts: Vec<_> = content.as_str().into_iter().chain(parts.iter().filter_map(|p| p["text"].as_str())).collect();
    Message { role, text: texts.join("\n"), media: parts.iter().filter_map(mime).collect(), ..Message::default() }
}

fn mime(part: &Value) -> Option<String> {
    if let Some(format) = part["input_audio"]["format"].as_str() {
        return Some(format!("audio/{format}"));
    }
    let link = part.get("image_url").or(part.get("video_url")).map(|link| link.get("url").unwrap_or(link));
    let from_link =
        link.map(|url| string(url).trim_start_matches("data:").split(";base64,").next().unwrap_or_default());
    from_link.or(part["source"]["media_type"].as_str()).map(str::to_owned)
}

fn call(id: &Value, function: &Value) -> Call {
    let arguments = function.get("input").map_or_else(|| string(&function["arguments"]).into(), Value::to_string);
    Call { id: string(id).into(), name: string(&function["name"]).into(), arguments }
}

fn result(call_id: &Value, content: &Value) -> Message {
    Message { call_id: string(call_id).into(), ..message(Role::Tool, content) }
}

fn chat_message(raw: &Value) -> Message {
    Message {
        calls: items(&raw["tool_calls"]).iter().map(|raw| call(&raw["id"], &raw["function"])).collect(),
        call_id: string(&raw["tool_call_id"]).into(),
        reasoning: raw["reasoning_content"].as_str().map(str::to_owned),
        ..message(role(raw), &raw["content"])
    }
}

fn responses_messages(body: &Value) -> Vec<Message> {
    let mut messages = Vec::from_iter(body.get("instructions").map(|text| message(Role::System, text)));
    for item in items(&body["input"]) {
        let said = Message { role: Role::Assistant, ..Message::default() };
        let next = match string(&item["type"]) {
            "function_call" => Message { calls: vec![call(&item["call_id"], item)], ..said },
            "function_call_output" => result(&item["call_id"], &item["output"]),
            "reasoning" => Message { reasoning: Some(string(&item["encrypted_content"]).into()), ..said },
            _ => message(role(item), &item["content"]),
        };
        match messages.last_mut() {
            Some(turn) if turn.role == Role::Assistant && next.role == Role::Assistant => {
                turn.text.push_str(&next.text);
                turn.calls.extend(next.calls);
                turn.reasoning = next.reasoning.or(turn.reasoning.take());
            }
            _ => messages.push(next),
        }
    }
    messages
}

fn anthropic_messages(body: &Value) -> Vec<Message> {
    let mut messages = Vec::from_iter(body.get("system").map(|system| message(Role::System, system)));
    for raw in items(&body["messages"]) {
        let blocks = |kind| items(&raw["content"]).iter().filter(move |block| block["type"] == kind);
        messages.extend(blocks("tool_result").map(|block| result(&block["tool_use_id"], &block["content"])));
        let only_results = blocks("tool_result").count() == items(&raw["content"]).len().max(1);
        if !only_results {
            messages.push(Message {
                calls: blocks("tool_use").map(|block| call(&block["id"], block)).collect(),
                reasoning: blocks("thinking").next().map(|block| string(&block["thinking"]).into()),
                ..message(role(raw), &raw["content"])
            });
        }
    }
    messages
}
