//! `liao.toml` as it will be. Each addition is checked by itself, so one that liao refuses costs no other.

use std::{collections::HashMap, fs};

use liao_import::{Left, Merge, Model, Persona, Platform, Setting, Why};
use liao_mcp::prefix_of;
use serde_json::{Value, json};

use super::ledger::Ledger;
use crate::{
    Home,
    config::{BUILT_IN, Config, FirstSettings, SettingsFile, Stamps, set_key},
};

#[derive(Clone)]
pub struct Draft {
    home: Home,
    /// The settings before the import.
    pub config: Config,
    tree: Value,
    /// The settings of a first start. A value that is still the same was not chosen by the operator.
    untouched: Value,
    /// The models whose provider's name was taken, with their new names.
    renamed: HashMap<String, String>,
    /// What is added, as the operator is shown it. It holds no key.
    pub changes: Vec<String>,
}

impl Draft {
    pub fn of(home: &Home, first: FirstSettings) -> anyhow::Result<Self> {
        let scratch = tempfile::tempdir()?;
        let new_home = Home::at(scratch.path())?;
        first.write(&new_home)?;
        let path = home.settings_file();
        let fresh = SettingsFile::parse(&path, fs::read_to_string(new_home.settings_file())?)?;
        let untouched = fresh.tree.clone();
        let config =
            if path.exists() { Config::load(home)? } else { Config::check(home, BUILT_IN, fresh, Stamps::default())? };
        let tree = config.file.tree.clone();
        Ok(Self { home: home.clone(), config, tree, untouched, renamed: HashMap::new(), changes: Vec::new() })
    }

    /// A model joins the provider of its name, unless that one has another address.
    pub fn add_models(&mut self, models: Vec<Model>, ledger: &mut Ledger, left: &mut Vec<Left>) {
        for mut model in models {
            let thing = json!([model.name(), model.provider["base_url"]]);
            let original_name = model.name();
            let mut providers = self.tree["providers"].as_array().cloned().unwrap_or_default();
            let place = loop {
                match providers.iter().position(|other| other["name"] == model.provider["name"]) {
                    Some(place) if providers[place]["base_url"] == model.provider["base_url"] => break place,
                    Some(_) => model.provider["name"] = format!("{}-imported", text(&model.provider["name"])).into(),
                    None => providers.push(model.provider.clone()),
                }
            };
            let name = model.name();
            self.renamed.insert(original_name, name.clone());
            let mut own = providers[place]["models"].as_array().cloned().unwrap_or_default();
            if ledger.get(&thing).is_some() || own.iter().any(|other| other["name"] == model.table["name"]) {
                continue;
            }
            own.push(model.table);
            providers[place]["models"] = own.into();
            match self.set(&["providers".into()], providers.into()) {
                Ok(()) => {
                    ledger.note(&thing, true.into());
                    self.changes.push(format!("[[providers]] {name}"));
                }
                Err(why) => left.push(Left { what: name, why }),
            }
        }
    }

    /// An account that liao has already keeps its table.
    pub fn add_platform(
        &mut self,
        Platform { key, account, table }: Platform,
        ledger: &mut Ledger,
        left: &mut Vec<Left>,
    ) {
        let thing = json!([key, account]);
        let is_present = self.config.platforms.iter().any(|other| other.settings.account() == account);
        if is_present || ledger.get(&thing).is_some() {
            return;
        }
        let mut tables = self.tree[key].as_array().cloned().unwrap_or_default();
        tables.push(table);
        let what = format!("[[{key}]] {account}");
        match self.set(&[key.into()], tables.into()) {
            Ok(()) => {
                ledger.note(&thing, true.into());
                self.changes.push(what);
            }
            Err(why) => left.push(Left { what, why }),
        }
    }

    pub fn add(&mut self, Setting { path, value, merge }: Setting, ledger: &mut Ledger, left: &mut Vec<Left>) {
        let key = path.join(".");
        let present = at(&self.tree, &path).clone();
        let (things, value) = match merge {
            Merge::IfUnset => (vec![json!([path, value])], self.with_new_names(&path, value)),
            Merge::Add => {
                let mut items = present.as_array().cloned().unwrap_or_default();
                let mut things = Vec::new();
                for item in value.as_array().into_iter().flatten() {
                    let thing = json!([path, item]);
                    if ledger.get(&thing).is_none() && !items.contains(item) {
                        items.push(item.clone());
                        things.push(thing);
                    }
                }
                (things, items.into())
            }
        };
        if value == present || things.iter().all(|thing| ledger.get(thing).is_some()) {
            return;
        }
        let is_free = merge == Merge::Add || present.is_null() || present == *at(&self.untouched, &path);
        match if is_free { self.set(&path, value.clone()) } else { Err(Why::AlreadySet) } {
            Ok(()) => {
                things.iter().for_each(|thing| ledger.note(thing, true.into()));
                self.changes.push(format!("{key} = {value}"));
            }
            Err(why) => left.push(Left { what: key, why }),
        }
    }

    /// Its tools are opened to admins only: in liao, whoever may use a tool can have the model call it in any way.
    pub fn add_server(&mut self, name: String, table: Value, ledger: &mut Ledger, left: &mut Vec<Left>) {
        let path = ["plugins", "mcp", "servers", &name].map(str::to_owned);
        let thing = json!(path);
        if ledger.get(&thing).is_some() {
            return;
        }
        match if at(&self.tree, &path).is_null() { self.set(&path, table) } else { Err(Why::AlreadySet) } {
            Ok(()) => {
                ledger.note(&thing, true.into());
                self.changes.push(format!("[{}]", path.join(".")));
                let path = vec!["permissions".into(), format!("{}__*", prefix_of(&name))];
                self.add(Setting { path, value: "admin".into(), merge: Merge::IfUnset }, ledger, left);
            }
            Err(why) => left.push(Left { what: path.join("."), why }),
        }
    }

    /// Names `file` for the persona's chats. It may not exist yet, so no check can follow this before the files are written.
    pub fn use_persona(&mut self, persona: &Persona, file: &str, ledger: &mut Ledger, left: &mut Vec<Left>) {
        let own = persona.chats.iter().map(|chat| vec!["chats".to_owned(), chat.to_string()]);
        for mut path in persona.is_default.then(|| vec!["bot".to_owned()]).into_iter().chain(own) {
            path.push("persona_file".into());
            let thing = json!([path, file]);
            let present = at(&self.tree, &path);
            if ledger.get(&thing).is_some() || present == file {
                continue;
            }
            if present.is_null() && set_key(&mut self.tree, &path, file.into()).is_ok() {
                ledger.note(&thing, true.into());
                self.changes.push(format!("{} = {}", path.join("."), json!(file)));
            } else {
                left.push(Left { what: path.join("."), why: Why::AlreadySet });
            }
        }
    }

    /// Writes the file, if it is new or has changed.
    pub fn save(self) -> anyhow::Result<Config> {
        let config = self.checked(&self.tree)?;
        let path = self.home.settings_file();
        if path.exists() {
            anyhow::ensure!(
                SettingsFile::read(&path)?.tree == self.config.file.tree,
                "liao.toml has just been edited; run this again"
            );
        }
        if !self.changes.is_empty() || !path.exists() {
            config.file.save()?;
        }
        Ok(config)
    }

    fn set(&mut self, path: &[String], value: Value) -> Result<(), Why> {
        let mut tree = self.tree.clone();
        let checked = set_key(&mut tree, path, value).and_then(|()| self.checked(&tree));
        self.tree = checked.map_err(refusal)?.file.tree;
        Ok(())
    }

    fn checked(&self, tree: &Value) -> anyhow::Result<Config> {
        Ok(Config::check(&self.home, BUILT_IN, self.config.file.with_tree(tree)?, Stamps::default())?)
    }

    fn with_new_names(&self, path: &[String], value: Value) -> Value {
        let names_models = path[0] == "tasks" || path.last().is_some_and(|key| key == "actor_task_name");
        let new_name = |name: &Value| self.renamed.get(text(name)).map_or_else(|| name.clone(), |new| json!(new));
        match &value {
            Value::Array(names) if names_models => names.iter().map(new_name).collect(),
            name if names_models => new_name(name),
            _ => value,
        }
    }
}

/// A problem's line is that of a file which was never written.
fn refusal(error: anyhow::Error) -> Why {
    Why::Refused(match error.downcast_ref::<crate::config::Problem>() {
        Some(problem) => {
            let key = problem.key.as_deref().and_then(|key| key.rsplit('.').next()).unwrap_or_default();
            format!("`{key}` {}", problem.message)
        }
        None => error.to_string(),
    })
}

fn at<'a>(tree: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(tree, |table, key| &table[key])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
