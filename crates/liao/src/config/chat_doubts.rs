//! Permissions, intents and budgets that are allowed, but would not do what was meant.

use std::collections::BTreeMap;

use liao_core::{
    catalogue::{Language, Localize},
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

impl Localize for Doubt<'_> {
    fn localize(&self, language: Language) -> String {
        match self {
            Self::NoSuchTool { near: None } => language.pick(
                "没有这个工具或命令；MCP 工具写作 `服务名__工具名`".into(),
                "no plugin has such a tool or command; an MCP server's is written `server__tool`".into(),
            ),
            Self::NoSuchTool { near: Some(near) } => language.pick(
                format!("没有这个工具或命令；是不是 `{near}`？"),
                format!("no plugin has such a tool or command; did you mean `{near}`?"),
            ),
            Self::NamesAPlugin { tools } => {
                let tools = tools.join("`, `");
                language.pick(
                    format!("这是插件的名字；请写它的工具：`{tools}`"),
                    format!("is a plugin; name its tools instead: `{tools}`"),
                )
            }
            Self::PluginIsOff { plugin } => language.pick(
                format!("不起作用，因为 [plugins.{plugin}] 没有启用"),
                format!("has no effect, since [plugins.{plugin}] is off"),
            ),
            Self::NoSearchService => language.pick(
                "不起作用，因为 [plugins.web_search] 没有设置 `backend`".into(),
                "has no effect, since [plugins.web_search] has no `backend`".into(),
            ),
            Self::OpenEverywhere { tool } => language.pick(
                format!("其他会话也都能用它；若只给这里，请在 [permissions] 下加 `{tool} = \"nobody\"`"),
                format!(
                    "every other chat has it too; to keep it to this one, add `{tool} = \"nobody\"` under [permissions]"
                ),
            ),
            Self::NoSuchMatcher { name } => language.pick(
                format!("[[plugins.intents.matchers]] 里没有名为 `{name}` 的规则"),
                format!("[[plugins.intents.matchers]] has none named `{name}`"),
            ),
            Self::BudgetOverWhole { whole } => language.pick(
                format!("超过了整个机器人的额度 `limits.{whole}`，后者仍然有效"),
                format!("is more than the whole bot's `limits.{whole}`, which still holds"),
            ),
            Self::NoTimeForDownstream => language.pick(
                format!("下游机器人来不及先回复，一条消息会被回答两次；请至少设为 {LEAST_DOWNSTREAM_WAIT_MS}"),
                format!(
                    "leaves a downstream bot no time to answer first, so messages get two answers; make it \
                     {LEAST_DOWNSTREAM_WAIT_MS} or more"
                ),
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
        Fault::at("", doubt.localize(self.settings.bot.language)).within(path)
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
