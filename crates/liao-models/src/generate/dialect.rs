//! Which service's formats a model needs.

use super::qwen;
use crate::provider::Model;

/// Whose formats a provider uses for pictures and speech.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Openai,
    SiliconFlow,
    Qwen,
    Gemini,
}

impl Dialect {
    /// Each service has addresses for other regions than its preset's.
    pub(super) fn of(model: &Model) -> Self {
        let url = model.provider.endpoint("");
        match model.provider.service_name() {
            service if service == "qwen" || url.path().ends_with(qwen::CHAT_BASE) => Self::Qwen,
            service if service == "gemini" || url.path().ends_with("/v1beta/openai") => Self::Gemini,
            service if service == "siliconflow" || url.host_str() == Some("api.siliconflow.com") => Self::SiliconFlow,
            _ => Self::Openai,
        }
    }
}
