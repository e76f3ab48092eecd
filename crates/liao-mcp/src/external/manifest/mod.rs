//! `plugin.toml`.

mod entries;
mod filter;
mod schedule;
mod settings;

use std::{num::NonZeroU32, path::Path, time::Duration};

use anyhow::{Context, anyhow, ensure};
use liao_core::{
    plugin::{ComponentKind, Signature},
    services::ApiScope,
};
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::Value;

use self::{entries::Millis, settings::Declared};
pub use self::{
    entries::{CommandEntry, HookEntry, ParserEntry, Point, RAW_NOTICE},
    filter::TextFilter,
    schedule::{CronEntry, Schedule},
    settings::{ChatName, FormField},
};
use crate::{
    client::{PREFIX_RULE, is_prefix},
    text::read_text,
};

/// The version of the protocol. Fields may be added to views within a version.
pub const API_VERSION: &str = "1";

const TOOL_TIMEOUT: Duration = Duration::from_secs(60);
/// For commands and cron entries, which no run waits for.
const JOB_TIMEOUT: Duration = Duration::from_secs(600);
const IDLE_SECONDS: u32 = 300;
const CORE_VERSION: &str = env!("CARGO_PKG_VERSION");

/// A plugin's `plugin.toml`.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The plugin's name.
    pub name: String,
    /// Its own version.
    pub version: String,
    /// What it is for.
    #[serde(default)]
    pub description: String,
    /// This and the next are checked as [`Needs`].
    api_version: Value,
    min_core_version: Option<String>,
    pub(super) command: Vec<String>,
    #[serde(default)]
    pub(super) api: Vec<ApiScope>,
    /// The platform's actions that it may call.
    #[serde(default)]
    pub(super) actions: Vec<String>,
    /// For its tools, and for the commands and cron entries that have none of their own.
    timeout_ms: Option<Millis>,
    idle_seconds: Option<u32>,
    #[serde(default)]
    pub(super) settings: Declared,
    #[serde(default)]
    pub(super) cron: Vec<CronEntry>,
    #[serde(default)]
    pub(super) hooks: Vec<HookEntry>,
    #[serde(default)]
    pub(super) parsers: Vec<ParserEntry>,
    #[serde(default)]
    pub(super) commands: Vec<CommandEntry>,
    /// The tool that erases what the plugin keeps.
    pub(super) eraser: Option<String>,
}

/// Read first, so that a manifest for a later liao is told so, and not that its keys are unknown.
#[derive(Deserialize)]
struct Needs {
    api_version: Value,
    min_core_version: Option<String>,
}

/// Refuses a name that a plugin cannot have.
pub fn check_plugin_name(name: &str) -> anyhow::Result<()> {
    ensure!(is_prefix(name), "`{name}` cannot be a plugin's name, which has {PREFIX_RULE}");
    Ok(())
}

impl Manifest {
    /// The name of the file.
    pub const FILE: &str = "plugin.toml";

    /// Reads and checks the manifest in `folder`.
    pub fn read(folder: &Path) -> anyhow::Result<Self> {
        Self::parse(&read_text(&folder.join(Self::FILE))?).context(Self::FILE)
    }

    fn parse(text: &str) -> anyhow::Result<Self> {
        toml_edit::de::from_str::<Needs>(text)?.check()?;
        let manifest: Self = toml_edit::de::from_str(text)?;
        check_plugin_name(&manifest.name)?;
        ensure!(!manifest.command.is_empty(), "`command` is empty; it takes a program and its arguments");
        for CommandEntry { name, .. } in &manifest.commands {
            let is_word = !name.is_empty() && !name.contains(|c: char| c.is_whitespace() || c == '/');
            ensure!(is_word, "the command `{name}` must be one word, without the slash");
        }
        manifest.hooks.iter().try_for_each(HookEntry::check)?;
        manifest.settings.check()?;
        let lacks_actions = manifest.api.contains(&ApiScope::Platform) && manifest.actions.is_empty();
        ensure!(!lacks_actions, "the scope `platform` needs `actions`, the names of those that the plugin calls");
        Ok(manifest)
    }

    /// What the plugin is given as its settings, if `table` is its table in `liao.toml`, or null.
    pub fn settings_from(&self, table: &Value) -> anyhow::Result<JsonObject> {
        let name = &self.name;
        ensure!(table.is_null() || table.is_object(), "`plugins.{name}` must be a table");
        let mut table = table.as_object().cloned().unwrap_or_default();
        table.remove("enable");
        let settings = self.settings.apply(name, table)?;
        for hook in &self.hooks {
            hook.filter(&settings).with_context(|| format!("the hook `{}`", hook.tool))?;
        }
        for entry in &self.cron {
            let checked = entry.schedule(&settings).and_then(|_| entry.chats(&settings));
            checked.with_context(|| format!("the cron entry `{}`", entry.tool))?;
        }
        Ok(settings)
    }

    /// Its settings as the dashboard shows them, with the values of `table`.
    pub fn form(&self, table: &Value) -> Vec<FormField> {
        self.settings.form(table)
    }

    /// The signatures of its hooks, cron entries, parsers, commands and eraser. Its tools are known only once it runs.
    pub fn signatures(&self) -> Vec<String> {
        let hooks = self.hooks.iter().map(|hook| (ComponentKind::Hook, hook.name()));
        let hooks = hooks.chain(self.cron.iter().map(|entry| (ComponentKind::Service, entry.name())));
        let parsers = self.parsers.iter().map(|parser| (ComponentKind::Parser, parser.segment.clone()));
        let commands = self.commands.iter().map(|command| (ComponentKind::Command, command.name.clone()));
        let eraser = self.eraser.iter().map(|_| (ComponentKind::Eraser, "erase".to_owned()));
        let signature =
            |(kind, name): (ComponentKind, String)| Signature { plugin: (*self.name).into(), kind, name: name.into() };
        hooks.chain(parsers).chain(commands).chain(eraser).map(|component| signature(component).to_string()).collect()
    }

    /// The tools that liao calls, which are not offered to the model.
    pub(super) fn named_tools(&self) -> impl Iterator<Item = &String> {
        let hooks = self.hooks.iter().map(|it| &it.tool);
        let parsers = self.parsers.iter().map(|it| &it.tool);
        let commands = self.commands.iter().map(|it| &it.tool);
        hooks.chain(parsers).chain(commands).chain(self.cron.iter().map(|it| &it.tool)).chain(&self.eraser)
    }

    /// How long a call by the model may take.
    pub(super) fn tool_timeout(&self) -> Duration {
        self.timeout_ms.map_or(TOOL_TIMEOUT, Millis::get)
    }

    /// How long a command or a cron entry with this `timeout_ms` may take.
    pub(super) fn job_timeout(&self, own: Option<Millis>) -> Duration {
        own.or(self.timeout_ms).map_or(JOB_TIMEOUT, Millis::get)
    }

    /// After how long without a call its process is ended. None if it keeps running.
    pub(super) fn idle_limit(&self) -> Option<Duration> {
        let is_busy = self.hooks.iter().any(HookEntry::runs_for_everything);
        // Such a plugin may keep a clock of its own, or follow the stream of events.
        let can_act_unasked =
            |scope| [ApiScope::Read, ApiScope::Send, ApiScope::Wake, ApiScope::Sessions].contains(scope);
        let works_alone = self.api.iter().any(can_act_unasked) && self.hooks.is_empty() && self.cron.is_empty();
        let seconds = self.idle_seconds.unwrap_or(if is_busy || works_alone { 0 } else { IDLE_SECONDS });
        NonZeroU32::new(seconds).map(|seconds| Duration::from_secs(seconds.get().into()))
    }

    /// The longest that a run or a message may have to wait for a call.
    pub(super) fn longest_call(&self) -> Duration {
        let limits = self.hooks.iter().map(|it| it.timeout_ms).chain(self.parsers.iter().map(|it| it.timeout_ms));
        limits.map(Millis::get).fold(self.tool_timeout(), Duration::max)
    }
}

impl Needs {
    fn check(&self) -> anyhow::Result<()> {
        let wanted = self.api_version.as_str().map_or_else(|| self.api_version.to_string(), str::to_owned);
        ensure!(wanted == API_VERSION, "`api_version` is {wanted}, but this liao has version {API_VERSION}");
        if let Some(least) = &self.min_core_version {
            let is_met = numbers(least).context("`min_core_version`")? <= numbers(CORE_VERSION)?;
            ensure!(is_met, "`min_core_version` is {least}, but this is liao {CORE_VERSION}");
        }
        Ok(())
    }
}

/// The numbers of a version such as `1.2` or `1.2.0-beta`.
fn numbers(version: &str) -> anyhow::Result<Vec<u64>> {
    let release = version.split(['-', '+']).next().unwrap_or_default();
    let numbers = release.split('.').map(str::parse).collect::<Result<_, _>>();
    numbers.map_err(|_| anyhow!("`{version}` is not a version such as 0.1.0"))
}

#[cfg(test)]
mod tests {
    use liao_core::pipeline::Priority;

    use super::*;

    const REQUIRED: &str = "name = 'mood'\nversion = '1'\napi_version = '1'\ncommand = ['run']\n";
    const HOOK: &str = "[[hooks]]\ntool = 't'\n";
    const CRON: &str = "[[cron]]\ntool = 't'\n";

    #[test]
    fn a_hook_takes_its_priority_by_name_or_number() {
        for (written, priority) in [("'High'", Priority::HIGH), ("-3", Priority(-3))] {
            let hook = format!("[[hooks]]\nevent = 'message'\ntool = 't'\nhistory = 'all'\npriority = {written}");
            let manifest = Manifest::parse(&format!("{REQUIRED}{hook}")).unwrap();
            assert_eq!((manifest.hooks[0].priority, manifest.hooks[0].history), (priority, usize::MAX));
            assert_eq!(manifest.signatures(), ["mood:hook:t@message"]);
        }
    }

    #[test]
    fn a_mistake_is_named() {
        let cases = [
            (REQUIRED.replace("api_version = '1'", "api_version = 2\nlater_key = 1"), "`api_version` is 2"),
            (REQUIRED.replace("mood", "a__b"), "cannot be a plugin's name"),
            (REQUIRED.replace("['run']", "[]"), "`command` is empty"),
            (format!("{REQUIRED}min_core_version = '999.0-beta'"), "`min_core_version` is 999"),
            (format!("{REQUIRED}min_core_version = 'new'"), "not a version"),
            (format!("{REQUIRED}[[commands]]\nname = '/a'\ntool = 't'"), "without the slash"),
            (format!("{REQUIRED}[[hooks]]\nevent = 'start'\ntool = 't'"), "`message`"),
            (format!("{REQUIRED}{HOOK}event = 'request'\nregex = 'a'"), "for a hook at `message`"),
            (format!("{REQUIRED}{HOOK}event = 'message'\nregex = '('"), "unclosed group"),
            (format!("{REQUIRED}{HOOK}event = 'message'\nkeywords = 'a'"), "`keywords`: invalid type"),
            (format!("{REQUIRED}{HOOK}event = 'message'\nkeywords.setting = 'a'"), "`a`, which is not set"),
            (format!("{REQUIRED}{HOOK}event = 'message'\nkinds = ['joined']"), "for a hook at `notice`"),
            (format!("{REQUIRED}{HOOK}event = 'notice'\nkinds = ['join']"), "`joined`, `left`"),
            (format!("{REQUIRED}{HOOK}event = 'notice'\nguard = true"), "cannot be a guard"),
            (format!("{REQUIRED}{CRON}when = '21:00'"), "not a cron pattern"),
            (format!("{REQUIRED}{CRON}when = '0 0 30 2 *'"), "never fires"),
            (format!("{REQUIRED}{CRON}when = '0 21 * * *'\nlines = 9"), "`lines` needs `chats`"),
            (format!("{REQUIRED}{CRON}when = '0 21 * * *'\nchats = ['ours']"), "chat key"),
            (format!("{REQUIRED}api = ['platform']"), "needs `actions`"),
            (format!("{REQUIRED}settings.enable.type = 'boolean'"), "cannot be a setting's name"),
            (format!("{REQUIRED}settings.n = {{ type = 'integer', default = 'x' }}"), "must be a whole number"),
        ];
        for (text, cause) in cases {
            let error = Manifest::parse(&text).and_then(|manifest| manifest.settings_from(&Value::Null)).unwrap_err();
            assert!(format!("{error:#}").contains(cause), "{text}: {error:#}");
        }
    }

    #[test]
    fn only_a_plugin_that_liao_would_call_all_the_time_or_that_may_work_alone_keeps_running() {
        let cases = [
            (String::new(), Some(300)),
            (format!("{HOOK}event = 'message'\nkeywords = ['a']"), Some(300)),
            (format!("{HOOK}event = 'notice'"), Some(300)),
            (format!("api = ['send']\n{CRON}when = '0 21 * * *'"), Some(300)),
            ("api = ['kv', 'model']".into(), Some(300)),
            ("api = ['send']\nidle_seconds = 9".into(), Some(9)),
            ("api = ['send']".into(), None),
            ("idle_seconds = 0".into(), None),
            (format!("{HOOK}event = 'message'"), None),
            (format!("{HOOK}event = 'agent_end'"), None),
        ];
        for (more, seconds) in cases {
            let manifest = Manifest::parse(&format!("{REQUIRED}{more}")).unwrap();
            assert_eq!(manifest.idle_limit().map(|limit| limit.as_secs()), seconds, "{more}");
        }
    }
}
