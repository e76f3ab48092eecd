//! What liao sends to a plugin's tools, and what it takes back. The doc comments here become the published schema.

mod chat_reply;
mod chat_view;
mod erasure;
mod reply;
mod speech;
mod view;

use anyhow::{Context, anyhow};
use schemars::{generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::{chat_reply::*, chat_view::*, erasure::*, reply::*, speech::outgoing, view::*};
use super::manifest::API_VERSION;
use crate::client::Content;

/// The JSON Schema of views and replies, each under `$defs`.
pub fn protocol_schema() -> Value {
    // Number formats such as `uint32` are Rust's own, and strict validators refuse them.
    let without_formats = RecursiveTransform(|schema: &mut schemars::Schema| drop(schema.remove("format")));
    let mut generator = SchemaSettings::draft2020_12().with_transform(without_formats).into_generator();
    let kinds = [
        generator.subschema_for::<HookView>(),
        generator.subschema_for::<HookReply>(),
        generator.subschema_for::<MessageHookView>(),
        generator.subschema_for::<MessageHookReply>(),
        generator.subschema_for::<ParserView>(),
        generator.subschema_for::<CommandView>(),
        generator.subschema_for::<NoticeView>(),
        generator.subschema_for::<CronView>(),
        generator.subschema_for::<AnswerView>(),
        generator.subschema_for::<ChatReply>(),
        generator.subschema_for::<EraserView>(),
        generator.subschema_for::<CallerView>(),
    ];
    json!({
        "$schema": generator.settings().meta_schema,
        "title": format!("liao plugin API, version {API_VERSION}"),
        "anyOf": kinds,
        "$defs": generator.take_definitions(true),
    })
}

/// Whether a command has returned effects, and not its reply itself. Its text never counts, since that may repeat a
/// stranger's.
pub fn has_effects(content: &Content) -> bool {
    let Some(reply) = &content.structured else { return false };
    let fields = if is_wrapped(reply) { reply["result"].as_object() } else { reply.as_object() };
    fields.is_some_and(|fields| {
        fields.is_empty() || ["send", "wait", "state"].iter().any(|key| fields.contains_key(*key))
    })
}

/// The Python SDK wraps the value of a function that may also return `None`.
fn is_wrapped(reply: &Value) -> bool {
    reply.as_object().is_some_and(|fields| fields.len() == 1 && fields.contains_key("result"))
}

/// A hook's reply: its structured content, or that as JSON text, which is all that some SDKs send.
pub fn parse_reply<T: DeserializeOwned + Default>(content: Content) -> anyhow::Result<T> {
    let mut reply = match content.structured {
        Some(structured) => structured,
        None if content.text.is_empty() => Value::Null,
        None => serde_json::from_str(&content.text).context("the reply is neither structured content nor JSON")?,
    };
    if is_wrapped(&reply) {
        reply = reply["result"].take();
    }
    // A hook that writes only `"abort"` must not be skipped as malformed, which would let the run go on.
    if let Some(flow) = reply.get_mut("flow").filter(|flow| **flow == "abort") {
        *flow = serde_json::json!({ "abort": "no reason was given" });
    }
    match reply {
        Value::Null => Ok(T::default()),
        Value::Object(_) => serde_path_to_error::deserialize(reply).map_err(|error| anyhow!("bad reply: {error}")),
        _ => Err(anyhow!("bad reply: expected an object; to say something, return it in a list under `send`")),
    }
}
