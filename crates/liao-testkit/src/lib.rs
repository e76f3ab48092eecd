//! Strict fakes of a model server and a OneBot gateway on real loopback sockets, and their in-process twins for tests
//! on a paused clock.

pub mod bench;
pub mod gateway;
pub mod model;
#[cfg(unix)]
pub mod postgres;
pub mod sim;
