//! A server's tools as liao's own.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    host::Media,
    message::clip,
    pipeline::Scope,
    plugin::{ComponentKind, PluginContext},
    tool::{Tool, ToolKind, ToolOutput, ToolSpec},
};
use rmcp::model::{CallToolRequestParams, JsonObject};
use serde_json::Value;

use super::{
    arguments::without_forbidden_blanks,
    link::Link,
    names::tool_name,
    state::{START_WAIT, State},
};

/// Some providers refuse a description of more than 1024 characters.
const DESCRIPTION_CHARS: usize = 1000;

/// Makes the `_meta` of a call, which tells a server where the call comes from.
pub type Caller = fn(&Scope) -> JsonObject;

/// Keeps the registry in step with the tools of one server.
pub struct Offer {
    context: PluginContext,
    server: Arc<Server>,
    /// The tools that are not for the model.
    withheld: Vec<String>,
    registered: Vec<String>,
}

struct Server {
    name: String,
    link: Link,
    timeout: Duration,
    caller: Option<Caller>,
    media: Arc<dyn Media>,
}

impl Offer {
    /// An offer of all the tools of the server `name`, each call of which may take `timeout`.
    pub fn new(context: &PluginContext, name: &str, link: Link, timeout: Duration, caller: Option<Caller>) -> Self {
        let server = Server { name: name.into(), link, timeout, caller, media: context.host.media.clone() };
        Self { context: context.clone(), server: server.into(), withheld: Vec::new(), registered: Vec::new() }
    }

    /// The same, less these tools.
    pub fn without(self, withheld: Vec<String>) -> Self {
        Self { withheld, ..self }
    }

    /// Registers the tools that the server has now, and returns what is wrong.
    pub fn update(&mut self) -> Vec<String> {
        let registrar = &self.context.registrar;
        let _at_once = self.context.bot.registry.hold();
        self.registered.drain(..).for_each(|name| registrar.remove(ComponentKind::Tool, &name));
        let state = self.server.link.state();
        let tools = match &state {
            State::Starting => return Vec::new(),
            State::Down(problem) => return vec![problem.clone()],
            State::Up(session) => &session.tools[..],
            State::Asleep(tools) => &tools[..],
        };
        let mut problems = Vec::new();
        for tool in tools.iter().filter(|tool| !self.withheld.iter().any(|name| *name == tool.name)) {
            let name = tool_name(&self.server.name, &tool.name);
            match registrar.tool(RemoteTool { server: self.server.clone(), tool: tool.clone() }) {
                Ok(()) => self.registered.push(name),
                Err(error) => problems.push(format!("the tool `{name}` is left out: {error}")),
            }
        }
        problems
    }

    /// Updates the registry at each change, and tells `report` what is wrong then.
    pub async fn follow(mut self, report: impl Fn(Vec<String>)) {
        let mut state = self.server.link.watch();
        while state.changed().await.is_ok() {
            report(self.update());
        }
    }
}

struct RemoteTool {
    server: Arc<Server>,
    tool: rmcp::model::Tool,
}

#[async_trait]
impl Tool for RemoteTool {
    type Args = JsonObject;

    fn spec(&self) -> ToolSpec {
        let Self { server, tool } = self;
        let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or_default();
        let schema = Value::Object((*tool.input_schema).clone());
        let only_reads = tool.annotations.as_ref().and_then(|hints| hints.read_only_hint) == Some(true);
        let name = tool_name(&server.name, &tool.name);
        let spec = ToolSpec::with_schema(&name, clip(description.trim(), DESCRIPTION_CHARS), &schema)
            .kind(if only_reads { ToolKind::Reads } else { ToolKind::Changes })
            // The link must be the first to notice, so that it looks into the server's health.
            .deadline(START_WAIT + server.timeout + Duration::from_secs(5));
        ToolSpec { mcp_server: Some(server.name.clone()), ..spec }
    }

    async fn call(&self, scope: &Scope, args: JsonObject) -> anyhow::Result<ToolOutput> {
        let Self { server, tool } = self;
        let args = without_forbidden_blanks(args, &tool.input_schema);
        let mut request = CallToolRequestParams::new(tool.name.clone()).with_arguments(args);
        request.meta = server.caller.map(|caller| caller(scope).into());
        Ok(server.link.call(request, server.timeout).await?.for_model(&*server.media).await)
    }
}
