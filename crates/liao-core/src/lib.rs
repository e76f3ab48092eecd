//! The vocabulary of liao and the ports that its other crates fill. Nothing here does I/O.
//!
//! A plugin author starts at [`Plugin`], an embedder at [`ChatCore`].

mod adapters;
mod api;
mod archive;
mod authority;
mod blobs;
mod bot;
mod capabilities;
mod catalogue;
mod cause;
mod clock;
mod command;
mod erasure;
mod fetch;
mod gate;
mod hook;
mod host;
mod ids;
mod kv;
mod media;
mod message;
mod model;
mod notice;
mod operator;
mod outcome;
mod outgoing;
mod platform;
mod plugin;
pub mod prelude;
mod registry;
mod render;
pub mod routes;
mod run;
mod sandbox;
mod schema;
pub mod search_terms;
mod session;
mod settings;
mod sources;
mod state;
mod store;
mod timer;
mod tokens;
mod tool;
mod trace;
mod transcript;
mod usage;

pub use async_trait::async_trait;
pub use jiff::Timestamp;

pub use crate::{
    adapters::*, api::*, archive::*, authority::*, blobs::*, bot::*, capabilities::*, catalogue::*, cause::*, clock::*,
    command::*, erasure::*, fetch::*, gate::*, hook::*, host::*, ids::*, kv::*, media::*, message::*, model::*,
    notice::*, operator::*, outcome::*, outgoing::*, platform::*, plugin::*, registry::*, render::*, run::*,
    sandbox::*, schema::*, session::*, settings::*, sources::*, state::*, store::*, timer::*, tokens::*, tool::*,
    trace::*, transcript::*, usage::*,
};
