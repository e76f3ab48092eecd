//! The engine of liao: the way of a message from the log to the outbox.
//!
//! [`Engine::start`] takes the ports of `liao-core` and gives back the bot, the inbox and the chat core. The modules
//! are layers, in the order that `ARCHITECTURE.md` gives.

mod account;
mod adapters;
mod budgets;
mod compose;
mod engine;
mod erasure;
pub mod follow_ups;
mod intake;
mod limits;
mod orders;
mod outbox;
mod pipeline;
pub mod replay;
mod scheduler;
mod services;
mod session;
mod timers;

pub use engine::{Engine, EngineParts};
