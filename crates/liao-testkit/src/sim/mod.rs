//! In-process twins of the fakes. They use no socket and no thread, so a test can run them on a paused clock.

mod forum;
mod host;
mod models;
mod platform;

pub use self::{forum::*, host::*, models::*, platform::*};
