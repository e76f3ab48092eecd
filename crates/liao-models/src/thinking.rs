//! How much a model is asked to think. Thinking is paid for as output, and a judgement or a caption needs none.

use liao_core::model::Task;
use serde_json::{Map, Value, json};

use crate::protocol::Protocol;

/// Fields by which the operator decides on thinking.
const FIELDS: [&str; 8] = [
    "thinking",
    "enable_thinking",
    "thinking_budget",
    "reasoning",
    "reasoning_effort",
    "output_config",
    "chat_template_kwargs",
    "extra_body",
];

/// How a model's thinking is turned down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Thinking {
    /// There is no need: it thinks only when asked to.
    OnRequest,
    /// Off by `thinking.type`.
    OffByType,
    /// Off by `enable_thinking`.
    OffByFlag,
    /// Off by the chat template's `enable_thinking`.
    OffByTemplate,
    /// Off by the effort `none`.
    OffByEffort,
    /// It always thinks, but less at the effort `low`.
    Always,
    /// Likewise, and by default at its highest effort, which takes minutes that no chat has.
    AlwaysHardest,
}

impl Thinking {
    /// The field that a request for `task` gets, unless the operator's `extra_body` has a say.
    pub(crate) fn field(
        self,
        task: &Task,
        protocol: Protocol,
        extra_body: &Map<String, Value>,
    ) -> Option<(&'static str, Value)> {
        let turned_down = matches!(task, Task::Gate | Task::Learning | Task::Vision) || self == Self::AlwaysHardest;
        if !turned_down || FIELDS.iter().any(|field| extra_body.contains_key(*field)) {
            return None;
        }
        let effort = |effort: &str| match protocol {
            Protocol::OpenaiCompletions => ("reasoning_effort", json!(effort)),
            Protocol::OpenaiResponses => ("reasoning", json!({ "effort": effort })),
            Protocol::AnthropicMessages => ("output_config", json!({ "effort": effort })),
        };
        Some(match (self, protocol) {
            (Self::OnRequest, _) => return None,
            (Self::Always | Self::AlwaysHardest, _) => effort("low"),
            (_, Protocol::AnthropicMessages) | (Self::OffByType, Protocol::OpenaiCompletions) => {
                ("thinking", json!({ "type": "disabled" }))
            }
            (_, Protocol::OpenaiResponses) | (Self::OffByEffort, _) => effort("none"),
            (Self::OffByFlag, _) => ("enable_thinking", json!(false)),
            (Self::OffByTemplate, _) => ("chat_template_kwargs", json!({ "enable_thinking": false })),
        })
    }
}
