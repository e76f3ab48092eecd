//! The fake gateway.
