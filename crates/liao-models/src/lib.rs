//! Model providers, tasks, retry and fallback.
//!
//! [`Router`] fills the [`Models`](liao_core::model::Models) port from the tables `[[providers]]` and `[tasks]`.

mod attempts;
mod bad_provider;
mod calls;
mod changes;
mod complete;
mod conversation;
mod diagnosis;
mod draft;
mod embed;
mod fault;
mod generate;
mod http;
mod limits;
mod markers;
mod media;
mod presets;
mod probe;
mod protocol;
mod provider;
mod quirks;
mod rerank;
mod resolve;
mod router;
mod scrub;
mod settings;
mod thinking;
mod tools;
mod transcribe;
mod validate;
mod wav;
mod wire;

pub use crate::{
    bad_provider::BadProvider,
    presets::{Preset, SuggestedModel, presets},
    probe::{Check, Depth, Probe, probe},
    protocol::Protocol,
    router::Router,
    settings::{Input, Keys, ModelSettings, ProviderSettings, Secret, TaskSettings},
    validate::validate,
};
