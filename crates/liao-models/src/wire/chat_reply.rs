//! Answers in Chat Completions.

use serde_json::{Map, Value};

use super::read::{Decoder, append, items, no_reply, openai_usage, string};
use crate::{calls::DraftCall, draft::Draft, fault::Fault};

#[derive(Default)]
pub(super) struct Reader {
    /// `reasoning_content` and `reasoning`, as far as they have come.
    reasoning: Map<String, Value>,
    details: Vec<Map<String, Value>>,
    /// A signature that came beside the calls instead of on one.
    loose_signature: Value,
    met_choice: bool,
}

impl Decoder for Reader {
    fn whole(&mut self, body: Value, draft: &mut Draft) -> Result<(), Fault> {
        self.event(body, draft)?;
        if self.met_choice { Ok(()) } else { Err(no_reply()) }
    }

    fn event(&mut self, event: Value, draft: &mut Draft) -> Result<(), Fault> {
        if event.is_string() {
            draft.done = true;
            return if self.met_choice { Ok(()) } else { Err(no_reply()) };
        }
        let choice = &event["choices"][0];
        draft.usage = openai_usage(&event["usage"]).or_else(|| openai_usage(&choice["usage"])).or(draft.usage);
        if choice.get("error").is_some() {
            Fault::within(choice).map_or(Ok(()), Err)?;
        }
        draft.set_finish_reason(&choice["finish_reason"]);
        match (&choice["delta"], &choice["message"]) {
            // Some streams end by repeating the whole message, and some whole answers have an empty delta.
            (_, message @ Value::Object(_)) if !self.met_choice => self.read(message, true, draft)?,
            (delta @ Value::Object(_), _) => self.read(delta, false, draft)?,
            _ => self.met_choice |= draft.finish_reason.is_some(),
        }
        Ok(())
    }

    fn echo(&mut self, draft: &mut Draft) -> Value {
        let mut echo = std::mem::take(&mut self.reasoning);
        if echo.contains_key("reasoning_content") || !self.details.is_empty() {
            echo.remove("reasoning");
        }
        if !self.details.is_empty() {
            echo.insert("reasoning_details".into(), self.details.drain(..).map(Value::Object).collect());
        }
        if let Some(first) = draft.calls.first_mut().filter(|call| call.extra.is_null()) {
            first.extra = self.loose_signature.take();
        }
        let signed = draft.calls.iter_mut().filter(|call| !call.extra.is_null());
        let signatures: Map<_, _> = signed.map(|call| (call.id.clone(), call.extra.take())).collect();
        if !signatures.is_empty() {
            echo.insert("extra_content".into(), signatures.into());
        }
        if echo.is_empty() { Value::Null } else { echo.into() }
    }
}

impl Reader {
    fn read(&mut self, message: &Value, whole: bool, draft: &mut Draft) -> Result<(), Fault> {
        self.met_choice = true;
        for field in ["reasoning_content", "reasoning"] {
            if let Some(more) = message[field].as_str().filter(|more| !more.is_empty()) {
                append(&mut self.reasoning, field, more);
                draft.saw_reasoning();
            }
        }
        for detail in items(&message["reasoning_details"]).iter().filter_map(Value::as_object) {
            self.add_detail(detail, whole);
        }
        if message["extra_content"].is_object() {
            self.loose_signature = message["extra_content"].clone();
        }
        let is_text = |part: &&Value| matches!(string(&part["type"]), "" | "text" | "output_text");
        let parts = items(&message["content"]).iter().filter(is_text).map(|part| part.get("text").unwrap_or(part));
        for text in [&message["content"], &message["refusal"]].into_iter().chain(parts).filter_map(Value::as_str) {
            draft.push_text(text);
        }
        items(&message["tool_calls"]).iter().try_for_each(|fragment| add_to_call(fragment, whole, draft))
    }

    /// OpenRouter streams one detail as many, and wants it back as one.
    fn add_detail(&mut self, detail: &Map<String, Value>, whole: bool) {
        let continues = |last: &&mut Map<String, Value>| {
            !whole && !detail.contains_key("data") && ["type", "index"].iter().all(|&f| last.get(f) == detail.get(f))
        };
        let Some(last) = self.details.last_mut().filter(continues) else { return self.details.push(detail.clone()) };
        for (field, value) in detail.iter().filter(|(_, value)| !value.is_null() && *value != "") {
            match field.as_str() {
                "text" | "summary" => append(last, field, string(value)),
                _ => drop(last.insert(field.clone(), value.clone())),
            }
        }
    }
}

/// The position of the call that a fragment of a stream continues or repeats.
fn continued_call(calls: &[DraftCall], fragment: &Value) -> Option<usize> {
    let id = string(&fragment["id"]);
    let name = string(&fragment["function"]["name"]);
    let index = fragment["index"].as_u64();
    let same_index = |call: &DraftCall| index.is_none() || call.index.is_none() || call.index == index;
    let same_id = |call: &DraftCall| id.is_empty() || call.id == id || call.id.is_empty() && call.name.is_empty();
    let known = calls.iter().rposition(|call| same_index(call) && same_id(call));
    if id.is_empty() && index.is_none() && !name.is_empty() {
        // With neither id nor index, a name after whole arguments is all that tells of the next call.
        return known.filter(|known| !calls[*known].has_whole_arguments());
    }
    // Some relays give each fragment an id or an index of its own.
    let is_continued = |call: &DraftCall| {
        let shares_id = !id.is_empty() && call.id == id;
        if name.is_empty() {
            return (shares_id || same_index(call)) && !string(&fragment["function"]["arguments"]).is_empty();
        }
        let shares_index = index.is_some() && call.index == index;
        let is_under_way = call.has_arguments() && (shares_id || same_index(call));
        call.name == name && (shares_index || is_under_way) && !call.has_whole_arguments()
    };
    known.or_else(|| calls.iter().rposition(is_continued))
}

fn add_to_call(fragment: &Value, whole: bool, draft: &mut Draft) -> Result<(), Fault> {
    let id = string(&fragment["id"]);
    let name = string(&fragment["function"]["name"]);
    let known = if whole { None } else { continued_call(&draft.calls, fragment) };
    if known.is_none() {
        draft.start_call(DraftCall::new(id, name, fragment["index"].as_u64()))?;
    }
    let position = known.unwrap_or(draft.calls.len() - 1);
    let call = &mut draft.calls[position];
    for (field, value) in [(&mut call.id, id), (&mut call.name, name)] {
        if field.is_empty() {
            field.push_str(value);
        }
    }
    call.add_arguments(&fragment["function"]["arguments"]);
    if fragment["extra_content"].is_object() {
        call.extra = fragment["extra_content"].clone();
    }
    Ok(())
}
