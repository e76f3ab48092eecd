//! liao's HTTP API and the dashboard that is built on it.

mod api;
mod auth;
mod compression;
mod dashboard;
mod editable;
mod error;
mod input;
mod local;
mod logins;
mod metrics;
mod openapi;
mod operator;
mod routes;
mod server;
mod sessions;
mod state;

pub use crate::{operator::*, server::*, state::WebParts};
