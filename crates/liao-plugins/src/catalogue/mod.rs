//! All that the plugins say to people, in Chinese and English.

mod help;
mod lines;
mod personas;

pub(crate) use self::{
    help::BuiltInCommand,
    lines::{Line, UsageOf},
    personas::PersonaLine,
};
