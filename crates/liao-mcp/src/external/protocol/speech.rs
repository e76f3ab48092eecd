//! The messages that a plugin has liao send.

use std::borrow::Cow;

use anyhow::{Context, ensure};
use liao_core::{
    host::Media,
    message::{NewMessage, Outgoing},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de::Error};
use serde_json::Value;

const MAX_SENDS: usize = 20;

/// A message to send: a text, or an object.
#[derive(Debug)]
pub struct Speech(NewMessage);

// An untagged enum would not say which key or value is wrong.
impl<'de> Deserialize<'de> for Speech {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self(text.into())),
            fields @ Value::Object(_) => serde_path_to_error::deserialize(fields).map(Self).map_err(Error::custom),
            _ => Err(Error::custom("expected a text or an object")),
        }
    }
}

impl JsonSchema for Speech {
    fn schema_name() -> Cow<'static, str> {
        "Speech".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let message = generator.subschema_for::<NewMessage>();
        json_schema!({ "description": "A message to send.", "anyOf": [{ "type": "string" }, message] })
    }
}

/// Checks messages to send, and stores their media.
pub async fn outgoing(speeches: Vec<Speech>, media: &dyn Media) -> anyhow::Result<Vec<Outgoing>> {
    ensure!(speeches.len() <= MAX_SENDS, "bad reply: send: more than {MAX_SENDS} messages");
    let mut messages = Vec::new();
    for Speech(message) in speeches {
        messages.push(message.stored(media).await.context("bad reply: send")?);
    }
    Ok(messages)
}

/// Tells a null from a field that is left out.
pub fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}
