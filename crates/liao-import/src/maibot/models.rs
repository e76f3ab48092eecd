//! MaiBot's `model_config.toml`.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::{
    found::{Found, filled, gemini_address},
    left::Why,
    values::Loose,
};

/// liao's tasks, each with the one of MaiBot's that does the same work.
const TASKS: [(&str, &str); 6] = [
    ("actor", "replyer"),
    ("utility", "utils"),
    ("learning", "learner"),
    ("vision", "vlm"),
    ("voice", "voice"),
    ("embedding", "embedding"),
];

pub fn read(config: &Value, settings: &Value, found: &mut Found) {
    let mut names = HashMap::new();
    for model in config["models"].items() {
        let name = model["name"].text();
        match config["api_providers"].items().iter().find(|provider| provider["name"] == model["api_provider"]) {
            None => found.leave(name, Why::Unreadable),
            Some(provider) if provider["api_key"].text().starts_with("your-") => {
                found.leave(provider["name"].text(), Why::Unused);
            }
            Some(provider) => match provider_table(provider) {
                Some(table) => drop(names.insert(name, found.add_model(table, model_table(model, provider)))),
                None => found.leave(provider["name"].text(), Why::OtherApi),
            },
        }
    }
    for (ours, theirs) in TASKS {
        if theirs != "voice" || settings["voice"]["enable_asr"].is_on() {
            let listed = config["model_task_config"][theirs]["model_list"].texts();
            let models: Vec<_> = listed.into_iter().filter_map(|name| names.get(name).cloned()).collect();
            found.set(&format!("tasks.{ours}"), models);
        }
    }
}

fn provider_table(provider: &Value) -> Option<Value> {
    let address = provider["base_url"].text().trim_end_matches('/');
    let (protocol, address) = match provider["client_type"].text() {
        _ if ["header", "query"].contains(&provider["auth_type"].text()) => return None,
        "" | "openai" => (None, address.to_owned()),
        "openai_responses" => (Some("openai-responses"), address.to_owned()),
        "gemini" => (None, gemini_address(address)),
        _ => return None,
    };
    let key = filled(&provider["api_key"]);
    Some(json!({ "name": provider["name"], "protocol": protocol, "base_url": address, "api_key": key }))
}

fn model_table(model: &Value, provider: &Value) -> Value {
    let cached = filled(&model["cache_price_in"]).as_f64().filter(|_| model["cache"].is_on());
    let price = json!({ "input": model["price_in"], "cached": cached, "output": model["price_out"] });
    json!({
        "name": model["model_identifier"],
        "inputs": model["visual"].is_on().then_some(["text", "image"]),
        "price": filled(&model["price_in"]).is_number().then_some(price),
        "extra_body": filled(&model["extra_params"]),
        "headers": filled(&provider["default_headers"]),
    })
}
