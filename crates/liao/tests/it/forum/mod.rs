//! The scenarios of the engine and of erasure once more, on the testkit's second platform.
#![expect(clippy::duplicate_mod, reason = "the same files are compiled under another cast")]

mod cast;
#[path = "../engine/mod.rs"]
mod engine;
#[path = "../erasure/mod.rs"]
mod erasure;
#[path = "../sim/mod.rs"]
pub mod sim;
