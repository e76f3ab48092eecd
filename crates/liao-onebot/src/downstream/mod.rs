//! Bots behind liao. To NoneBot, AstrBot and their kind, liao is the gateway.
//!
//! Events go down as the gateway wrote them (`relay`), and actions come up as their bot wrote them (`upward`).

mod action;
mod dialler;
mod prompts;
mod relay;
mod relays;
mod settings;
mod stand_ins;
mod tool;
mod upward;

use std::sync::Arc;

use liao_core::plugin::RegisterError;

pub use self::settings::{DownstreamSettings, DownstreamTool};
use self::tool::CommandTool;
pub(crate) use self::{
    relay::{Relay, RelayParts},
    relays::Relays,
    settings::validate,
};

/// Registers the bots' tools, and returns what will dial them.
pub(crate) fn start(parts: RelayParts) -> Result<Arc<Relays>, RegisterError> {
    let registrar = parts.bot.registry.registrar("onebot");
    let bots = parts.settings.downstream.clone();
    let relays = Arc::new(Relays::new(parts));
    for bot in &bots {
        for declared in &bot.tools {
            registrar.tool(CommandTool { relays: relays.clone(), bot: bot.clone(), declared: declared.clone() })?;
        }
    }
    Ok(relays)
}
