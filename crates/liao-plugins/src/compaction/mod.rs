//! Keeps a chat within its model's window and a cost ceiling, by summarising its oldest stretch.

mod ahead;
mod backlog;
mod clip;
mod counter;
mod failures;
mod plan;
mod steps;
mod summarise;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;
use liao_core::{Configurable, Event, HookOptions, Plugin, PluginContext, Priority, async_trait};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::OnceCell;

use self::{
    ahead::Ahead,
    counter::Tiktoken,
    failures::Failures,
    steps::{Step, StepHook},
    summarise::DEADLINE,
};
use crate::prompt_text;

const BUILT_IN_PROMPT: &str = include_str!("prompt.md");

/// `[plugins.compaction]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CompactionSettings {
    /// The context is compacted when it passes this many tokens; with 0, only when the model's window is full.
    pub compact_at: u64,
    /// How many of the newest messages stay as they are.
    pub keep_count: usize,
    /// The share of the room for the conversation that summaries may take.
    pub summary_share: f64,
    /// How tokens are counted.
    pub counter: Counting,
    /// The summariser's instructions, in place of the built-in ones.
    pub prompt_file: Option<PathBuf>,
    /// Whether the summariser also sees the persona.
    pub with_persona: bool,
    /// Whether summaries are prepared between runs, before they are needed.
    pub ahead: bool,
}

impl Default for CompactionSettings {
    fn default() -> Self {
        Self {
            compact_at: 16_000,
            keep_count: 10,
            summary_share: 0.25,
            counter: Counting::Base,
            prompt_file: None,
            with_persona: false,
            ahead: true,
        }
    }
}

/// How tokens are counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Counting {
    /// A cheap estimate, corrected by the usage that the provider reports.
    Base,
    /// OpenAI's `o200k_base` vocabulary, which takes tens of megabytes of memory.
    Tiktoken,
}

/// The `compaction` plugin.
pub struct Compaction(Arc<Compactor>);

struct Compactor {
    settings: CompactionSettings,
    prompt: String,
    tiktoken: OnceCell<Arc<Tiktoken>>,
    ahead: Ahead,
    failures: Arc<Failures>,
}

impl Configurable for Compaction {
    const NAME: &str = "compaction";
    const ON_BY_DEFAULT: bool = true;
    type Settings = CompactionSettings;

    fn new(mut settings: CompactionSettings, home: &Path) -> anyhow::Result<Self> {
        ensure!((0.05..=0.4).contains(&settings.summary_share), "`summary_share` must be between 0.05 and 0.4");
        settings.prompt_file = settings.prompt_file.map(|file| home.join(file));
        let prompt = match &settings.prompt_file {
            Some(file) => prompt_text::read(file)?,
            None => BUILT_IN_PROMPT.trim().to_owned(),
        };
        Ok(Self(Arc::new(Compactor {
            settings,
            prompt,
            tiktoken: OnceCell::new(),
            ahead: Ahead::default(),
            failures: Arc::default(),
        })))
    }

    fn files(&self) -> Vec<PathBuf> {
        self.0.settings.prompt_file.iter().cloned().collect()
    }
}

#[async_trait]
impl Plugin for Compaction {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let add = |name, event, priority: Priority, step| {
            // Long enough to wait for a prepared summary and then to make another.
            let options = HookOptions { deadline: DEADLINE * 3, ..priority.into() };
            let hook = StepHook {
                compactor: self.0.clone(),
                log: context.bot.log.clone(),
                models: context.bot.models.clone(),
                step,
            };
            context.registrar.hook(name, event, options, hook)
        };
        add("guard", Event::BeforeCompact, Priority::NORMAL, Step::Guard)?;
        add("summarise", Event::Compact, Priority::NORMAL, Step::Compact)?;
        if self.0.settings.ahead {
            add("ahead", Event::AgentEnd, Priority::LOWEST, Step::Prepare)?;
        }
        Ok(())
    }

    async fn close(&self) {
        self.0.ahead.clear();
    }
}
