//! The parsers, through their public functions. Connections are tested with the whole bot, in the crate `liao`.

mod cards;
mod events;
mod properties;
mod segments;

use std::sync::Arc;

use liao_core::{
    ids::AccountId,
    platform::PlatformEvent,
    plugin::{Components, Registry},
};
use liao_onebot::{Unreadable, read_event, register_parsers};
use serde_json::Value;

const BOT: AccountId = AccountId::onebot(10001);

fn registry() -> Registry {
    let registry = Registry::default();
    register_parsers(&registry.registrar("onebot")).unwrap();
    registry
}

fn parsers() -> Arc<Components> {
    registry().snapshot()
}

fn read(event: &Value) -> Result<Option<PlatformEvent>, Unreadable> {
    read_event(&BOT, event, &parsers())
}
