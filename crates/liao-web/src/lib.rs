//! liao's HTTP API and the dashboard that is built on it.

mod auth;
mod operator;
mod server;

pub use crate::{operator::*, server::*};
