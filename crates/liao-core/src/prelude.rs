//! What most plugins need: `use liao::prelude::*;`.

pub use crate::{
    async_trait,
    bot::Bot,
    catalogue::{Language, Localize},
    erasure::{Erased, Eraser},
    ids::{ChatId, UserId},
    message::{Message, Outgoing},
    permissions::{Level, Rule},
    pipeline::{Effects, Event, Flow, Hook, MessageHook, Priority, Run, Scope, Section, Update, Verdict},
    plugin::{Command, CommandSpec, Kv, Plugin, PluginContext},
    tool::{Tool, ToolOutput, ToolSpec},
};
