//! All that the plugins say to people, in Chinese and English.

mod group;
mod help;
mod lines;
mod personas;

pub(crate) use self::{
    group::{GroupLine, RequestLine},
    help::BuiltInCommand,
    lines::{Line, UsageOf},
    personas::PersonaLine,
};
