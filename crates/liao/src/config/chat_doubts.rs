//! Permissions, intents and budgets that are allowed, but would not do what was meant.

use std::collections::BTreeMap;

use liao_core::{
    ids::ChatKey,
    permissions::{Level, Permissions, Rule},
    plugin::Configurable,
    settings::{ChatSettings, Settings},
    tool::ToolSpec,
};
use liao_plugins::{intents::Intents, web_search::WebSearch};
use serde_json::{Value, json};

use super::{
    chats::table_name,
    plugins::Configured,
    problem::{Fault, nearest},
};

/// Published plugins take up to about 200 ms to answer.
const LEAST_DOWNSTREAM_WAIT_MS: u64 = 300;

enum Doubt<'a> {
    NoSuchTool { near: Option<&'a str> },
    NamesAPlugin { tools: &'a [&'a str] },
    PluginIsOff { plugin: &'a str },
    NoSearchService,
    OpenEverywhere { tool: &'a str },
    NoSuchMatcher { name: &'a str },
    BudgetOverWhole { whole: &'a str },
    NoTimeForDownstream,
}

impl Doubt<'_> {
    fn message(&self) -> String {
        match self {
            Self::NoSuchTool { near: None } => {
                "no plugin has such a tool or command; an MCP server's is written `server__tool`".into()
            }
            Self::NoSuchTool { near: Some(near) } => {
                format!("no plugin has such a tool or command; did you mean `{near}`?")
            }
            Self::NamesAPlugin { tools } => format!("is a plugin; name its tools instead: `{}`", tools.join("`, `")),
            Self::PluginIsOff { plugin } => format!("has no effect, since [plugins.{plugin}] is off"),
            Self::NoSearchService => "has no effect, since [plugins.web_search] has no `backend`".into(),
            Self::OpenEverywhere { tool } => format!(
                "every other chat has it too; to keep it to this one, add `{tool} = \"nobody\"` under [permissions]"
            ),
            Self::NoSuchMatcher { name } => format!("[[plugins.intents.matchers]] has none named `{name}`"),
            Self::BudgetOverWhole { whole } => {
                format!("is more than the whole bot's `limits.{whole}`, which still holds")
            }
            Self::NoTimeForDownstream => format!(
                "leaves a downstream bot no time to answer first, so messages get two answers; make it \
                 {LEAST_DOWNSTREAM_WAIT_MS} or more"
            ),
        }
    }
}

/// What the doubts are drawn from.
pub(super) struct ChatDoubts<'a> {
    pub tree: &'a Value,
    pub settings: &'a Settings,
    pub plugins: &'a [Configured],
    /// Whether other plugins are installed, whose commands can have any name.
    pub has_external: bool,
}

impl ChatDoubts<'_> {
    pub fn all(&self) -> Vec<Fault> {
        let settings = self.settings;
        let mut doubts = self.of_permissions(&settings.permissions, None);
        let of_defaults = self.of_table(&settings.chat, None);
        doubts.extend(of_defaults.into_iter().map(|doubt| doubt.within(&["chat"])));
        for (key, chat) in settings.chats.iter().collect::<BTreeMap<_, _>>() {
            let name = table_name(self.tree, key);
            doubts.extend(self.of_table(chat, Some(key)).into_iter().map(|doubt| doubt.within(&["chats", &name])));
        }
        doubts
    }

    fn at(&self, path: &[&str], doubt: &Doubt<'_>) -> Fault {
        Fault::at("", doubt.message()).within(path)
    }

    fn of_table(&self, chat: &ChatSettings, key: Option<&ChatKey>) -> Vec<Fault> {
        let sets = |setting: &str| key.is_none() || chat.own_keys.iter().any(|own| own == setting);
        let mut doubts = self.of_permissions(&chat.permissions, key);

        let matchers = self.tree["plugins"][Intents::NAME]["matchers"].as_array();
        let is_matcher = |name: &str| matchers.into_iter().flatten().any(|matcher| matcher["name"] == name);
        let unknown = chat.intents.iter().flatten().filter(|name| sets("intents") && !is_matcher(name));
        doubts.extend(unknown.map(|name| self.at(&["intents"], &Doubt::NoSuchMatcher { name })));

        let has_downstream = self.tree["onebot"]["downstream"][0].is_object();
        if has_downstream && sets("debounce_ms") && chat.debounce_ms < LEAST_DOWNSTREAM_WAIT_MS {
            doubts.push(self.at(&["debounce_ms"], &Doubt::NoTimeForDownstream));
        }

        let limits = &self.settings.limits;
        let budgets = [
            ("daily_tokens", chat.daily_tokens.map(|tokens| tokens as f64), limits.daily_tokens as f64),
            ("daily_cost", chat.daily_cost, limits.daily_cost),
        ];
        for (setting, own, whole) in budgets {
            if sets(setting) && limits.enable && whole > 0.0 && own.is_some_and(|own| own > whole) {
                doubts.push(self.at(&[setting], &Doubt::BudgetOverWhole { whole: setting }));
            }
        }
        doubts
    }

    fn of_permissions(&self, permissions: &Permissions, chat: Option<&ChatKey>) -> Vec<Fault> {
        // The tools of MCP servers and external plugins have `__`, and are known only once those run.
        let entries = permissions.entries().filter(|(name, _)| !name.contains(['*', '?']) && !name.contains("__"));
        let doubt = |(name, rule)| Some(self.at(&["permissions", name], &self.of_entry(name, rule, chat)?));
        entries.filter_map(doubt).collect()
    }

    fn of_entry<'a>(&'a self, name: &'a str, rule: &Rule, chat: Option<&ChatKey>) -> Option<Doubt<'a>> {
        let Some(plugin) = self.plugins.iter().find(|plugin| plugin.kind.offers.contains(&name)) else {
            return self.of_unknown(name);
        };
        if plugin.plugin.is_none() {
            return (rule.level != Level::Nobody).then_some(Doubt::PluginIsOff { plugin: plugin.kind.name });
        }
        if name == WebSearch::NAME && self.tree["plugins"][name]["backend"].is_null() {
            return (rule.level != Level::Nobody).then_some(Doubt::NoSearchService);
        }
        let gives_search = plugin.kind.name == WebSearch::NAME && *rule == Rule::ANYONE;
        (gives_search && self.is_open_around(chat?, name)).then_some(Doubt::OpenEverywhere { tool: name })
    }

    fn of_unknown(&self, name: &str) -> Option<Doubt<'_>> {
        let kinds = || self.plugins.iter().map(|plugin| &plugin.kind);
        if let Some(kind) = kinds().find(|kind| kind.name == name && !kind.offers.is_empty()) {
            return Some(Doubt::NamesAPlugin { tools: kind.offers });
        }
        let known: Vec<_> = kinds().flat_map(|kind| kind.offers).copied().collect();
        let may_be_external = self.has_external && name.starts_with('/');
        (!may_be_external).then(|| Doubt::NoSuchTool { near: nearest(name, &known) })
    }

    /// Whether no table that `chat`'s own is laid over has an entry for a tool that is open by default.
    fn is_open_around(&self, chat: &ChatKey, tool: &str) -> bool {
        let settings = self.settings;
        let tool = ToolSpec::with_schema(tool, "", &json!({}));
        let group = chat.thread().map(|_| &settings.for_chat(&chat.without_thread()).permissions);
        let mut tables = group.into_iter().chain([&settings.chat.permissions, &settings.permissions]);
        tables.all(|table| table.entry_for(&tool).is_none())
    }
}
