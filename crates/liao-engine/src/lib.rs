//! The engine of liao: the way of a message from the log to the outbox.
//!
//! [`Engine::start`] takes the ports of `liao-core` and gives back the bot, the inbox and the chat core.

mod account;
mod adapters;
mod alarms;
mod bot;
mod chats;
mod connections;
mod contain;
mod engine;
mod erasure;
mod errands;
mod hush;
mod intake;
mod lanes;
mod ledger;
mod link;
mod loop_guard;
mod orders;
mod outbox;
mod pipeline;
mod plugins;
mod retention;
mod retries;
mod runtime;
mod scheduler;
mod session;
mod stops;
mod throttle;
mod timers;
mod unsaved;

pub use engine::{Engine, EngineParts};
