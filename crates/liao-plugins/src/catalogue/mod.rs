//! All that the plugins say to people, in Chinese and English.

mod help;
mod lines;

pub(crate) use self::{
    help::BuiltInCommand,
    lines::{Line, UsageOf},
};
