//! The port through which commands change the settings file.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::ids::ChatKey;

/// The signature under which the program registers its [`ChatEditorService`].
pub const CHAT_EDITOR: &str = "settings:service:chat_editor";

/// The type of the service [`CHAT_EDITOR`].
pub type ChatEditorService = Arc<dyn ChatEditor>;

/// A persona in `personas/`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct PersonaChoice {
    /// The name of its file.
    pub file: String,
    /// Its own name, if it has one.
    pub name: Option<String>,
    /// Its other names.
    pub aliases: Vec<String>,
    /// About how many tokens it adds to every request.
    pub tokens: u64,
}

/// Changes one chat's settings for good. A change is checked first, keeps the file's comments and applies at once.
#[async_trait]
pub trait ChatEditor: Send + Sync {
    /// Sets the key at `path` in the chat's table, or removes it if `value` is null.
    async fn set(&self, chat: &ChatKey, path: &[&str], value: Value) -> anyhow::Result<()>;

    /// Gives the chat a persona of its own, or with none, the bot's again.
    async fn set_persona(&self, chat: &ChatKey, persona: Option<&str>) -> anyhow::Result<()>;

    /// The personas in `personas/` that the chat may be given, in the order of their files' names.
    async fn persona_choices(&self, chat: &ChatKey) -> Vec<PersonaChoice>;

    /// Gives the chat one of its [`persona_choices`](Self::persona_choices).
    async fn choose_persona(&self, chat: &ChatKey, file: &str) -> anyhow::Result<()>;

    /// What `actor_task_name` may be: each task's name and each `provider/model`.
    fn model_choices(&self) -> Vec<String>;
}
