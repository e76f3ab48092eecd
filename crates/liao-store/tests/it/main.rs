//! The store, tested through its ports on real databases.

mod conformance;
mod samples;
