//! What liao sends to a plugin's tools, and what it takes back. The doc comments here become the published schema.

mod erasure;
mod reply;
mod view;

use anyhow::{Context, anyhow};
use schemars::{generate::SchemaSettings, transform::RecursiveTransform};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use self::{erasure::*, reply::*, view::*};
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

/// A hook's reply: its structured content, or that as JSON text, which is all that some SDKs send.
pub fn parse_reply<T: DeserializeOwned + Default>(content: Content) -> anyhow::Result<T> {
    let mut reply = match content.structured {
        Some(structured) => structured,
        None if content.text.is_empty() => Value::Null,
        None => serde_json::from_str(&content.text).context("the reply is neither structured content nor JSON")?,
    };
    // The Python SDK wraps the value of a function that may also return `None`.
    if let Some(wrapped) = reply.as_object_mut().filter(|it| it.len() == 1).and_then(|it| it.remove("result")) {
        reply = wrapped;
    }
    // A hook that writes only `"abort"` must not be skipped as malformed, which would let the run go on.
    if let Some(flow) = reply.get_mut("flow").filter(|flow| **flow == "abort") {
        *flow = serde_json::json!({ "abort": "no reason was given" });
    }
    match reply {
        Value::Null => Ok(T::default()),
        Value::Object(_) => serde_path_to_error::deserialize(reply).map_err(|error| anyhow!("bad reply: {error}")),
        _ => Err(anyhow!("bad reply: expected an object")),
    }
}
