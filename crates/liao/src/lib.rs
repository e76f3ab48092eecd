//! liao puts a language model into QQ groups and private chats. This is the one crate that an embedder imports: it
//! holds the modules of the core, the other crates under short names, and [`App`], which wires them together.
//!
//! ```no_run
//! # async fn embed(my_plugin: std::sync::Arc<dyn liao::plugin::Plugin>) -> anyhow::Result<()> {
//! let worker = liao::host::Worker::this_program();
//! let home = liao::Home::at("my-bot")?;
//! let app = liao::App::builder(home).worker(worker).plugin(my_plugin).start().await?;
//! tokio::signal::ctrl_c().await?;
//! app.shutdown().await;
//! # Ok(())
//! # }
//! ```

mod alerts;
mod app;
pub mod config;
mod editor;
mod first_admin;
mod home;
pub mod import;
mod live_config;
mod operator;
mod persona_files;
mod persona_library;
mod platforms;
pub mod replay;

pub use liao_core::{
    Timestamp, async_trait, bot, catalogue, erasure, ids, markdown, message, model, outcome, permissions, pipeline,
    platform, plugin, prelude, routes, search, services, session, settings, tool, wording,
};
pub use liao_engine::{self as engine, Engine, EngineParts};
pub use liao_mcp as mcp;
pub use liao_models as models;
pub use liao_onebot as onebot;
pub use liao_personas as personas;
pub use liao_plugins as plugins;
pub use liao_qq_official as qq_official;
pub use liao_satori as satori;
pub use liao_telegram as telegram;
pub use liao_web as web;

pub use crate::{
    app::{App, AppBuilder, local_capabilities},
    config::BUILT_IN,
    home::Home,
};

/// The ports to the machine, and what fills them.
pub mod host {
    pub use liao_core::host::*;
    pub use liao_host::*;
}

/// The ports to the database, and what fills them.
pub mod store {
    pub use liao_core::store::*;
    pub use liao_store::*;
}

/// Has the manual's examples compiled as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Manual;
