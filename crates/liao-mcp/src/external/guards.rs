//! Stands in for the guards of plugins that cannot be loaded, so that they fail closed.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::anyhow;
use async_trait::async_trait;
use liao_core::{
    message::Message,
    pipeline::{Effects, Event, Hook, HookOptions, MessageHook, Priority, Run, Verdict},
    plugin::{ComponentKind, PluginContext, Registrar},
};
use serde::{Deserialize, Serialize};

use super::{
    manifest::{Manifest, Point},
    source::{Found, label},
};

/// In the folder of the plugins' data, under a name that no plugin can have.
const FILE: &str = ".guards.json";

/// The guards that the plugins' folders have, which are remembered across restarts.
pub struct Guards {
    registrar: Registrar,
    file: PathBuf,
    /// By the [`label`] of their folder.
    known: BTreeMap<String, Guard>,
    /// The names of the hooks that stand in.
    standing_in: Vec<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Guard {
    plugin: String,
    /// Whether it guards messages, and so commands too. Otherwise it guards only runs.
    of_messages: bool,
}

impl Guards {
    pub fn new(context: &PluginContext, data: &Path) -> Self {
        let file = data.join(FILE);
        let known = fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        Self { registrar: context.registrar.clone(), file, known, standing_in: Vec::new() }
    }

    /// Notes which of the folders have a guard. One whose manifest cannot be read has the guard that it had.
    pub fn note(&mut self, found: &[Found]) {
        let guard_of = |Found { folder, manifest, .. }: &Found| {
            let label = label(folder);
            let guard = match manifest {
                Ok(manifest) => Guard::declared_in(manifest),
                Err(_) => self.known.get(&label).cloned().or_else(|| Guard::written_in(folder)),
            };
            Some((label, guard?))
        };
        let known = found.iter().filter_map(guard_of).collect();
        if known != self.known {
            self.known = known;
            if let Err(error) = self.save() {
                tracing::warn!("cannot write {}: {error}", self.file.display());
            }
        }
    }

    /// Has a guard that always fails stand in for each that `is_missing`, by its folder's label and its plugin's name.
    pub fn stand_in(&mut self, is_missing: impl Fn(&str, &str) -> bool) {
        let missing = self.known.iter().filter(|(folder, guard)| is_missing(folder, &guard.plugin));
        let options = HookOptions { guard: true, ..Priority::MAXIMUM.into() };
        let registrar = &self.registrar;
        self.standing_in.drain(..).for_each(|name| registrar.remove(ComponentKind::Hook, &name));
        for (folder, guard) in missing {
            let name = format!("{folder}@{}", Event::AgentStart);
            if registrar.hook(&name, Event::AgentStart, options, StandIn(folder.clone())).is_ok() {
                self.standing_in.push(name);
            }
            let name = format!("{folder}@message");
            if guard.of_messages && registrar.message_hook(&name, options, StandIn(folder.clone())).is_ok() {
                self.standing_in.push(name);
            }
        }
    }

    fn save(&self) -> io::Result<()> {
        let draft = self.file.with_extension("tmp");
        self.file.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&draft, serde_json::to_vec(&self.known)?)?;
        fs::rename(draft, &self.file)
    }
}

impl Guard {
    fn declared_in(manifest: &Manifest) -> Option<Self> {
        let guards = manifest.hooks.iter().filter(|hook| hook.guard);
        let of_messages = guards.map(|hook| hook.event == Point::Message).max()?;
        Some(Self { plugin: manifest.name.clone(), of_messages })
    }

    /// What the words of a manifest that does not parse still tell.
    fn written_in(folder: &Path) -> Option<Self> {
        let bytes = fs::read(folder.join(Manifest::FILE)).ok()?;
        let text = String::from_utf8_lossy(&bytes);
        let uncommented = text.lines().filter_map(|line| line.split('#').next());
        let words = uncommented.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)));
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let values = |key: &'static str| words.windows(2).filter(move |pair| pair[0] == key).map(|pair| pair[1]);
        values("guard").find(|value| value.eq_ignore_ascii_case("true"))?;
        let plugin = values("name").next().unwrap_or_default().to_owned();
        Some(Self { plugin, of_messages: values("event").any(|event| event == "message") })
    }
}

/// A hook that fails, and names the folder to mend.
struct StandIn(String);

impl StandIn {
    fn failure(&self) -> anyhow::Error {
        anyhow!("{} has a guard and cannot be loaded; see `liao plugin list`", self.0)
    }
}

#[async_trait]
impl Hook for StandIn {
    async fn run(&self, _: &Run) -> anyhow::Result<Effects> {
        Err(self.failure())
    }
}

#[async_trait]
impl MessageHook for StandIn {
    async fn run(&self, _: &mut Message) -> anyhow::Result<Verdict> {
        Err(self.failure())
    }
}
