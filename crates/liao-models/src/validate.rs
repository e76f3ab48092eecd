//! Checks of `[[providers]]` and `[tasks]`.

use std::collections::HashSet;

use liao_core::model::{Price, Task};

use crate::{
    bad_provider::{BadProvider, require},
    presets::presets,
    protocol::Protocol,
    settings::{Input, ModelSettings, ProviderSettings, TaskSettings},
};

/// Body fields that carry the request itself.
const RESERVED_FIELDS: [&str; 6] = ["messages", "input", "system", "instructions", "tools", "stream"];

/// Finds the first fault in the settings. Having no provider at all is not one.
pub fn validate(providers: &[ProviderSettings], tasks: &TaskSettings) -> Result<(), BadProvider> {
    let mut names = HashSet::new();
    for (position, provider) in providers.iter().enumerate() {
        require(names.insert(&provider.name), "name", "is the name of an earlier provider")
            .and_then(|()| provider.check())
            .map_err(|bad| bad.within("providers", position))?;
    }
    let models: Vec<_> = providers.iter().flat_map(|p| p.models.iter().map(move |m| (p.full_name(m), m))).collect();
    for (task, listed) in &tasks.0 {
        require(!task.as_str().contains('/'), &format!("tasks.{task}"), "is not a task's name, which has no slash")?;
        for (position, name) in listed.iter().enumerate() {
            let key = format!("tasks.{task}[{position}]");
            let Some((_, model)) = models.iter().find(|(known, _)| known == name) else {
                let known = models.iter().map(|(known, _)| known.as_str()).collect::<Vec<_>>().join(", ");
                return Err(BadProvider::new(key, format!("names `{name}`, which is not among the models: [{known}]")));
            };
            let sees = model.inputs.as_ref().is_none_or(|inputs| inputs.contains(&Input::Image));
            require(*task != Task::Vision || sees, &key, "names a model whose `inputs` lacks \"image\"")?;
        }
    }
    Ok(())
}

impl ProviderSettings {
    fn check(&self) -> Result<(), BadProvider> {
        require(!self.name.is_empty() && !self.name.contains('/'), "name", "must be set, and have no slash")?;
        if self.preset.is_some() && self.named_preset().is_none() {
            let known = presets().iter().map(|preset| preset.name).collect::<Vec<_>>().join(", ");
            return Err(BadProvider::new("preset", format!("must be one of: {known}")));
        }
        self.url()?;
        self.keys()?;
        let timeouts = [("timeout_seconds", self.timeout_seconds), ("idle_timeout_seconds", self.idle_timeout_seconds)];
        for (key, seconds) in timeouts {
            require(seconds > 0.0 && seconds <= 3600.0, key, "must be above 0 and at most 3600")?;
        }
        require(self.retries <= 10, "retries", "must be at most 10")?;
        require(self.retry_delay_ms <= 30_000, "retry_delay_ms", "must be at most 30000")?;
        require((1..=10_000).contains(&self.max_concurrent), "max_concurrent", "must be between 1 and 10000")?;
        let mut names = HashSet::new();
        self.models.iter().enumerate().try_for_each(|(position, model)| {
            require(names.insert(&model.name), "name", "is the name of an earlier model")
                .and_then(|()| self.check_model(model))
                .map_err(|bad| bad.within("models", position))
        })
    }

    fn check_model(&self, model: &ModelSettings) -> Result<(), BadProvider> {
        require(!model.name.is_empty(), "name", "must be set")?;
        let (window, max_tokens) = self.token_limits(model);
        require(window >= 4, "context_window", "is too small to hold a request")?;
        let fits = (1..window).contains(&max_tokens);
        require(fits, "max_tokens", &format!("must be above 0 and below `context_window`, which is {window}"))?;
        let plays = model.inputs.iter().flatten().any(|input| matches!(input, Input::Audio | Input::Video));
        let can_play = self.protocol() != Protocol::AnthropicMessages;
        require(can_play || !plays, "inputs", "lists audio or video, which `anthropic-messages` cannot carry")?;
        let Price { input, cached, output, picture, characters } = model.price;
        let prices = [Some(input), cached, Some(output), picture, characters];
        require(prices.iter().flatten().all(|price| price.is_finite() && *price >= 0.0), "price", "must be 0 or more")?;
        for field in RESERVED_FIELDS {
            require(!model.extra_body.contains_key(field), &format!("extra_body.{field}"), "is liao's to set")?;
        }
        model.header_map().map(drop)
    }
}
