//! Tools that a model can call.

mod schema;

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

pub use self::schema::*;
use crate::{
    erasure::Sources,
    host::MediaRef,
    permissions::Rule,
    pipeline::{Scope, Update},
};

/// What the engine and the model know about a tool.
#[derive(Debug, Clone)]
pub struct ToolSpec {
    /// Its name, which every provider accepts.
    pub name: String,
    /// What it does. It is paid for on every request.
    pub description: String,
    /// The portable JSON Schema of its arguments, serialised once so that requests only copy it.
    pub parameters: Box<RawValue>,
    /// How its success bears on the run.
    pub kind: ToolKind,
    /// Whether an identical call may run again in the same run, as polling and waiting may.
    pub repeatable: bool,
    /// Whether all that it does is in the updates that it returns. Shadow mode runs only such tools and those that read.
    pub only_updates: bool,
    /// Its permission when `[permissions]` has none. Without either, it is denied.
    pub default_rule: Option<Rule>,
    /// Whether the bot cannot take part without it, so that only an entry of its own name closes it, and no pattern.
    pub essential: bool,
    /// How long a call may take.
    pub deadline: Duration,
    /// How many characters of a result the model reads, counted as JSON.
    pub result_chars: usize,
    /// The MCP server that provides it, if one does.
    pub mcp_server: Option<String>,
}

/// How a tool's success bears on the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    /// Informational, and changes nothing.
    Reads,
    /// Informational, and may change what other tools read, so that reading again makes sense. Among the calls of a turn
    /// it is made alone and in its place, unless it is an MCP server's.
    Changes,
    /// Only does something in the chat, so its success needs no follow-up.
    Action,
}

impl ToolSpec {
    /// The usual [`result_chars`](Self::result_chars).
    pub const RESULT_CHARS: usize = 12_000;

    /// A tool that only reads, with the schema of `Args` and no default permission.
    pub fn new<Args: JsonSchema>(name: &str, description: impl Into<String>) -> Self {
        Self::with_schema(name, description, &schema_of::<Args>())
    }

    /// Like [`new`](Self::new), from a JSON Schema. The name and the schema are made portable.
    pub fn with_schema(name: &str, description: impl Into<String>, schema: &Value) -> Self {
        Self {
            name: portable_name(name),
            description: description.into(),
            parameters: serde_json::value::to_raw_value(&portable_schema(schema)).expect("a JSON value serialises"),
            kind: ToolKind::Reads,
            repeatable: false,
            only_updates: false,
            default_rule: None,
            essential: false,
            deadline: Duration::from_secs(60),
            result_chars: Self::RESULT_CHARS,
            mcp_server: None,
        }
    }

    /// The same, of another kind.
    pub fn kind(self, kind: ToolKind) -> Self {
        Self { kind, ..self }
    }

    /// The same, allowed to be called again with the same arguments.
    pub fn repeatable(self) -> Self {
        Self { repeatable: true, ..self }
    }

    /// The same, doing nothing but return updates, such as a message to send.
    pub fn only_updates(self) -> Self {
        Self { only_updates: true, ..self }
    }

    /// The same, with a default permission.
    pub fn allowed(self, rule: Rule) -> Self {
        Self { default_rule: Some(rule), ..self }
    }

    /// The same, left open by a pattern such as `"*"`.
    pub fn essential(self) -> Self {
        Self { essential: true, ..self }
    }

    /// The same, with another deadline.
    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    /// What offering it costs, with each text measured by `count`.
    pub fn tokens(&self, count: impl Fn(&str) -> u64) -> u64 {
        10 + count(&self.name) + count(&self.description) + count(self.parameters.get())
    }
}

/// How a call went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ToolStatus {
    /// It worked.
    Ok,
    /// It failed, or could not be made.
    Error,
    /// The run lacks the right.
    Denied,
    /// An identical call already succeeded in this run.
    Skipped,
    /// It began, and its result was lost.
    Interrupted,
}

impl ToolStatus {
    /// Its name in a result.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Denied => "denied",
            Self::Skipped => "skipped",
            Self::Interrupted => "interrupted",
        }
    }
}

/// What a successful call gives back.
#[derive(Debug, Default)]
pub struct ToolOutput {
    /// What the model reads; null when the status says it all.
    pub result: Value,
    /// Media for the model.
    pub attachments: Vec<MediaRef>,
    /// Changes to the run, such as a message to send. They commit together with the result.
    pub updates: Vec<Update>,
}

impl ToolOutput {
    /// An output that the model reads.
    pub fn new(result: impl Into<Value>) -> Self {
        Self { result: result.into(), ..Self::default() }
    }

    /// The same, holding words from these sources.
    pub fn citing(mut self, sources: Sources) -> Self {
        self.updates.push(Update::Cite(sources));
        self
    }

    /// An output that only changes the run.
    pub fn doing(update: Update) -> Self {
        Self { updates: vec![update], ..Self::default() }
    }
}

/// The error of a tool that refuses for lack of rights. Its result has the status `denied`.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Denied(pub String);

/// A tool, with its arguments as a Rust type. Use [`Value`] for a schema that is only known at run time.
///
/// ```
/// use liao_core::prelude::*;
///
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Text {
///     text: String,
/// }
///
/// struct Count;
///
/// #[async_trait]
/// impl Tool for Count {
///     type Args = Text;
///
///     fn spec(&self) -> ToolSpec {
///         ToolSpec::new::<Text>("count", "Count the characters of a text.").allowed(Rule::ANYONE)
///     }
///
///     async fn call(&self, _: &Scope, args: Text) -> anyhow::Result<ToolOutput> {
///         Ok(ToolOutput::new(args.text.chars().count()))
///     }
/// }
///
/// assert!(Count.spec().parameters.get().contains(r#""required":["text"]"#));
/// ```
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// Its arguments. A call whose arguments do not fit gets an error result.
    type Args: DeserializeOwned + Send;

    /// Describes it. Called once, when it is registered.
    fn spec(&self) -> ToolSpec;

    /// Whether it makes sense in this run at all. To keep the prompt's prefix stable, the answer should depend on the
    /// chat and its settings, not on who is speaking.
    fn applies(&self, _scope: &Scope) -> bool {
        true
    }

    /// Runs it. The model reads an error's text, so it must name the cause and hold no secret.
    async fn call(&self, scope: &Scope, args: Self::Args) -> anyhow::Result<ToolOutput>;
}

#[async_trait]
trait ErasedTool: Send + Sync {
    fn applies(&self, scope: &Scope) -> bool;
    async fn call(&self, scope: &Scope, args: Value) -> anyhow::Result<ToolOutput>;
}

#[async_trait]
impl<T: Tool> ErasedTool for T {
    fn applies(&self, scope: &Scope) -> bool {
        Tool::applies(self, scope)
    }

    async fn call(&self, scope: &Scope, args: Value) -> anyhow::Result<ToolOutput> {
        let args = serde_path_to_error::deserialize(args).map_err(|error| anyhow::anyhow!("bad arguments: {error}"))?;
        Tool::call(self, scope, args).await
    }
}

/// Any tool, with its spec.
#[derive(Clone)]
pub struct AnyTool {
    /// Its spec.
    pub spec: Arc<ToolSpec>,
    tool: Arc<dyn ErasedTool>,
}

impl AnyTool {
    /// Hides `tool`'s type.
    pub fn new(tool: impl Tool) -> Self {
        Self { spec: Arc::new(tool.spec()), tool: Arc::new(tool) }
    }

    /// See [`Tool::applies`].
    pub fn applies(&self, scope: &Scope) -> bool {
        self.tool.applies(scope)
    }

    /// Parses the arguments and runs it. The engine checks permissions before it calls this.
    pub async fn call(&self, scope: &Scope, args: Value) -> anyhow::Result<ToolOutput> {
        self.tool.call(scope, args).await
    }
}

impl std::fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.spec.name)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn names_and_schemas_are_made_portable() {
        let schema = json!({
            "$schema": "x", "additionalProperties": false, "required": ["tree", "ghost"],
            "$defs": { "Node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/Node" } } } },
            "properties": {
                "tree": { "$ref": "#/$defs/Node" },
                "maybe": { "type": ["integer", "null"], "format": "int64" },
                "choice": { "oneOf": [{ "const": "a" }, { "const": "b" }] },
                "list": { "type": "array" },
                "anything": true,
            },
        });
        let spec = ToolSpec::with_schema("files.read/全部", "", &schema);
        let portable: Value = serde_json::from_str(spec.parameters.get()).unwrap();
        assert_eq!(spec.name, "files_read___");
        assert!(!spec.parameters.get().contains('$'));
        assert_eq!(portable["required"], json!(["tree"]));
        assert_eq!(portable["properties"]["maybe"], json!({ "type": "integer" }));
        assert_eq!(portable["properties"]["choice"], json!({ "type": "string", "enum": ["a", "b"] }));
        assert_eq!(portable["properties"]["list"], json!({ "type": "array", "items": { "type": "string" } }));
        assert_eq!(portable["properties"]["anything"], json!({ "type": "string" }));
        assert_eq!(portable["properties"]["tree"]["properties"]["next"]["type"], "object");
    }
}
