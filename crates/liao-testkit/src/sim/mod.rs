//! In-process twins of the fakes. They use no socket and no thread, so a test can run them on a paused clock.

mod host;
mod models;
mod platform;

pub use self::{host::*, models::*, platform::*};
