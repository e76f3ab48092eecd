//! The names and descriptions of a chat's skills. They change only with the files, so they are part of the cached prefix.

use std::sync::Arc;

use async_trait::async_trait;
use liao_core::pipeline::{Effects, Hook, Run, Section, Update};

use super::{library::Library, tool};

const KEY: &str = "skills";
const GUIDE: &str = "When a task fits one of these, call use_skill first and follow what it returns.";

pub struct SkillList(pub Arc<Library>);

#[async_trait]
impl Hook for SkillList {
    async fn run(&self, run: &Run) -> anyhow::Result<Effects> {
        let shown = run.sections.iter().find(|section| section.key == KEY);
        if run.tools.iter().all(|offered| offered.spec.name != tool::NAME) {
            return Ok(shown.map(|_| Update::DeleteSection(KEY.into()).into()).unwrap_or_default());
        }
        let lines = self.0.of(&run.scope).map(|skill| format!("\n- {}: {}", skill.name, skill.description));
        let list = Section::new(KEY, format!("{GUIDE}{}", lines.collect::<String>()));
        Ok(if shown == Some(&list) { Effects::default() } else { Update::SetSection(list).into() })
    }
}
