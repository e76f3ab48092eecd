//! What the protocols' answers share. They are read leniently, since any field may be missing, null or of another type.

use liao_core::model::Usage;
use serde_json::{Map, Value};

use crate::{
    draft::Draft,
    fault::{Fault, Kind},
    http::Incoming,
};

/// Reads one answer into a draft.
pub(crate) trait Decoder: Send {
    fn whole(&mut self, body: Value, draft: &mut Draft) -> Result<(), Fault>;

    fn event(&mut self, event: Value, draft: &mut Draft) -> Result<(), Fault>;

    /// What the provider wants back with this turn; null for nothing.
    fn echo(&mut self, draft: &mut Draft) -> Value;
}

/// Reads an answer, be it whole or a stream.
pub(crate) async fn read_reply(
    mut incoming: Incoming,
    decoder: &mut dyn Decoder,
    draft: &mut Draft<'_>,
) -> Result<(), Fault> {
    if !incoming.is_stream().await? {
        let mut body = incoming.json().await?;
        // Some relays wrap the answer.
        let body = if body["data"].is_object() { body["data"].take() } else { body };
        return decoder.whole(body, draft);
    }
    while !draft.done {
        match incoming.event().await {
            Ok(Some(event)) => decoder.event(event, draft)?,
            // Only the usage can be missing after a finish reason.
            Ok(None) | Err(_) if draft.finish_reason.is_some() => return Ok(()),
            Ok(None) => return Err(Fault::new(Kind::Passing, "the stream was cut off")),
            Err(fault) => return Err(fault),
        }
    }
    incoming.drain().await;
    Ok(())
}

pub(super) fn no_reply() -> Fault {
    Fault::new(Kind::Passing, "the answer holds no reply; check `protocol`")
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Moves a field out of what should be an object.
pub(super) fn take(value: &mut Value, field: &str) -> Value {
    value.get_mut(field).map(Value::take).unwrap_or_default()
}

pub(super) fn into_items(value: Value) -> Vec<Value> {
    if let Value::Array(items) = value { items } else { Vec::new() }
}

/// Appends to the text in a field of an object.
pub(super) fn append(object: &mut Map<String, Value>, field: &str, more: &str) {
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(more),
        _ => drop(object.insert(field.to_owned(), more.into())),
    }
}

/// A number of tokens, bounded so that sums of them cannot overflow.
pub(crate) fn count(value: &Value) -> u64 {
    value.as_f64().unwrap_or_default().min(1e9) as u64
}

/// Usage under any of the names that OpenAI and its imitators give it, unless it is empty.
pub(crate) fn openai_usage(usage: &Value) -> Option<Usage> {
    usage.as_object()?;
    let most = |values: &[&Value]| values.iter().map(|value| count(value)).max().unwrap_or(0);
    let input = most(&[&usage["prompt_tokens"], &usage["input_tokens"]]);
    let cached = most(&[
        &usage["prompt_tokens_details"]["cached_tokens"],
        &usage["input_tokens_details"]["cached_tokens"],
        &usage["prompt_cache_hit_tokens"],
        &usage["cached_tokens"],
    ]);
    // Gemini bills its thinking, but counts it only in the total.
    let beyond_input = count(&usage["total_tokens"]).saturating_sub(input);
    let output = most(&[&usage["completion_tokens"], &usage["output_tokens"]]).max(beyond_input);
    (input + output > 0).then_some(Usage { input, cached: cached.min(input), output })
}
