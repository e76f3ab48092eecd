//! What providers refuse. For each protocol this is the union of the strictest ones.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    Endpoint, Message, Request, Role,
    request::{items, string},
};

type Verdict = Result<(), String>;

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

pub(super) fn check(request: &Request) -> Verdict {
    match request.endpoint {
        Endpoint::Chat => chat(request)?,
        Endpoint::Responses => responses(request)?,
        Endpoint::Messages => anthropic(request)?,
        Endpoint::Embeddings => return embeddings(request),
        Endpoint::Transcriptions => return transcription(request),
    }
    require(!request.model().is_empty(), "model is required")?;
    order(&request.messages)?;
    pairing(&request.messages)?;
    tools(request)?;
    require(!request.media().contains(&"image/gif"), "convert_request_failed: mime type is not supported")
}

fn order(messages: &[Message]) -> Verdict {
    let talk = &messages[usize::from(messages.first().is_some_and(|first| first.role == Role::System))..];
    require(talk.iter().all(|message| message.role != Role::System), "the system message must be at the beginning")?;
    require(talk.first().is_some_and(|first| first.role == Role::User), "1214: the first message must be the user's")?;
    require(talk.last().is_some_and(|last| last.role != Role::Assistant), "the last message is the assistant's")?;
    let alternate = talk.windows(2).all(|pair| pair[0].role != pair[1].role || pair[0].role == Role::Tool);
    require(alternate, "successive user or assistant messages are not supported")?;
    let empty = |message: &Message| message.text.trim().is_empty() && message.media.len() + message.calls.len() == 0;
    require(!messages.iter().any(empty), "a message must not be empty")
}

fn pairing(messages: &[Message]) -> Verdict {
    let (mut waiting, mut seen) = (HashSet::new(), HashSet::new());
    for message in messages {
        if message.role == Role::Tool {
            require(waiting.remove(&message.call_id), "a tool result must be a response to a preceding call")?;
            continue;
        }
        require(waiting.is_empty(), "a tool call must be followed by its result")?;
        for call in &message.calls {
            require(!call.id.is_empty() && seen.insert(&call.id), "tool call ids must be unique")?;
            require(is_tool_name(&call.name), "a called function's name does not match the pattern")?;
            let arguments = serde_json::from_str(&call.arguments);
            require(matches!(arguments, Ok(Value::Object(_))), "function arguments must be a JSON object")?;
            waiting.insert(&call.id);
        }
    }
    require(waiting.is_empty(), "a tool call must be followed by its result")
}

fn is_word(text: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b))
}

fn is_tool_name(name: &str) -> bool {
    is_word(name, 64) && name.starts_with(|c: char| c.is_ascii_alphabetic()) && name != "search"
}

fn tools(request: &Request) -> Verdict {
    if request.body.get("tool_choice").is_some() {
        require(request.must_call(), "tool_choice has an invalid value")?;
        require(!request.tools().is_empty(), "when using tool_choice, tools must be set")?;
    }
    require(request.body.get("tools").is_none_or(|tools| !items(tools).is_empty()), "tools must not be empty")?;
    let mut names = HashSet::new();
    for function in request.functions() {
        let name = string(&function["name"]);
        require(is_tool_name(name) && names.insert(name), &format!("the tool name `{name}` is illegal or repeated"))?;
        let parameters = match request.endpoint {
            Endpoint::Messages => Some(&function["input_schema"]),
            _ => function.get("parameters"),
        };
        if let Some(root) = parameters {
            require(root["type"] == "object" && root["properties"].is_object(), "parameters must be an object")?;
            schema(root).map_err(|fault| format!("{name}: {fault}"))?;
        }
    }
    Ok(())
}

fn schema(node: &Value) -> Verdict {
    require(node["type"].is_string(), "every schema needs one type")?;
    let refused = ["$ref", "$schema", "anyOf", "oneOf", "additionalProperties", "format"];
    require(refused.iter().all(|keyword| node.get(keyword).is_none()), "a schema has an unsupported keyword")?;
    require(node.get("required").is_none_or(Value::is_array), "required must be an array")?;
    let is_choice = |value: &Value| node["type"] == "string" && !string(value).is_empty();
    require(items(&node["enum"]).iter().all(is_choice), "Invalid value at 'enum[0]' (TYPE_STRING)")?;
    if node["type"] == "array" {
        schema(&node["items"])?;
    }
    node["properties"].as_object().into_iter().flat_map(|properties| properties.values()).try_for_each(schema)
}

fn no_empty_text(content: &Value) -> Verdict {
    let blank = |part: &Value| part["text"].as_str().is_some_and(|text| text.trim().is_empty());
    require(!items(content).iter().any(blank), "text content must not be empty")
}

fn chat(request: &Request) -> Verdict {
    require(request.streams() || request.body.get("stream_options").is_none(), "stream_options needs stream")?;
    for (raw, message) in items(&request.body["messages"]).iter().zip(&request.messages) {
        require(["system", "user", "assistant", "tool"].contains(&string(&raw["role"])), "unknown role")?;
        require(raw["content"] != "", "content must be null, not empty")?;
        no_empty_text(&raw["content"])?;
        // Text-only models refuse arrays, so only media and Claude's cache markers may bring them.
        let may_be_array = !message.media.is_empty() || request.model().contains("claude");
        require(may_be_array || !raw["content"].is_array(), "content must be a string")?;
        require(message.calls.iter().all(|call| call.id.len() <= 40), "a tool call id is too long")?;
    }
    Ok(())
}

fn responses(request: &Request) -> Verdict {
    require(request.body["store"] == false, "store must be false")?;
    require(request.body.get("max_tokens").is_none(), "unknown parameter: max_tokens")?;
    require(request.functions().all(|function| function["strict"] == false), "a strict schema is invalid")?;
    let input = items(&request.body["input"]);
    for (position, item) in input.iter().enumerate() {
        no_empty_text(&item["content"])?;
        require(string(&item["call_id"]).len() <= 64, "a call_id is too long")?;
        let wrong_part = if item["role"] == "assistant" { "input_text" } else { "output_text" };
        require(items(&item["content"]).iter().all(|part| part["type"] != wrong_part), "invalid content type")?;
        if item["type"] == "reasoning" {
            let has_content = item["encrypted_content"].is_string() || !items(&item["content"]).is_empty();
            require(has_content && item["summary"].is_array(), "item with id rs_ not found")?;
            let next = input.get(position + 1).unwrap_or(&Value::Null);
            let followed =
                next["role"] == "assistant" || next["type"] == "function_call" || next["type"] == "reasoning";
            require(followed, "a reasoning item was provided without its required following item")?;
        }
    }
    Ok(())
}

fn anthropic(request: &Request) -> Verdict {
    require(request.header("anthropic-version") == "2023-06-01", "anthropic-version is required")?;
    require(request.body["max_tokens"].is_u64(), "max_tokens is required")?;
    let messages = items(&request.body["messages"]);
    require(messages.windows(2).all(|pair| pair[0]["role"] != pair[1]["role"]), "roles must alternate")?;
    for message in messages {
        require(["user", "assistant"].contains(&string(&message["role"])), "unknown role")?;
        no_empty_text(&message["content"])?;
        let mut after_results = items(&message["content"]).iter().skip_while(|block| block["type"] == "tool_result");
        require(after_results.all(|block| block["type"] != "tool_result"), "tool_result blocks must come first")?;
    }
    for block in messages.iter().flat_map(|message| items(&message["content"])) {
        if block["type"] == "tool_use" {
            require(is_word(string(&block["id"]), 64), "tool_use.id does not match the pattern")?;
            require(request.body.get("tools").is_some(), "tool_use blocks need the tools parameter")?;
        } else if block["type"] == "thinking" {
            require(block["signature"].is_string(), "thinking.signature is required")?;
            require(block.get("cache_control").is_none(), "thinking blocks cannot be marked")?;
        }
    }
    let markers = super::memory::blocks(request).filter(|block| block.get("cache_control").is_some());
    require(markers.count() <= 4, "at most 4 blocks may have cache_control")
}

fn embeddings(request: &Request) -> Verdict {
    let inputs = request.inputs();
    require((1..=10).contains(&inputs.len()), "a batch has 1 to 10 inputs")?;
    require(inputs.iter().all(|input| !input.is_empty()), "an input must not be empty")
}

fn transcription(request: &Request) -> Verdict {
    let form = String::from_utf8_lossy(&request.bytes);
    require(form.contains(r#"name="model""#), "model is required")?;
    let file = form.split(r#"name="file"; filename=""#).nth(1).and_then(|rest| rest.split('"').next());
    let extension = file.and_then(|name| name.rsplit('.').next()).unwrap_or_default();
    require(["flac", "m4a", "mp3", "ogg", "wav", "webm"].contains(&extension), "invalid file format")
}
