//! Adds an operator's prompts to the runs that they are meant for.

mod matcher;
mod semantic;
mod settings;
mod utterance;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use liao_core::{
    async_trait,
    bot::MeteredModels,
    model::Task,
    pipeline::{Effects, Event, Hook, HookOptions, Priority, Run, Section, Update},
    plugin::{Configurable, Plugin, PluginContext},
    store::Log,
};
use serde::Deserialize;

pub use self::settings::IntentsSettings;
use self::{
    matcher::{Matcher, RuleCache},
    settings::MatcherSettings,
    utterance::Utterance,
};

const SECTION: &str = "intent_recognition";

/// The `intents` plugin.
pub struct Intents {
    matchers: Arc<[Matcher]>,
    /// Why each broken matcher is off.
    problems: Vec<String>,
    files: Vec<PathBuf>,
}

impl Configurable for Intents {
    const NAME: &str = "intents";
    const ON_BY_DEFAULT: bool = true;
    type Settings = IntentsSettings;

    fn new(settings: IntentsSettings, home: &Path) -> anyhow::Result<Self> {
        let mut matchers = Vec::new();
        let mut problems = Vec::new();
        let mut files = Vec::new();
        for (position, table) in settings.matchers.iter().enumerate() {
            // A missing file is watched too, so that writing it brings its matcher to life.
            files.extend(table["prompt_file"].as_str().map(|file| home.join(file)));
            match MatcherSettings::deserialize(table).map_err(Into::into).and_then(|read| Matcher::new(read, home)) {
                Ok(matcher) => matchers.push(matcher),
                Err(error) => {
                    let name = table["name"].as_str().map_or_else(|| (position + 1).to_string(), str::to_owned);
                    problems.push(format!("the matcher `{name}` is off: {error:#}"));
                }
            }
        }
        Ok(Self { matchers: matchers.into(), problems, files })
    }

    fn problems(&self) -> Vec<String> {
        self.problems.clone()
    }

    fn files(&self) -> Vec<PathBuf> {
        self.files.clone()
    }
}

#[async_trait]
impl Plugin for Intents {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let mut problems = self.problems.clone();
        if context.bot.models.model(&Task::Embedding).is_none() {
            let waiting = self.matchers.iter().filter(|matcher| matcher.needs_embeddings());
            problems.extend(waiting.map(|matcher| format!("the matcher `{}` needs `tasks.embedding`", matcher.name)));
        }
        if !problems.is_empty() {
            context.loader.report(Self::NAME, Some(problems.join("; ")));
        }
        if !self.matchers.is_empty() {
            let options = HookOptions { deadline: Duration::from_secs(60), ..Priority::NORMAL.into() };
            let hook = Recogniser {
                log: context.bot.log.clone(),
                models: context.bot.models.clone(),
                matchers: self.matchers.clone(),
            };
            context.registrar.hook("recognise", Event::BeforeRequest, options, hook)?;
        }
        Ok(())
    }
}

struct Recogniser {
    log: Arc<dyn Log>,
    models: Arc<dyn MeteredModels>,
    matchers: Arc<[Matcher]>,
}

/// What has been recognised in a run. A hit stays until the run ends.
#[derive(Clone, Default)]
struct Recognised {
    hits: BTreeSet<usize>,
    cache: RuleCache,
}

#[async_trait]
impl Hook for Recogniser {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let mut recognised = run.value::<Recognised>().cloned().unwrap_or_default();
        let known = recognised.hits.len();
        let wanted = run.scope.options.intents.as_ref();
        for utterance in Utterance::all_of(run) {
            for (position, matcher) in self.matchers.iter().enumerate() {
                if recognised.hits.contains(&position) || wanted.is_some_and(|names| !names.contains(&matcher.name)) {
                    continue;
                }
                match matcher.matches(&utterance, &*self.log, &*self.models, &mut recognised.cache).await {
                    Ok(hit) => recognised.hits.extend(hit.then_some(position)),
                    Err(error) => tracing::warn!("the matcher `{}` was skipped: {error:#}", matcher.name),
                }
            }
        }
        let mut effects = Effects::default();
        if recognised.hits.len() > known {
            let hits = recognised.hits.iter().map(|&position| &self.matchers[position]);
            let prompts: Vec<_> = hits.map(|matcher| format!("# {}\n{}", matcher.name, matcher.prompt)).collect();
            effects.updates.push(Update::SetRunSection(Section::new(SECTION, prompts.join("\n\n"))));
        }
        effects.updates.push(Update::Attach(Arc::new(recognised)));
        Ok(effects)
    }
}
