//! The tool `use_skill`.

use std::{path::Path, sync::Arc};

use anyhow::{Context, bail};
use async_trait::async_trait;
use liao_core::{
    message::safe_name,
    permissions::Rule,
    pipeline::Scope,
    plugin::Registry,
    tool::{Tool, ToolOutput, ToolSpec},
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    files, front_matter,
    library::{Library, MAIN_FILE},
};

pub const NAME: &str = "use_skill";
/// Nearly every published skill comes whole.
const PAGE_CHARS: usize = 40_000;
const MOST_LISTED: usize = 40;

pub struct UseSkill {
    pub library: Arc<Library>,
    pub registry: Registry,
}

#[derive(Deserialize, JsonSchema)]
pub struct UseSkillArgs {
    name: String,
    /// a file that it refers to, relative to its folder
    #[serde(alias = "file")]
    path: Option<String>,
    page: Option<usize>,
}

#[async_trait]
impl Tool for UseSkill {
    type Args = UseSkillArgs;

    fn spec(&self) -> ToolSpec {
        let description = "When a task fits a listed skill: loads its instructions, or one of its files.";
        // A page must not be cut, however much of it JSON has to escape.
        ToolSpec {
            result_chars: 7 * PAGE_CHARS,
            ..ToolSpec::new::<UseSkillArgs>(NAME, description).allowed(Rule::ANYONE)
        }
    }

    fn applies(&self, scope: &Scope) -> bool {
        self.library.of(scope).next().is_some()
    }

    async fn call(&self, scope: &Scope, args: UseSkillArgs) -> anyhow::Result<ToolOutput> {
        let Some(skill) = self.library.of(scope).find(|skill| skill.name.eq_ignore_ascii_case(args.name.trim())) else {
            bail!("there is no skill `{}` here", safe_name(&args.name));
        };
        let folder = skill.folder.clone();
        // Models fill optional fields with empty strings and zeros.
        let path = args.path.filter(|path| !path.trim().is_empty());
        let page = args.page.unwrap_or(1).max(1);
        let has_shell = self.has_shell(scope);
        let load = move || match path {
            Some(path) => page_of(&files::read_in_any_case(&folder, relative(&path, &folder))?, page),
            None => instructions(&folder, page, has_shell),
        };
        Ok(ToolOutput::new(tokio::task::spawn_blocking(load).await??))
    }
}

impl UseSkill {
    fn has_shell(&self, scope: &Scope) -> bool {
        let components = self.registry.snapshot();
        let shell = components.tools.iter().map(|tool| &tool.item).find(|tool| tool.spec.name == "bash");
        shell.is_some_and(|shell| shell.applies(scope) && scope.permits(&shell.spec))
    }
}

/// Only a run that has a shell learns where the folder is.
fn instructions(folder: &Path, page: usize, has_shell: bool) -> anyhow::Result<Value> {
    let text = files::read(folder, MAIN_FILE)?;
    let skill = front_matter::parse(&text).ok().context("the skill is broken")?;
    let mut result = page_of(skill.body, page)?;
    if page > 1 {
        return Ok(result);
    }
    if let Some(needs) = skill.fields.get("compatibility") {
        result["needs"] = json!(needs);
    }
    let mut others = files::list(folder, MOST_LISTED);
    others.retain(|path| path != MAIN_FILE);
    if !others.is_empty() {
        result["files"] = json!(others);
    }
    result["scripts"] = json!(match has_shell {
        true => format!("Its paths start at {}, which bash can read but not write.", folder.display()),
        false => "You cannot run scripts here.".into(),
    });
    Ok(result)
}

/// A model that knows the folder may give a whole path.
fn relative<'a>(path: &'a str, folder: &Path) -> &'a str {
    Path::new(path).strip_prefix(folder).ok().and_then(Path::to_str).unwrap_or(path)
}

fn page_of(text: &str, page: usize) -> anyhow::Result<Value> {
    let pages = text.chars().count().div_ceil(PAGE_CHARS).max(1);
    if page > pages {
        bail!("the last page is {pages}");
    }
    let text: String = text.chars().skip((page - 1) * PAGE_CHARS).take(PAGE_CHARS).collect();
    Ok(if page < pages { json!({ "text": text, "next_page": page + 1 }) } else { json!({ "text": text }) })
}
