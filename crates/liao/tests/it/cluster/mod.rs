//! The real binary under crashes, on several nodes, and with its data moved about.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `LIAO_BIN` | another binary to test, such as a release build |
//! | `LIAO_SEED` | the seed of the load and the faults |
//! | `LIAO_KILLS` | how often each crash test kills the bot |
//! | `LIAO_SOAK_SECS` | how long the soak lasts |
#![cfg(unix)]

mod crash;
mod crowd;
mod data;
mod node;
mod nodes;
mod soak;

use liao_testkit::postgres::Postgres;

fn knob(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} is not a number")))
}

fn store_on(server: &Postgres) -> String {
    format!("[store]\nurl = '{}'\n", server.url())
}
