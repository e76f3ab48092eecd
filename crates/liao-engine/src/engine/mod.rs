//! Starts and stops the layers below, claims accounts, and puts the whole behind the ports of `liao-core`.

mod accounts;
mod alerts;
mod chat_core;
mod dispatch;
mod inbox;
mod lifecycle;
mod plugins;
mod ports;
mod served;

pub use self::lifecycle::{Engine, EngineParts};
