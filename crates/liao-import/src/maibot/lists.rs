//! Whom MaiBot hears. Its QQ adapter has lists, and later versions have `adapter_policy.toml` too.

use std::path::{Path, PathBuf};

use liao_core::ids::{GroupId, UserId};
use serde_json::Value;

use super::QQ;
use crate::{
    found::{Found, Lists},
    left::Why,
    values::{self, Loose, names_in},
};

/// The lists for groups, or for private chats.
#[derive(Default)]
struct Filter {
    allowed: Option<Vec<i64>>,
    denied: Vec<i64>,
}

impl Filter {
    /// A chat must pass every list.
    fn allow_only(&mut self, mut ids: Vec<i64>) {
        ids.retain(|id| self.allowed.as_ref().is_none_or(|allowed| allowed.contains(id)));
        self.allowed = Some(ids);
    }

    fn add_list(&mut self, kind: &Value, ids: &Value) {
        match kind.text() {
            "blacklist" => self.denied.extend(numbers(ids)),
            _ if ids.texts().contains(&"*") => {}
            _ => self.allow_only(numbers(ids)),
        }
    }

    /// The first of `rules` that has a list or a default decides on the chats that none has named.
    fn add_policy<'a>(&mut self, rules: impl Iterator<Item = &'a Value>) {
        let mut named = Vec::new();
        for rule in rules {
            self.denied.extend(numbers(&rule["deny_ids"]));
            named.extend(numbers(&rule["allow_ids"]));
            let has_list = !rule["list_type"].or_else(&rule["ids"]).is_null();
            let is_whitelist = has_list && rule["list_type"] != "blacklist";
            let all_are = |key: &str| rule[key].texts().contains(&"*");
            if all_are("allow_ids") || is_whitelist && all_are("ids") {
                return;
            }
            if is_whitelist || all_are("deny_ids") || all_are("ids") || !has_list && rule["default_action"] == "block" {
                named.extend(numbers(&rule["ids"]).into_iter().filter(|_| is_whitelist));
                return self.allow_only(named);
            }
            if has_list || rule["default_action"] == "allow" {
                return self.denied.extend(numbers(&rule["ids"]).into_iter().filter(|id| !named.contains(id)));
            }
        }
    }
}

pub fn read(top: &Path, config: &Path, plugins: &[PathBuf], found: &mut Found) -> anyhow::Result<()> {
    let adapter = adapter_lists(top, plugins)?;
    let policy = values::read(&config.join("adapter_policy.toml"))?;
    if adapter.is_null() && policy.is_null() {
        found.leave("MaiBot-Napcat-Adapter/config.toml [chat]", Why::Unreadable);
    }
    let [groups, mut private] = ["group", "private"].map(|kind| {
        let mut filter = Filter::default();
        let list_type = &adapter[format!("{kind}_list_type")];
        if !list_type.is_null() && adapter["enable_chat_list_filter"] != false {
            filter.add_list(list_type, &adapter[format!("{kind}_list")]);
        }
        let for_qq = policy["adapters"].items().iter().filter(|it| ["", QQ].contains(&it["platform"].text()));
        filter.add_policy(for_qq.chain([&policy["defaults"]]).map(|rules| &rules[kind]));
        filter
    });
    private.denied.extend(numbers(&adapter["ban_user_id"]));
    let group_ids = |numbers: Vec<i64>| numbers.into_iter().map(GroupId::onebot).collect::<Vec<_>>();
    let user_ids = |numbers: Vec<i64>| numbers.into_iter().map(UserId::onebot).collect::<Vec<_>>();
    found.set_lists(Lists {
        groups: groups.allowed.map(group_ids),
        private: private.allowed.map(user_ids),
        denied_groups: group_ids(groups.denied),
        denied_people: user_ids(private.denied),
    });
    Ok(())
}

/// The `[chat]` of the QQ adapter: a plugin since 1.0, and before that a program beside MaiBot.
fn adapter_lists(top: &Path, plugins: &[PathBuf]) -> anyhow::Result<Value> {
    let is_for_qq = |name: &String| {
        let name = name.to_lowercase();
        name.contains("adapter") && ["napcat", "snowluma", "qq"].iter().any(|word| name.contains(word))
    };
    let inside =
        |folder: &PathBuf| Vec::from_iter(names_in(folder).into_iter().filter(is_for_qq).map(|it| folder.join(it)));
    let beside = [top.join("../MaiBot-Napcat-Adapter"), top.join("docker-config/adapters")];
    for folder in plugins.iter().flat_map(inside).chain(beside) {
        let settings = values::read(&folder.join("config.toml"))?;
        if settings["chat"].is_object() && settings["plugin"]["enabled"] != false {
            return Ok(settings["chat"].clone());
        }
    }
    Ok(Value::Null)
}

fn numbers(list: &Value) -> Vec<i64> {
    list.items().iter().filter_map(Loose::number).collect()
}
