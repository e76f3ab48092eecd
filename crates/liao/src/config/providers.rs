//! `[[providers]]`, as the dashboard sees and changes it.

use anyhow::{Context, ensure};
use liao_core::model::Price;
use liao_models::{ModelSettings, ProviderSettings};
use liao_web::{Model, Provider, ProviderDraft};
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use url::Url;

use super::set_key;

/// The keys of a model that the dashboard sets.
const MODEL_KEYS: [&str; 5] = ["name", "context_window", "max_tokens", "inputs", "price"];
/// The keys of a model that may hold a credential.
const PRIVATE_MODEL_KEYS: [&str; 2] = ["headers", "extra_body"];

/// Adds the provider, or changes the one of that name.
pub(crate) fn save(tree: &mut Value, draft: &ProviderDraft) -> anyhow::Result<()> {
    let mut providers = list(&tree["providers"]).to_vec();
    let table = drafted(tree, draft)?;
    match providers.iter_mut().find(|provider| provider["name"] == draft.name) {
        Some(stored) => *stored = table,
        None => providers.push(table),
    }
    set_key(tree, &["providers"], providers.into())
}

pub(crate) fn remove(tree: &mut Value, name: &str) -> anyhow::Result<()> {
    let (gone, kept): (Vec<_>, Vec<_>) =
        list(&tree["providers"]).iter().cloned().partition(|provider| provider["name"] == name);
    ensure!(!gone.is_empty(), "there is no provider `{name}`");
    set_key(tree, &["providers"], if kept.is_empty() { Value::Null } else { kept.into() })
}

/// The table that a draft makes of the provider of its name. A new address inherits nothing that may be a credential.
pub(crate) fn drafted(tree: &Value, draft: &ProviderDraft) -> anyhow::Result<Value> {
    let stored = named(&tree["providers"], &draft.name);
    ensure!(!(draft.only_new && stored.is_some()), "a provider is called `{}` already", draft.name);
    let address = draft.connection.as_ref().map(|connection| connection.base_url.trim());
    let unmoved = stored.filter(|stored| address.is_none_or(|address| is_at(stored, address)));
    let mut table = unmoved
        .cloned()
        .or_else(|| Some(json!({ "name": draft.name, "base_url": address? })))
        .with_context(|| format!("the new provider `{}` needs an address", draft.name))?;
    if let Some(connection) = &draft.connection {
        table["protocol"] = connection.protocol.as_str().into();
        set_key(&mut table, &["api_key_env"], Value::Null)?;
        let key = Some(connection.api_key.expose_secret().trim()).filter(|key| !key.is_empty());
        set_key(&mut table, &["api_key"], key.into())?;
    }
    let wanted = match draft.based_on.as_ref().zip(stored) {
        Some((seen, stored)) => {
            let now = view(&serde_json::from_value(stored.clone())?).models;
            merged_models(seen, &draft.models, &now)
        }
        None => draft.models.clone(),
    };
    let models = wanted.iter().map(|model| {
        let mut kept = stored.and_then(|stored| named(&stored["models"], &model.name)).cloned().unwrap_or_default();
        let set = serde_json::to_value(model)?;
        for key in MODEL_KEYS.into_iter().chain(PRIVATE_MODEL_KEYS.into_iter().filter(|_| unmoved.is_none())) {
            set_key(&mut kept, &[key], set[key].clone())?;
        }
        Ok(kept)
    });
    table["models"] = models.collect::<anyhow::Result<_>>()?;
    Ok(table)
}

/// The models as they are `now`, with the changes that lead from `seen` to `wanted`.
fn merged_models(seen: &[Model], wanted: &[Model], now: &[Model]) -> Vec<Model> {
    let twin = |models: &[Model], model: &Model| models.iter().find(|other| other.name == model.name).cloned();
    let edited = wanted.iter().filter_map(|wanted| match (twin(seen, wanted), twin(now, wanted)) {
        (Some(seen), None) if seen == *wanted => None,
        (seen, Some(now)) => Some(merged_model(&seen.unwrap_or_default(), wanted, &now)),
        (_, None) => Some(wanted.clone()),
    });
    let added_meanwhile = now.iter().filter(|model| twin(seen, model).or(twin(wanted, model)).is_none());
    edited.chain(added_meanwhile.cloned()).collect()
}

fn merged_model(seen: &Model, wanted: &Model, now: &Model) -> Model {
    fn merged<Whole, Part: PartialEq>(versions: [Whole; 3], part: impl Fn(Whole) -> Part) -> Part {
        let [seen, wanted, now] = versions.map(part);
        if wanted == seen { now } else { wanted }
    }
    let models = [seen, wanted, now];
    let prices = models.map(|model| model.price.unwrap_or_default());
    let price = Price {
        input: merged(prices, |price| price.input),
        cached: merged(prices, |price| price.cached),
        output: merged(prices, |price| price.output),
        picture: merged(prices, |price| price.picture),
        characters: merged(prices, |price| price.characters),
    };
    Model {
        name: wanted.name.clone(),
        context_window: merged(models, |model| model.context_window),
        max_tokens: merged(models, |model| model.max_tokens),
        inputs: merged(models, |model| model.inputs.clone()),
        price: Some(price).filter(|price| *price != Price::default()),
    }
}

/// Whether `address` is that of a provider's table, in full or as [`view`] shows it.
fn is_at(table: &Value, address: &str) -> bool {
    let [preset, base_url] = ["preset", "base_url"].map(|key| table[key].as_str().map(str::to_owned));
    let provider = ProviderSettings { preset, base_url, ..ProviderSettings::default() };
    provider.address().is_some_and(|own| own == address || without_credentials(own) == address.trim_end_matches('/'))
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn named<'a>(tables: &'a Value, name: &str) -> Option<&'a Value> {
    list(tables).iter().find(|table| table["name"] == name)
}

pub(crate) fn view(provider: &ProviderSettings) -> Provider {
    Provider {
        name: provider.name.clone(),
        protocol: provider.protocol().as_str().into(),
        base_url: without_credentials(provider.address().unwrap_or_default()),
        has_key: provider.api_key_env.is_some() || !provider.api_key.as_slice().is_empty(),
        models: provider.models.iter().map(model_view).collect(),
    }
}

fn model_view(model: &ModelSettings) -> Model {
    let inputs = model.inputs.iter().flatten().filter_map(|input| json!(input).as_str().map(str::to_owned));
    Model {
        name: model.name.clone(),
        context_window: model.context_window,
        max_tokens: model.max_tokens,
        inputs: inputs.collect(),
        price: Some(model.price).filter(|price| *price != Price::default()),
    }
}

/// An address less its user, its password and its query.
fn without_credentials(address: &str) -> String {
    let plain = |url: Url| url.origin().ascii_serialization() + url.path().trim_end_matches('/');
    Url::parse(address).map(plain).unwrap_or_default()
}
