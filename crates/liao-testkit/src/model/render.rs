//! An answer in the protocol of its request.

use std::convert::Infallible;

use axum::{body::Body, response::Response};
use bytes::Bytes;
use futures::{StreamExt, stream};
use serde_json::{Value, json};

use super::{Answer, Call, Endpoint, Request, answer::Ending};

/// An answer in both forms. A stream is `before`, one event for each delta of `text`, `after` and `end`.
#[derive(Default)]
struct Forms {
    whole: Value,
    before: Vec<Value>,
    text: Vec<Value>,
    after: Vec<Value>,
    end: Vec<Value>,
}

pub(super) async fn response(mut answer: Answer, request: Option<&Request>) -> Response {
    if let Some(hold) = &answer.hold {
        hold.released().await;
    }
    let (status, chunks, opening) = match answer.raw.take() {
        Some((status, chunks)) => (status, chunks, 0),
        None => {
            let (chunks, opening) = body(&mut answer, request.expect("only raw answers need no request"));
            (200, chunks, opening)
        }
    };
    let pause = answer.pause;
    // A last, empty chunk gives a pause after everything a place to happen.
    let chunks = stream::iter(chunks.into_iter().chain([Bytes::new()]).enumerate()).then(move |(position, chunk)| {
        let hold = pause.clone().filter(|(deltas, _)| position == opening + deltas);
        async move {
            match hold {
                Some((_, hold)) => hold.released().await,
                None => tokio::task::yield_now().await,
            }
            Ok::<_, Infallible>(chunk)
        }
    });
    let head = Response::builder().status(status);
    let head = answer.headers.into_iter().fold(head, |head, (name, value)| head.header(name, value));
    head.body(Body::from_stream(chunks)).expect("the status and headers are valid")
}

/// The body's chunks, and how many of them come before the text.
fn body(answer: &mut Answer, request: &Request) -> (Vec<Bytes>, usize) {
    let forms = match request.endpoint {
        Endpoint::Chat => chat(answer, request),
        Endpoint::Responses => responses(answer, request),
        Endpoint::Messages => anthropic(answer),
        Endpoint::Embeddings => Forms { whole: embeddings(answer, request), ..Forms::default() },
        Endpoint::Transcriptions => Forms { whole: json!({ "text": answer.deltas.concat() }), ..Forms::default() },
    };
    let cut_off = answer.ending == Ending::CutOff;
    if !request.streams() {
        answer.headers.push(("content-type", "application/json".into()));
        let whole = Bytes::from(forms.whole.to_string());
        return (vec![if cut_off { whole.slice(..whole.len() / 2) } else { whole }], 0);
    }
    answer.headers.push(("content-type", "text/event-stream".into()));
    let opening = forms.before.len();
    let events = [forms.before, forms.text, forms.after, if cut_off { Vec::new() } else { forms.end }].concat();
    let frame = |event: &Value| match (event.as_str(), event["type"].as_str()) {
        (Some(word), _) => format!("data: {word}\n\n"),
        (_, Some(kind)) => format!("event: {kind}\ndata: {event}\n\n"),
        _ => format!("data: {event}\n\n"),
    };
    (events.iter().map(frame).map(Bytes::from).collect(), opening)
}

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn chat(answer: &Answer, request: &Request) -> Forms {
    let tokens = answer.usage.unwrap_or_default();
    let usage = json!({
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "prompt_tokens_details": { "cached_tokens": tokens.cached },
    });
    let finish = match answer.ending {
        Ending::CutShort => "length",
        Ending::Filtered => "content_filter",
        _ if answer.calls.is_empty() => "stop",
        _ => "tool_calls",
    };
    let call = |call: &Call, arguments: &str| json!({ "id": call.id, "type": "function", "function": { "name": call.name, "arguments": arguments } });
    let message = json!({
        "role": "assistant",
        "content": Some(answer.deltas.concat()).filter(|text| !text.is_empty()),
        "reasoning_content": answer.reasoning,
        "tool_calls": answer.calls.iter().map(|made| call(made, &made.arguments)).collect::<Vec<_>>(),
    });
    let chunk = |delta: Value| json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": null }] });
    let call_chunks = answer.calls.iter().enumerate().flat_map(|(index, made)| {
        let [first, rest] = halves(&made.arguments);
        [call(made, first), json!({ "function": { "arguments": rest } })].map(|mut fragment| {
            fragment["index"] = index.into();
            chunk(json!({ "tool_calls": [fragment] }))
        })
    });
    let reasoning = answer.reasoning.iter().flat_map(|reasoning| halves(reasoning));
    let mut end = vec![json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": finish }] })];
    if request.body["stream_options"]["include_usage"] == true {
        end.push(json!({ "choices": [], "usage": usage }));
    }
    end.push("[DONE]".into());
    Forms {
        whole: json!({ "choices": [{ "index": 0, "message": message, "finish_reason": finish }], "usage": usage }),
        before: reasoning.map(|piece| chunk(json!({ "content": null, "reasoning_content": piece }))).collect(),
        text: answer.deltas.iter().map(|delta| chunk(json!({ "content": delta }))).collect(),
        after: call_chunks.collect(),
        end,
    }
}

fn responses(answer: &Answer, request: &Request) -> Forms {
    let mut output = Vec::new();
    if let Some(reasoning) = &answer.reasoning {
        let asked = request.body["include"] == json!(["reasoning.encrypted_content"]);
        let encrypted = asked.then_some(reasoning);
        output.push(json!({ "type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": encrypted }));
    }
    if !answer.deltas.is_empty() {
        let content = json!([{ "type": "output_text", "text": answer.deltas.concat(), "annotations": [] }]);
        output.push(json!({ "type": "message", "id": "msg_1", "role": "assistant", "content": content }));
    }
    for Call { id, name, arguments } in &answer.calls {
        let item = format!("fc_{id}");
        output
            .push(json!({ "type": "function_call", "id": item, "call_id": id, "name": name, "arguments": arguments }));
    }
    let (status, details) = match answer.ending {
        Ending::CutShort => ("incomplete", json!({ "reason": "max_output_tokens" })),
        Ending::Filtered => ("incomplete", json!({ "reason": "content_filter" })),
        _ => ("completed", Value::Null),
    };
    let tokens = answer.usage.unwrap_or_default();
    let usage = json!({
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "input_tokens_details": { "cached_tokens": tokens.cached },
    });
    let whole =
        json!({ "status": status, "error": null, "incomplete_details": details, "output": output, "usage": usage });
    Forms {
        before: vec![json!({ "type": "response.created", "response": { "status": "in_progress", "output": [] } })],
        text: answer.deltas.iter().map(|text| json!({ "type": "response.output_text.delta", "delta": text })).collect(),
        after: output.iter().map(|item| json!({ "type": "response.output_item.done", "item": item })).collect(),
        end: vec![json!({ "type": format!("response.{status}"), "response": whole })],
        whole,
    }
}

fn anthropic(answer: &Answer) -> Forms {
    let start = |index, block: Value| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let delta = |index, delta: Value| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let stop = |index| json!({ "type": "content_block_stop", "index": index });
    let tokens = answer.usage.unwrap_or_default();
    let missed = tokens.input - tokens.cached;
    let mut usage = json!({
        "input_tokens": missed - missed / 2,
        "cache_creation_input_tokens": missed / 2,
        "cache_read_input_tokens": tokens.cached,
        "output_tokens": 1,
    });
    let (mut forms, mut content) = (Forms::default(), Vec::new());
    forms.before.push(json!({ "type": "message_start", "message": { "content": [], "usage": usage } }));
    forms.before.push(json!({ "type": "ping" }));
    if let Some(reasoning) = &answer.reasoning {
        let signature = format!("signed:{reasoning}");
        forms.before.push(start(0, json!({ "type": "thinking", "thinking": "" })));
        forms
            .before
            .extend(halves(reasoning).map(|half| delta(0, json!({ "type": "thinking_delta", "thinking": half }))));
        forms.before.extend([delta(0, json!({ "type": "signature_delta", "signature": signature })), stop(0)]);
        content.push(json!({ "type": "thinking", "thinking": reasoning, "signature": signature }));
    }
    if !answer.deltas.is_empty() {
        let index = content.len();
        forms.before.push(start(index, json!({ "type": "text", "text": "" })));
        forms.text.extend(answer.deltas.iter().map(|text| delta(index, json!({ "type": "text_delta", "text": text }))));
        forms.after.push(stop(index));
        content.push(json!({ "type": "text", "text": answer.deltas.concat() }));
    }
    for Call { id, name, arguments } in &answer.calls {
        let index = content.len();
        let block = |input: Value| json!({ "type": "tool_use", "id": id, "name": name, "input": input });
        let fragment = |half| delta(index, json!({ "type": "input_json_delta", "partial_json": half }));
        forms.after.push(start(index, block(json!({}))));
        forms.after.extend(halves(arguments).map(fragment));
        forms.after.push(stop(index));
        content.push(block(serde_json::from_str(arguments).unwrap_or_else(|_| arguments.as_str().into())));
    }
    let reason = match answer.ending {
        Ending::CutShort => "max_tokens",
        Ending::Filtered => "refusal",
        _ if answer.calls.is_empty() => "end_turn",
        _ => "tool_use",
    };
    let written = json!({ "output_tokens": tokens.output });
    forms.end.push(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": written }));
    forms.end.push(json!({ "type": "message_stop" }));
    usage["output_tokens"] = tokens.output.into();
    forms.whole = json!({ "type": "message", "content": content, "stop_reason": reason, "usage": usage });
    forms
}

fn embeddings(answer: &Answer, request: &Request) -> Value {
    let count_characters = |text: &str| {
        let mut buckets = vec![0.0; 16];
        text.chars().for_each(|character| buckets[character as usize % 16] += 1.0);
        buckets
    };
    let vectors =
        answer.vectors.clone().unwrap_or_else(|| request.inputs().into_iter().map(count_characters).collect());
    // Providers promise the index, not the order.
    let data = vectors.iter().enumerate().rev().map(|(index, vector)| json!({ "index": index, "embedding": vector }));
    json!({ "data": data.collect::<Vec<_>>(), "usage": { "prompt_tokens": answer.usage.unwrap_or_default().input } })
}
