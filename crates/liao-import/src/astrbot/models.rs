//! AstrBot's providers. Each is one model, whose address and keys may stand in a "source" that several share.

use serde_json::{Value, json};

use crate::{
    found::{Found, filled, gemini_address},
    left::Why,
    values::Loose,
};

const OPENAI: &str = "https://api.openai.com/v1";

pub struct Models(Vec<Known>);

struct Known {
    id: String,
    /// Its name in liao.
    name: String,
    talks: bool,
}

/// What differs between the types of provider.
struct Api<'a> {
    protocol: Option<&'static str>,
    address: String,
    keys: Vec<&'a str>,
    model: &'a str,
}

impl Models {
    pub fn read(settings: &Value, found: &mut Found) -> Self {
        let mut known = Vec::new();
        for own in settings["provider"].items() {
            let id = own["id"].text();
            let source_id = own["provider_source_id"].or_else(&own["id"]);
            let source = settings["provider_sources"].items().iter().find(|source| source["id"] == *source_id);
            let fields = source.into_iter().chain([own]).filter_map(Value::as_object).flatten();
            let entry: Value = fields.map(|(key, value)| (key.clone(), value.clone())).collect();
            match api_of(&entry) {
                _ if entry["enable"] == false => found.leave(id, Why::Unused),
                None => found.leave(id, Why::OtherApi),
                Some(api) => {
                    let name = found.add_model(provider_table(source_id.text(), &api), model_table(&entry, api.model));
                    known.push(Known { id: id.into(), name, talks: entry["key"].is_array() });
                    if !entry["proxy"].text().is_empty() {
                        found.leave(format!("{}.proxy", source_id.text()), Why::SetUpAnew("models"));
                    }
                }
            }
        }
        Self(known)
    }

    /// What liao calls the model of this id.
    pub fn name(&self, id: &Value) -> Option<&str> {
        self.0.iter().find(|known| *id == known.id).map(|known| known.name.as_str())
    }

    /// The model that a profile names for talking.
    pub fn talker(&self, profile: &Value) -> Option<&str> {
        let chosen = &profile["agent_runner"]["config"]["model"]["provider_id"];
        self.name(chosen.or_else(&profile["provider_settings"]["default_provider_id"]))
    }

    /// `last_chosen` is the model that `/provider` picked for all chats.
    pub fn set_tasks(&self, profile: &Value, last_chosen: &Value, bases: &[Value], found: &mut Found) {
        let first = || self.0.iter().find(|known| known.talks).map(|known| known.name.as_str());
        let mut actors = Vec::from_iter(self.talker(profile).or(self.name(last_chosen)).or_else(first));
        let fallbacks = &profile["agent_runner"]["config"]["model"]["fallback_provider_ids"];
        for id in fallbacks.or_else(&profile["provider_settings"]["fallback_chat_models"]).items() {
            actors.extend(self.name(id).filter(|name| !actors.contains(name)));
        }
        found.set("tasks.actor", actors);

        let if_on = |table: &Value| self.name(&table["provider_id"]).filter(|_| table["enable"].is_on());
        let of_bases = |key: &str| bases.iter().find_map(|base| self.name(&base[key]));
        let tasks = [
            ("tasks.vision", self.name(&profile["provider_settings"]["default_image_caption_provider_id"])),
            ("tasks.voice", if_on(&profile["provider_stt_settings"])),
            ("tasks.speech", if_on(&profile["provider_tts_settings"])),
            ("tasks.embedding", of_bases("embedding_provider_id")),
            ("tasks.rerank", of_bases("rerank_provider_id")),
        ];
        tasks.into_iter().for_each(|(key, model)| found.set(key, Vec::from_iter(model)));
    }
}

fn api_of(entry: &Value) -> Option<Api<'_>> {
    let address_in = |key: &str, usual: &str| match entry[key].text().trim_end_matches('/') {
        "" => usual.to_owned(),
        given => given.to_owned(),
    };
    let talking = |protocol, address| {
        let model = entry["model"].or_else(&entry["model_config"]["model"]).text();
        Api { protocol, address, keys: entry["key"].texts(), model }
    };
    let other = |address, key: &str, model: &str| {
        let keys = Vec::from_iter(Some(entry[key].text()).filter(|key| !key.is_empty()));
        Api { protocol: None, address, keys, model: entry[model].text() }
    };
    let anthropic = |base: String| talking(Some("anthropic-messages"), format!("{}/v1", base.trim_end_matches("/v1")));
    Some(match entry["type"].text() {
        "anthropic_chat_completion" | "kimi_code_chat_completion" => {
            anthropic(address_in("api_base", "https://api.anthropic.com"))
        }
        "minimax_token_plan" => anthropic("https://api.minimaxi.com/anthropic".into()),
        "xiaomi_token_plan" => anthropic("https://token-plan-cn.xiaomimimo.com/anthropic".into()),
        "googlegenai_chat_completion" => talking(None, gemini_address(entry["api_base"].text())),
        "openai_responses" => talking(Some("openai-responses"), address_in("api_base", OPENAI)),
        kind if kind.ends_with("_chat_completion") => talking(None, address_in("api_base", OPENAI)),
        "openai_whisper_api" | "openai_tts_api" => other(address_in("api_base", OPENAI), "api_key", "model"),
        "openai_embedding" => {
            let address = address_in("embedding_api_base", OPENAI);
            other(with_version(address.trim_end_matches("/embeddings")), "embedding_api_key", "embedding_model")
        }
        "gemini_embedding" => {
            other(gemini_address(entry["embedding_api_base"].text()), "embedding_api_key", "embedding_model")
        }
        "vllm_rerank" => {
            let suffix = entry["rerank_api_suffix"].as_str().unwrap_or("v1/rerank").trim_start_matches('/');
            let address = format!("{}/{suffix}", address_in("rerank_api_base", ""));
            other(address.trim_end_matches('/').strip_suffix("/rerank")?.into(), "rerank_api_key", "rerank_model")
        }
        _ => return None,
    })
}

/// AstrBot adds `/v1` to an embedding service's address that does not end in a version.
fn with_version(address: &str) -> String {
    let has_version = address.rsplit_once("/v").is_some_and(|(_, number)| number.parse::<u8>().is_ok());
    if has_version { address.into() } else { format!("{address}/v1") }
}

fn provider_table(name: &str, api: &Api) -> Value {
    let mut table = json!({ "name": name, "protocol": api.protocol, "base_url": api.address });
    let written: Vec<_> = api.keys.iter().filter(|key| !key.starts_with('$')).collect();
    match (&written[..], api.keys.first()) {
        ([], Some(variable)) => table["api_key_env"] = variable.trim_matches(['$', '{', '}']).into(),
        ([key], _) => table["api_key"] = json!(key),
        (keys, _) => table["api_key"] = filled(&json!(keys)),
    }
    table
}

fn model_table(entry: &Value, name: &str) -> Value {
    let sees = entry["modalities"].texts().contains(&"image");
    json!({
        "name": name,
        "context_window": filled(&entry["max_context_tokens"]),
        "inputs": sees.then_some(["text", "image"]),
        "voice": filled(&entry["openai-tts-voice"]),
        "extra_body": filled(&entry["custom_extra_body"]),
        "headers": filled(&entry["custom_headers"]),
    })
}
