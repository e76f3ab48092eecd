//! Reads what gateways write, through the two chains of parsers.

mod bounded;
mod card;
mod contained;
mod cq;
mod event;
mod faces;
mod fields;
mod json;
mod message;
mod notice;
mod segment;

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::{
    ids::AccountId,
    pipeline::Priority,
    platform::{Parsed, PlatformEvent},
    plugin::{Components, Plugin, PluginContext, Registrar},
};
use serde_json::Value;

use self::contained::contained;
pub(crate) use self::{
    cq::split as cq_segments,
    event::chat_key,
    fields::{http_url, label, message_id, number, positive, sender, text},
    message::{read_excerpt, read_forward},
    segment::HASH_MARK,
};
pub use self::{
    json::read_json,
    message::{MAX_FORWARD_DEPTH, MAX_SEGMENTS, MAX_TEXT_CHARS, read_segments},
};

/// The plugin with the built-in parsers. They have the priority `LOW`, so a parser at `NORMAL` is asked first.
pub fn parsers() -> Arc<dyn Plugin> {
    Arc::new(Parsers)
}

/// Registers the built-in parsers without a running bot.
pub fn register_parsers(registrar: &Registrar) -> Result<(), liao_core::plugin::RegisterError> {
    registrar.event_parser("events", Priority::LOW, event::Events)?;
    registrar.segment_parser("segments", Priority::LOW, segment::parse)
}

struct Parsers;

#[async_trait]
impl Plugin for Parsers {
    fn name(&self) -> &str {
        "onebot"
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        Ok(register_parsers(&context.registrar)?)
    }
}

/// A message event that no parser could read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a message without a readable chat, sender or content")]
pub struct Unreadable;

/// Runs `event` through the chain. Gateways invent kinds of events freely, so only an unknown message is an error.
pub fn read_event(
    account: &AccountId,
    event: &Value,
    parsers: &Components,
) -> Result<Option<PlatformEvent>, Unreadable> {
    for parser in &parsers.event_parsers {
        match contained(&parser.signature, || parser.item.1.parse(account, event, parsers)) {
            Some(Parsed::Event(event)) => return Ok(Some(event)),
            Some(Parsed::Ignored) => return Ok(None),
            Some(Parsed::Unknown) | None => {}
        }
    }
    if event["post_type"] == "message" {
        return Err(Unreadable);
    }
    // After the chain, so that a plugin's parser of any priority can read these events its own way.
    Ok(notice::read(account, event).map(PlatformEvent::Notice))
}
