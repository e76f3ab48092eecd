//! Every TOML example loads.

use std::fs;

use liao::mcp::Manifest;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::Page;
use crate::{app::check::load, live::cards};

const MANIFEST_TABLES: [&str; 4] = ["[[commands]]", "[[hooks]]", "[[cron]]", "[settings."];
/// The examples that go on in the table of their page's first one.
const CONTINUATIONS: [&str; 2] = ["slow_prefixes", "[[onebot.downstream.tools]]"];

#[test]
fn every_example_is_valid() {
    let mut faults = Vec::new();
    let mut count = 0;
    for page in Page::all() {
        let examples = page.blocks(&["toml"]);
        for example in &examples {
            let starts_with_any = |starts: &[&str]| starts.iter().any(|start| example.starts_with(start));
            let fault = if starts_with_any(&MANIFEST_TABLES) {
                fault_of_manifest(example)
            } else if starts_with_any(&CONTINUATIONS) {
                fault_of_settings(&format!("{}{example}", examples[0]))
            } else {
                fault_of_settings(example)
            };
            faults.extend(fault.map(|fault| format!("{}: {fault}\n{example}", page.name)));
            count += 1;
        }
    }
    assert!(count > 80 && faults.is_empty(), "of {count} examples:\n{}", faults.join("\n"));
}

fn fault_of_manifest(example: &str) -> Option<String> {
    let folder = TempDir::new().unwrap();
    let head = "name = 'example'\nversion = '1.0.0'\napi_version = '1'\ncommand = ['python3']\n";
    fs::write(folder.path().join(Manifest::FILE), format!("{head}{example}")).unwrap();
    Manifest::read(folder.path()).err().map(|error| format!("{error:#}"))
}

/// Loads it in a home that has the files and the models that it names.
fn fault_of_settings(example: &str) -> Option<String> {
    let mut settings: Value = match toml_edit::de::from_str(example) {
        Ok(settings) => settings,
        Err(error) => return Some(error.to_string()),
    };
    add_missing_providers(&mut settings);
    let named = example.split("_file = \"").skip(1).filter_map(|rest| rest.split('"').next());
    let mut files: Vec<_> = named.map(|name| (name, content_for(name))).collect();
    files.push(("liao.toml", toml_edit::ser::to_string(&settings).unwrap().into_bytes()));
    load(&Vec::from_iter(files.iter().map(|(name, bytes)| (*name, &bytes[..])))).err().map(|it| it.to_string())
}

/// An example of `[tasks]` may leave out the providers that the reader has already.
fn add_missing_providers(settings: &mut Value) {
    let mut providers = settings["providers"].as_array().cloned().unwrap_or_default();
    let written = providers.len();
    let tasks = settings["tasks"].as_object().into_iter().flatten();
    for model in tasks.flat_map(|(_, models)| models.as_array().unwrap()) {
        let (provider, model) = model.as_str().unwrap().split_once('/').unwrap();
        let index = providers.iter().position(|it| it["name"] == provider).unwrap_or_else(|| {
            providers.push(json!({ "name": provider, "base_url": "http://127.0.0.1:9/v1", "models": [] }));
            providers.len() - 1
        });
        let model = json!({ "name": model });
        if let Some(models) = providers[index]["models"].as_array_mut().filter(|_| index >= written)
            && !models.contains(&model)
        {
            models.push(model);
        }
    }
    settings["providers"] = providers.into();
}

fn content_for(file: &str) -> Vec<u8> {
    match file.rsplit('.').next() {
        Some("png") => cards::png_with(&[("chara", &cards::card("胡桃"))]),
        Some("json") => br#"{"mcpServers": {}}"#.into(),
        _ => b"A friend.".into(),
    }
}
