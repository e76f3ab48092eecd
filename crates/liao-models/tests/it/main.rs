//! The router against the strict fake server, and with `scripts/live` against llama.cpp.

mod caching;
mod demands;
mod errors;
mod fallback;
mod history;
mod live;
mod media;
mod probe;
mod reasoning;
mod rig;
mod settings;
mod streaming;
mod tools;
