//! Which tools a model is offered. A provider refuses a whole request for one schema, so that tool is found and left out.

use std::{collections::HashMap, sync::Arc};

use liao_core::tool::ToolSpec;
use parking_lot::Mutex;

use crate::fault::{Fault, Kind};

type Tool = Arc<ToolSpec>;

/// What a model has done with tools so far.
#[derive(Default)]
pub(crate) struct ToolHistory(Mutex<Record>);

#[derive(Default)]
struct Record {
    /// By name, a tool as it was offered, and whether it was accepted.
    verdicts: HashMap<String, (Tool, bool)>,
    /// How many suspects a request may offer, while one among them is being singled out.
    suspects_at_once: Option<usize>,
}

impl Record {
    fn verdict(&self, tool: &Tool) -> Option<bool> {
        let (judged, accepted) = self.verdicts.get(&tool.name)?;
        let is_same = || judged.parameters.get() == tool.parameters.get() && judged.description == tool.description;
        (Arc::ptr_eq(judged, tool) || is_same()).then_some(*accepted)
    }

    fn is_suspect(&self, tool: &Tool) -> bool {
        tool.mcp_server.is_some() && self.verdict(tool).is_none()
    }

    fn judge(&mut self, tool: &Tool, accepted: bool) {
        self.verdicts.insert(tool.name.clone(), (tool.clone(), accepted));
    }
}

impl ToolHistory {
    /// Those of `tools` that the next attempt offers, which `withheld` are not among.
    pub(crate) fn offer(&self, tools: &[Tool], withheld: &[Tool]) -> Vec<Tool> {
        let record = self.0.lock();
        let mut suspects = 0;
        let is_offered = |tool: &&Tool| {
            if record.is_suspect(tool) {
                suspects += 1;
                if record.suspects_at_once.is_some_and(|most| suspects > most) {
                    return false;
                }
            }
            record.verdict(tool) != Some(false) && !withheld.iter().any(|other| Arc::ptr_eq(other, tool))
        };
        tools.iter().filter(is_offered).cloned().collect()
    }

    /// The tools of other people's servers that the model has not yet accepted.
    pub(crate) fn suspects(&self, offered: &[Tool]) -> Vec<Tool> {
        let record = self.0.lock();
        offered.iter().filter(|tool| record.is_suspect(tool)).cloned().collect()
    }

    pub(crate) fn accept(&self, offered: &[Tool]) {
        let mut record = self.0.lock();
        for tool in offered {
            if record.is_suspect(tool) {
                record.judge(tool, true);
            }
        }
    }

    /// Notes that a request was refused for one of `tools`. Of several, the next requests offer half as many.
    pub(crate) fn blame(&self, tools: &[Tool], model: &str) {
        let mut record = self.0.lock();
        match tools {
            [] => {}
            [tool] => {
                tracing::warn!(model, "the model refuses the schema of `{}`, so that tool is left out", tool.name);
                record.judge(tool, false);
                record.suspects_at_once = None;
            }
            several => record.suspects_at_once = Some(several.len() / 2),
        }
    }
}

/// The tool that a refusal points at, by its position or by its name.
pub(crate) fn accused<'a>(fault: &Fault, offered: &'a [Tool]) -> Option<&'a Tool> {
    // Relays pass a refusal on under any status.
    if !matches!(fault.kind, Kind::Rejected | Kind::Passing | Kind::RateLimited) {
        return None;
    }
    // Gemini's relays put all functions into one tool, or each into a tool of its own.
    let positions = [&["tools[", "tools."], &["function_declarations[", "functiondeclarations["]];
    let position = positions.into_iter().filter_map(|before| fault.number_after(before)).reduce(u64::max);
    let by_position = position.and_then(|position| offered.get(usize::try_from(position).ok()?));
    let words = || fault.message.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '-'));
    let by_name = || offered.iter().find(|tool| tool.name.contains('_') && words().any(|word| word == tool.name));
    by_position.or_else(|| by_name().filter(|_| fault.says(&["schema", "parameters"])))
}
