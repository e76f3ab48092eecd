//! The real binary under crashes, on several nodes, and with its data moved about.
//!
//! `docs/testing.md` lists the variables that make these tests longer.
#![cfg(unix)]

mod crash;
mod crowd;
mod data;
mod node;
mod nodes;
mod soak;
mod upgrade;

use liao_testkit::postgres::Postgres;

fn store_on(server: &Postgres) -> String {
    format!("[store]\nurl = '{}'\n", server.url())
}
