//! Runs a chat's past through the gate again, on the chat's own times, and sends nothing.

mod file;
mod listener;
mod report;
mod simulation;
mod stand_in;
mod trial;

pub use self::{
    file::{BadLine, FileLine, LogFile},
    listener::{Handling, Heard, Listener},
    report::{Moment, Report, Spoken},
    simulation::replay,
    trial::Trial,
};
