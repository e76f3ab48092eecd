//! The router against the strict fake server, and with `scripts/live` against llama.cpp.

mod caching;
mod demands;
mod errors;
mod fallback;
mod history;
mod leaks;
mod limits;
mod live;
mod media;
mod presets;
mod probe;
mod reasoning;
mod repeats;
mod rig;
mod schemas;
mod settings;
mod streaming;
mod tools;
