//! Plugins and what they register. The built-in ones get nothing that another author's cannot have.

mod command;
mod kv;
mod registry;
mod timer;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

pub use self::{command::*, kv::*, registry::*, timer::*};
use crate::{bot::Bot, host::Host};

/// A set of components that load and unload together.
///
/// ```
/// use liao_core::prelude::*;
///
/// struct Mood;
///
/// #[async_trait]
/// impl Plugin for Mood {
///     fn name(&self) -> &str {
///         "mood"
///     }
///
///     async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
///         let sunny = |_: &Run| Effects::from(Update::SetSection(Section::new("mood", "sunny")));
///         Ok(context.registrar.hook("sunny", Event::BeforeRequest, Priority::NORMAL, sunny)?)
///     }
/// }
/// ```
#[async_trait]
pub trait Plugin: Send + Sync + 'static {
    /// Its name: the first part of its components' signatures, and the name of its table under `[plugins]`.
    fn name(&self) -> &str;

    /// Registers its components. It should return quickly; slow work belongs in a task that [`close`](Self::close)
    /// ends. After an error, all that it registered is removed.
    async fn load(&self, context: PluginContext) -> anyhow::Result<()>;

    /// Ends what it started. Its components have already left the registry, but runs in flight may still use them.
    async fn close(&self) {}
}

/// What a plugin is given.
#[derive(Clone)]
pub struct PluginContext {
    /// Adds and removes its components, now or later.
    pub registrar: Registrar,
    /// The running bot: accounts, settings, models, sending.
    pub bot: Arc<Bot>,
    /// Its own key-value store.
    pub kv: Kv,
    /// The fetcher, the media store and the sandbox.
    pub host: Host,
    /// For reporting its own problems, and for a plugin that brings others.
    pub loader: Arc<dyn PluginLoader>,
}

/// A plugin that is made from its table under `[plugins]`, and made anew when that or one of its files changes.
pub trait Configurable: Plugin + Sized {
    /// The name of the plugin and of its table.
    const NAME: &str;
    /// Whether it is on when its table does not say `enable`.
    const ON_BY_DEFAULT: bool;
    /// Whether a table that sets anything switches it on, unless it says `enable = false`.
    const ON_WHEN_CONFIGURED: bool = false;
    /// Whether the dashboard may switch it, and change the switches and numbers of its table. Say no if it starts
    /// programs or reaches the machine.
    const IN_DASHBOARD: bool = true;
    /// The names of its tools, and of its commands with their slash. `liao check` goes by them, since it loads nothing.
    const OFFERS: &[&str] = &[];
    /// Its table, less `enable`. It should deny unknown fields.
    type Settings: DeserializeOwned + JsonSchema;

    /// Checks the settings and makes the plugin, starting nothing. Relative paths start at `home`.
    fn new(settings: Self::Settings, home: &Path) -> anyhow::Result<Self>;

    /// What is wrong with its settings without keeping it from loading. Each becomes a warning.
    fn problems(&self) -> Vec<String> {
        Vec::new()
    }

    /// The files that it reads, such as prompts.
    fn files(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// The name under which the engine and the store keep their own timers and values.
pub const OWN_PLUGIN: &str = "liao";

/// The names under which liao's own parts register services and store values, and which no plugin may take.
pub const RESERVED_PLUGINS: [&str; 8] =
    [OWN_PLUGIN, "default_chatter", "onebot", "qq_official", "satori", "settings", "telegram", "web"];

/// How a plugin is doing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PluginStatus {
    /// Its name.
    pub name: String,
    /// Whether it is loaded.
    pub loaded: bool,
    /// What is wrong with it, if anything.
    pub problem: Option<String>,
    /// The signatures of its components.
    pub components: Vec<String>,
}

/// Loads and unloads plugins.
#[async_trait]
pub trait PluginLoader: Send + Sync {
    /// Loads a plugin, first unloading one of the same name. A failure also becomes its status.
    async fn load(&self, plugin: Arc<dyn Plugin>) -> anyhow::Result<()>;

    /// Removes all that a plugin registered, closes it and forgets its status.
    async fn unload(&self, name: &str);

    /// Sets or clears what is wrong with a plugin, which need not be loaded.
    fn report(&self, name: &str, problem: Option<String>);

    /// Every plugin that is loaded or has a problem, by name.
    fn statuses(&self) -> Vec<PluginStatus>;
}
