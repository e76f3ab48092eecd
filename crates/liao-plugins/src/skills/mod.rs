//! Skills in the Agent Skills format: `skills/NAME/SKILL.md` in the home. A skill is inert text, which a model loads when
//! a task calls for it.

mod files;
mod front_matter;
mod library;
mod problem;
mod prompt;
mod tool;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use liao_core::{
    catalogue::{Language, Localize},
    pipeline::{Event, Priority, Scope},
    plugin::{Configurable, Plugin, PluginContext, Registry},
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{files::FOLDER, library::Library, problem::Problem, prompt::SkillList, tool::UseSkill};

const LIBRARY_SERVICE: &str = "library";

/// `[plugins.skills]`, which has nothing to set. `skills` under `[chat]` or a chat's table says which a chat has.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SkillsSettings {}

/// The plugin `skills`. It registers nothing while there are none.
pub struct Skills {
    folder: PathBuf,
}

impl Skills {
    /// The names of the skills in a home, broken ones included.
    pub fn names_in(home: &Path) -> Vec<String> {
        library::folders(&home.join(FOLDER)).into_iter().map(|(name, _)| name).collect()
    }
}

impl Configurable for Skills {
    const NAME: &str = "skills";
    const OFFERS: &[&str] = &[tool::NAME];
    const ON_BY_DEFAULT: bool = true;
    type Settings = SkillsSettings;

    fn new(_: SkillsSettings, home: &Path) -> anyhow::Result<Self> {
        Ok(Self { folder: home.join(FOLDER) })
    }

    fn problems(&self) -> Vec<String> {
        let in_both = |it: &Problem| format!("{} ({})", it.localize(Language::Zh), it.localize(Language::En));
        Library::read(&self.folder).problems.iter().map(in_both).collect()
    }

    fn files(&self) -> Vec<PathBuf> {
        let skills = library::folders(&self.folder).into_iter().map(|(_, folder)| folder.join(library::MAIN_FILE));
        skills.chain([self.folder.clone()]).collect()
    }
}

#[async_trait]
impl Plugin for Skills {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, loader, .. } = context;
        let library = Arc::new(Library::read(&self.folder));
        if !library.problems.is_empty() {
            let language = bot.settings().bot.language;
            let problems: Vec<_> = library.problems.iter().map(|problem| problem.localize(language)).collect();
            loader.report(Self::NAME, Some(problems.join("\n")));
        }
        if library.is_empty() {
            return Ok(());
        }
        registrar.tool(UseSkill { library: library.clone(), registry: bot.registry.clone() })?;
        registrar.hook("list", Event::BeforeRequest, Priority::NORMAL, SkillList(library.clone()))?;
        Ok(registrar.service(LIBRARY_SERVICE, library)?)
    }
}

/// The folders of the skills that a run's chat has, which its shell may read.
pub(crate) fn folders_for(registry: &Registry, scope: &Scope) -> Vec<PathBuf> {
    let signature = format!("{}:service:{LIBRARY_SERVICE}", Skills::NAME);
    let library = registry.snapshot().service::<Arc<Library>>(&signature);
    library.iter().flat_map(|library| library.of(scope)).map(|skill| skill.folder.clone()).collect()
}
