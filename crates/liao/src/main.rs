//! The `liao` command.
fn main() {}
