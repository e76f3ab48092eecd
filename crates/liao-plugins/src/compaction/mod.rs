//! Keeps a chat within its model's window and a cost ceiling, by summarising its oldest stretch.

mod ahead;
mod backlog;
mod clip;
mod counter;
mod failures;
mod plan;
mod settings;
mod steps;
mod summarise;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::ensure;
use liao_core::{
    async_trait,
    pipeline::{Event, HookOptions, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};

pub use self::settings::{CompactionSettings, Counting};
use self::{
    steps::{Compactor, Step, StepHook},
    summarise::DEADLINE,
};
use crate::prompt_text;

const BUILT_IN_PROMPT: &str = include_str!("prompt.md");

/// The `compaction` plugin.
pub struct Compaction(Arc<Compactor>);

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
        Ok(Self(Arc::new(Compactor::new(settings, prompt))))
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn bad_settings_name_their_key() {
        let tables = [json!({ "summary_share": 0.9 }), json!({ "prompt_file": "gone.md" })];
        for (table, cause) in tables.into_iter().zip(["summary_share", "gone.md"]) {
            let error = Compaction::new(serde_json::from_value(table).unwrap(), Path::new(".")).err().unwrap();
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
}
