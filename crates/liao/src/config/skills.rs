//! The skills that chats are given.

use liao_plugins::skills::Skills;
use serde_json::Value;

use super::problem::Fault;
use crate::Home;

/// A fault for each name under `skills` that no folder has.
pub(super) fn unknown(tree: &Value, home: &Home) -> Vec<Fault> {
    let installed = Skills::names_in(home.path());
    let installed: Vec<_> = installed.iter().map(String::as_str).collect();
    let chats = tree["chats"].as_object().into_iter().flatten().map(|(key, table)| (vec!["chats", key], table));
    let mut faults = Vec::new();
    for (place, table) in [(vec!["chat"], &tree["chat"])].into_iter().chain(chats) {
        let given = table["skills"].as_array().into_iter().flatten().filter_map(Value::as_str);
        for name in given.filter(|name| !installed.contains(name)) {
            let fault = Fault::at("skills", format!("there is no such skill: skills/{name}"));
            faults.push(fault.within(&place).suggest_among(name, &installed));
        }
    }
    faults
}
