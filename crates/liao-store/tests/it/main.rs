//! The store, tested through its ports on real databases.

mod conformance;
mod fixtures;
mod postgres;
mod samples;
mod sqlite;
