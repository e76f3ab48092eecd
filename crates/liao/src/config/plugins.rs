//! `[plugins]`: one table for each plugin.

use std::{path::Path, sync::Arc};

use liao_core::{
    plugin::{Configurable, Plugin},
    tool::schema_of,
};

use serde_json::{Map, Value};

use super::{
    problem::{Fault, typed},
    rewrite::set_key,
    stamps::Stamps,
};

/// A kind of plugin that is made from its table under `[plugins]`.
#[derive(Clone, Copy)]
pub struct PluginKind {
    /// The name of the plugin and of its table.
    pub name: &'static str,
    /// Whether it is on when its table does not say `enable`.
    pub on_by_default: bool,
    /// Whether it is also on when its table sets anything else.
    pub on_when_configured: bool,
    /// Whether the dashboard may change it.
    pub in_dashboard: bool,
    /// The names of its tools and commands.
    pub offers: &'static [&'static str],
    /// The JSON Schema of its table, less `enable`.
    pub schema: fn() -> Value,
    make: fn(&Value, Option<&Path>) -> Result<Option<Made>, Fault>,
}

/// A plugin, the files that it has read, and its problems.
type Made = (Arc<dyn Plugin>, (Stamps, Vec<String>));

impl PluginKind {
    /// The kind of `P`.
    pub const fn of<P: Configurable>() -> Self {
        Self {
            name: P::NAME,
            on_by_default: P::ON_BY_DEFAULT,
            on_when_configured: P::ON_WHEN_CONFIGURED,
            in_dashboard: P::IN_DASHBOARD,
            offers: P::OFFERS,
            schema: schema_of::<P::Settings>,
            make: make::<P>,
        }
    }

    /// Whether a table without `enable` switches the plugin on.
    fn is_implied_on(&self, table: &Value) -> bool {
        self.on_by_default || (self.on_when_configured && table.as_object().is_some_and(|table| !table.is_empty()))
    }

    /// Writes `enable` into `tree` if a change of other keys since `before` would switch the plugin on or off.
    pub(crate) fn keep_switch(&self, before: &Value, tree: &mut Value) -> anyhow::Result<()> {
        let old = &before["plugins"][self.name];
        let new = &tree["plugins"][self.name];
        let was_on = self.is_implied_on(old);
        if old["enable"].is_null() && new["enable"].is_null() && self.is_implied_on(new) != was_on {
            set_key(tree, &["plugins", self.name, "enable"], was_on.into())?;
        }
        Ok(())
    }

    /// Reads the plugin's table. That of a plugin which is off is checked too, but its files need not exist.
    pub(super) fn configure(&self, table: Option<Value>, home: &Path) -> Result<Configured, Fault> {
        let configure = || {
            let mut table: Map<String, Value> = table.as_ref().map(typed).transpose()?.unwrap_or_default();
            let enable = table.remove("enable").map(|enable| typed(&enable)).transpose();
            let table = Value::Object(table);
            let enable = enable.map_err(|fault| fault.within(&["enable"]))?.unwrap_or(self.is_implied_on(&table));
            let made = (self.make)(&table, enable.then_some(home)).map_err(|fault| match &fault.path[..] {
                [key] if strsim::jaro_winkler(key, "enable") > 0.9 && !key.contains('_') => {
                    fault.suggest("did you mean `enable`?")
                }
                _ => fault,
            })?;
            let (plugin, found) = made.unzip();
            let (files, problems) = found.unwrap_or_default();
            Ok(Configured { kind: *self, table, plugin, files, problems })
        };
        configure().map_err(|fault: Fault| fault.within(&["plugins", self.name]))
    }
}

/// Checks a table and, given a home, makes the plugin.
fn make<P: Configurable>(table: &Value, home: Option<&Path>) -> Result<Option<Made>, Fault> {
    // A plugin that nobody has asked for does not ask for the keys that it needs.
    if home.is_none() && table.as_object().is_some_and(Map::is_empty) {
        return Ok(None);
    }
    let settings = typed(table)?;
    let Some(home) = home else { return Ok(None) };
    let plugin = P::new(settings, home).map_err(|error| Fault::at("", error))?;
    let files = plugin.files().iter().map(|file| home.join(file)).collect();
    let problems = plugin.problems();
    Ok(Some((Arc::new(plugin), (files, problems))))
}

/// A plugin as the settings want it.
#[derive(Clone)]
pub(crate) struct Configured {
    pub kind: PluginKind,
    /// The plugin, not yet loaded; none if it is off.
    pub plugin: Option<Arc<dyn Plugin>>,
    pub files: Stamps,
    pub problems: Vec<String>,
    /// Its table, less `enable`.
    pub table: Value,
}

impl Configured {
    /// Whether the plugin made from `other` would do just the same.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.plugin.is_some(), &self.table, &self.files) == (other.plugin.is_some(), &other.table, &other.files)
    }
}
