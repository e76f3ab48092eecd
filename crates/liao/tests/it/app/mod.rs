//! Settings, wiring and the command line, mostly through the real binary.

pub mod alerts;
mod cards;
mod chat;
mod chat_rules;
pub mod check;
mod chinese;
pub mod damage;
mod doctor;
mod editing;
mod embedding;
mod first_admin;
pub mod first_start;
#[cfg(target_os = "linux")]
mod install_script;
#[cfg(unix)]
mod leftovers;
mod lists;
mod manual;
mod personas;
mod realms;
mod refusals;
mod reload;
pub mod replay;
mod running;
mod time_zone;
