//! All that the plugins say to people, in Chinese and English.

mod drawing;
mod group;
mod help;
mod lines;
mod personas;

pub(crate) use self::{
    drawing::NoPicture,
    group::{GroupLine, RequestLine},
    help::BuiltInCommand,
    lines::{Line, UsageOf},
    personas::PersonaLine,
};
