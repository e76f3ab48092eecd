//! The tools that start, ask and end sub-agents.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::ensure;
use liao_core::{
    async_trait,
    message::safe_name,
    permissions::Rule,
    pipeline::Scope,
    settings::{ChatSettings, Mode},
    tool::{AnyTool, Denied, Tool, ToolKind, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{
    adapters::AGENT_TOOLS,
    tree::{Agent, AgentTree},
    worker::{self, Assignment},
};

const PROMPT_CHARS: usize = 8000;
const DEFAULT_ACTIVITY_LINES: usize = 5;

fn spec<Args: JsonSchema>(name: &str, description: &str) -> ToolSpec {
    ToolSpec::new::<Args>(name, description).allowed(Rule::ANYONE)
}

pub struct CreateAgent(pub Arc<AgentTree>);

#[derive(Deserialize, JsonSchema)]
pub struct CreateArgs {
    name: String,
    /// its whole task; it sees no chat history
    system_prompt: String,
    /// names of your tools to give it
    tools: Option<Vec<String>>,
    /// names of MCP servers to give it
    mcp: Option<Vec<String>>,
    allow_create_sub_agent: Option<bool>,
}

#[async_trait]
impl Tool for CreateAgent {
    type Args = CreateArgs;

    fn spec(&self) -> ToolSpec {
        spec::<CreateArgs>("create_agent", "Start a background agent for long work. You are told when it is done.")
            .kind(ToolKind::Changes)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.options.enable_sub_agent_collaboration
    }

    async fn call(&self, scope: &Scope, args: CreateArgs) -> anyhow::Result<ToolOutput> {
        let tree = &self.0;
        let name = args.name.trim();
        ensure!(!name.is_empty() && safe_name(name) == name, "`name` must be a short, plain name");
        let length = args.system_prompt.trim().chars().count();
        ensure!((1..=PROMPT_CHARS).contains(&length), "`system_prompt` must have 1 to {PROMPT_CHARS} characters");
        let parent = tree.caller(scope)?;
        let depth = parent.as_ref().map_or(0, |parent| parent.depth) + 1;
        ensure!(depth <= tree.settings.max_depth, "agents cannot be nested any deeper");
        let options = ChatSettings {
            mode: Mode::Assistant,
            actor_task_name: scope.options.sub_actor_task_name.clone(),
            max_turns: tree.settings.max_turns,
            enable_sub_agent_collaboration: args.allow_create_sub_agent == Some(true)
                && depth < tree.settings.max_depth,
            enable_llm_stream: false,
            ..ChatSettings::clone(&scope.options)
        };
        let its_scope = Scope { options: Arc::new(options.clone()), agent: Some(name.to_owned()), ..scope.clone() };
        let tools = self.assign(&args, &its_scope, parent.as_deref())?;
        let assignment =
            Assignment { name: name.to_owned(), prompt: args.system_prompt, parent, depth, tools, options };
        worker::start(tree, scope, assignment).await?;
        Ok(ToolOutput::new("started"))
    }
}

impl CreateAgent {
    /// The tools that were asked for, if the creator could use or assign each of them.
    fn assign(&self, args: &CreateArgs, its_scope: &Scope, parent: Option<&Agent>) -> Result<BTreeSet<String>, Denied> {
        let components = self.0.registry.snapshot();
        let assignable = |tool: &&AnyTool| {
            let name = &tool.spec.name;
            its_scope.permits(&tool.spec)
                && tool.applies(its_scope)
                && parent.is_none_or(|parent| parent.tools.contains(name))
                && !AGENT_TOOLS.contains(&name.as_str())
        };
        let specs: Vec<_> =
            components.tools.iter().map(|tool| &tool.item).filter(assignable).map(|tool| &tool.spec).collect();
        let mut assigned = BTreeSet::new();
        for name in args.tools.iter().flatten().chain(args.mcp.iter().flatten()) {
            let named = specs.iter().filter(|spec| spec.name == *name || spec.mcp_server.as_ref() == Some(name));
            let named: Vec<_> = named.map(|spec| spec.name.clone()).collect();
            if named.is_empty() {
                return Err(Denied(format!("`{}` is no tool or MCP server that you can assign", safe_name(name))));
            }
            assigned.extend(named);
        }
        Ok(assigned)
    }
}

pub struct GetAgent(pub Arc<AgentTree>);

#[derive(Deserialize, JsonSchema)]
pub struct GetArgs {
    name: String,
    message_limit: Option<usize>,
    question: Option<String>,
}

#[async_trait]
impl Tool for GetAgent {
    type Args = GetArgs;

    fn spec(&self) -> ToolSpec {
        spec::<GetArgs>("get_agent", "When asked how an agent is doing, or to ask it more.")
            .kind(ToolKind::Changes)
            .repeatable()
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.options.enable_sub_agent_collaboration
    }

    async fn call(&self, scope: &Scope, args: GetArgs) -> anyhow::Result<ToolOutput> {
        let agent = self.0.find(scope, &args.name)?;
        if let Some(question) = args.question.filter(|question| !question.trim().is_empty()) {
            if !agent.is_running() {
                self.0.check_room(&scope.chat)?;
            }
            worker::give_work(&agent, question, &scope.authority).await?;
        }
        let info = agent.info();
        let shown = info.activity.len().saturating_sub(args.message_limit.unwrap_or(DEFAULT_ACTIVITY_LINES));
        Ok(ToolOutput::new(json!({ "agent": info.status, "activity": info.activity[shown..] })))
    }
}

pub struct KillAgent(pub Arc<AgentTree>);

#[derive(Deserialize, JsonSchema)]
pub struct KillArgs {
    name: String,
}

#[async_trait]
impl Tool for KillAgent {
    type Args = KillArgs;

    fn spec(&self) -> ToolSpec {
        spec::<KillArgs>("kill_agent", "End an agent and those it started when its work is not needed.")
            .kind(ToolKind::Changes)
    }

    fn applies(&self, scope: &Scope) -> bool {
        scope.options.enable_sub_agent_collaboration
    }

    async fn call(&self, scope: &Scope, args: KillArgs) -> anyhow::Result<ToolOutput> {
        self.0.end(&*self.0.find(scope, &args.name)?).await?;
        Ok(ToolOutput::default())
    }
}
