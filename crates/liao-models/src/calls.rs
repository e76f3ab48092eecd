//! A reply's tool calls while they arrive. Relays repeat their parts, and models leak control tokens into them.

use std::sync::Arc;

use liao_core::{
    model::ToolCall,
    tool::{ToolKind, ToolSpec},
};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Map, Value};

use crate::scrub::scrubbed;

#[derive(Default)]
pub(crate) struct DraftCall {
    pub(crate) id: String,
    pub(crate) name: String,
    /// What the stream's fragments know it by.
    pub(crate) index: Option<u64>,
    /// What the provider wants back with it.
    pub(crate) extra: Value,
    /// The pieces of its arguments, of which none is empty.
    pieces: Vec<String>,
}

impl DraftCall {
    pub(crate) fn new(id: &str, name: &str, index: Option<u64>) -> Self {
        Self { id: id.into(), name: name.into(), index, ..Self::default() }
    }

    /// Adds arguments, which come as text or as an object.
    pub(crate) fn add_arguments(&mut self, more: &Value) {
        match more {
            Value::Null => {}
            Value::String(text) if text.is_empty() => {}
            Value::String(text) => self.pieces.push(text.clone()),
            other => self.pieces.push(other.to_string()),
        }
    }

    pub(crate) fn has_arguments(&self) -> bool {
        !self.pieces.is_empty()
    }

    pub(crate) fn has_whole_arguments(&self) -> bool {
        self.whole_arguments().is_some()
    }

    /// Servers close or empty truncated arguments, which would then run. As broken JSON they cannot.
    pub(crate) fn mark_as_cut_off(&mut self) {
        self.pieces = vec![format!("(cut off by the output limit) {}", self.pieces.concat())];
    }

    pub(crate) fn finish(self, tools: &[Arc<ToolSpec>]) -> ToolCall {
        let name = self.name.split("<|").next().unwrap_or_default().to_owned();
        let mut arguments = self.whole_arguments().unwrap_or_else(|| self.pieces.concat());
        if matches!(arguments.trim(), "" | "null") {
            arguments = "{}".into();
        }
        let tool = tools.iter().find(|tool| tool.name == name);
        let arguments = tool.and_then(|tool| with_clean_words(tool, &arguments)).unwrap_or(arguments);
        ToolCall { id: self.id, name, arguments }
    }

    /// The first way to read the pieces that gives one object.
    fn whole_arguments(&self) -> Option<String> {
        let pieces = self.pieces.as_slice();
        let each_from_the_start = || {
            let join = |so_far: String, piece: &String| match piece.starts_with(&so_far) {
                true => piece.clone(),
                false => so_far + piece,
            };
            sole_object(pieces.iter().fold(String::new(), join))
        };
        let each_twice = || {
            let once = pieces.chunks(2).map(|pair| (pair.get(1) == Some(&pair[0])).then_some(pair[0].as_str()));
            sole_object(once.collect::<Option<String>>()?)
        };
        let last_twice = || {
            let (last, others) = pieces.split_last()?;
            sole_object(others.concat()).filter(|_| others.last() == Some(last))
        };
        sole_object(pieces.concat()).or_else(each_from_the_start).or_else(each_twice).or_else(last_twice)
    }

    fn repeats(&self, earlier: &Self) -> bool {
        let parsed = |call: &Self| serde_json::from_str::<Value>(&call.whole_arguments()?).ok();
        let says_the_same = || parsed(self).is_some_and(|arguments| Some(arguments) == parsed(earlier));
        let is_only_a_heading = self.index.is_some() || self.id.is_empty();
        let is_bare = !self.has_arguments() && earlier.has_arguments() && self.index == earlier.index;
        self.name == earlier.name
            && (is_bare && is_only_a_heading || !self.id.is_empty() && self.id == earlier.id && says_the_same())
    }
}

/// The calls that are meant, each once and with an id of its own.
pub(crate) fn distinct(calls: Vec<DraftCall>) -> Vec<DraftCall> {
    let mut kept: Vec<DraftCall> = Vec::new();
    for mut call in calls {
        if call.name.is_empty() || kept.iter().any(|earlier| call.repeats(earlier)) {
            continue;
        }
        if call.id.is_empty() || kept.iter().any(|earlier| earlier.id == call.id) {
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
        kept.push(call);
    }
    kept
}

/// The object that `text` holds, be it several times, beside empty ones or before a control token.
fn sole_object(text: String) -> Option<String> {
    if serde_json::from_str::<IgnoredAny>(&text).is_ok() {
        return Some(text);
    }
    let mut objects = Deserializer::from_str(&text).into_iter::<Map<String, Value>>();
    let mut sole = objects.next()?.ok()?;
    while let Some(Ok(object)) = objects.next() {
        if sole.is_empty() {
            sole = object;
        } else if !object.is_empty() && object != sole {
            return None;
        }
    }
    let rest = &text[objects.byte_offset()..];
    scrubbed(rest).as_deref().unwrap_or(rest).trim().is_empty().then(|| Value::Object(sole).to_string())
}

/// The arguments without leaks in the words that will be posted; none if they have no leak. Those words are all that an
/// action takes, and the `text` of liao's other tools. A command or a file may rightly hold control tokens.
fn with_clean_words(tool: &ToolSpec, arguments: &str) -> Option<String> {
    let is_posted = |name: &str| tool.kind == ToolKind::Action || tool.mcp_server.is_none() && name == "text";
    let mut arguments: Map<String, Value> = serde_json::from_str(arguments).ok()?;
    let leaks: usize = arguments.iter_mut().filter(|(name, _)| is_posted(name)).map(|(_, value)| clean(value)).sum();
    (leaks > 0).then(|| Value::Object(arguments).to_string())
}

/// Scrubs every text in `value`, and counts those that changed.
fn clean(value: &mut Value) -> usize {
    match value {
        Value::String(text) => scrubbed(text).map_or(0, |clean| {
            *text = clean;
            1
        }),
        Value::Array(values) => values.iter_mut().map(clean).sum(),
        Value::Object(fields) => fields.values_mut().map(clean).sum(),
        _ => 0,
    }
}
