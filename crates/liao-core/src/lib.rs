//! The vocabulary of liao and the ports that its other crates fill. Nothing here does I/O.
//!
//! A plugin author starts at [`Plugin`](plugin::Plugin) and imports the [`prelude`]. An embedder starts at
//! [`ChatCore`](session::ChatCore), and a new platform at [`Platform`](platform::Platform).

pub mod bot;
pub mod catalogue;
pub mod erasure;
pub mod host;
pub mod ids;
pub mod keyed_locks;
pub mod markdown;
pub mod message;
pub mod model;
pub mod outcome;
pub mod permissions;
pub mod pipeline;
pub mod platform;
pub mod plugin;
pub mod prelude;
pub mod routes;
pub mod search;
pub mod services;
pub mod session;
pub mod settings;
pub mod store;
pub mod tool;
pub mod wording;

pub use async_trait::async_trait;
pub use jiff::Timestamp;

/// Every name at once, for tests.
#[doc(hidden)]
pub mod all {
    pub use crate::{
        Timestamp, async_trait, bot::*, catalogue::*, erasure::*, host::*, ids::*, message::*, model::*, outcome::*,
        permissions::*, pipeline::*, platform::*, plugin::*, search, services::*, session::*, settings::*, store::*,
        tool::*,
    };
}
