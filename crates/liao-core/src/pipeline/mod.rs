//! One run, and the hooks that plugins add to it and to the way of a message before it.

mod hook;
mod run;

pub use self::{hook::*, run::*};
