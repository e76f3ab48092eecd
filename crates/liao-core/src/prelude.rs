//! What most plugins need: `use liao::prelude::*;`.

pub use crate::{
    Bot, ChatId, Command, CommandSpec, Effects, Erased, Eraser, Event, Flow, Hook, Kv, Language, Level, Localize,
    Message, MessageHook, Outgoing, Plugin, PluginContext, Priority, Rule, Run, Scope, Section, Tool, ToolOutput,
    ToolSpec, Update, UserId, Verdict, async_trait,
};
