//! Settings, wiring and the command line, mostly through the real binary.

mod alerts;
mod chat;
mod check;
mod doctor;
mod editing;
mod first_admin;
mod first_start;
mod manual;
mod personas;
mod refusals;
mod reload;
mod running;
mod time_zone;
