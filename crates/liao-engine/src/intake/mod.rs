//! The way in: a message is logged, screened if anything wants to see it, and admitted.

mod calling;
mod commands;
mod hooks;
mod notices;
mod offering;
mod queue;
mod references;
mod repeats;
mod vocative;

pub use self::{
    calling::{Called, Calls},
    notices::Notices,
    queue::{Intake, IntakeParts},
};
