//! Friend requests, invitations and requests to join, which wait for an admin.
//!
//! No model takes part: there is no tool for deciding, and none is shown what a stranger wrote with a request.

mod arrivals;
mod commands;
mod decisions;
mod routes;
mod waiting;

use std::{path::Path, sync::Arc};

use liao_core::{
    async_trait,
    message::RequestKind,
    pipeline::Priority,
    plugin::{Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{
    arrivals::Arrivals,
    commands::{Purpose, RequestCommand},
    decisions::Decisions,
    waiting::Waiting,
};

/// `[plugins.requests]`.
#[derive(Debug, Default, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RequestsSettings {
    /// The kinds of request that are accepted without asking. An admin's own invitation always is.
    pub accept: Vec<RequestKind>,
}

/// The plugin `requests`.
pub struct Requests(RequestsSettings);

impl Configurable for Requests {
    const NAME: &str = "requests";
    const OFFERS: &[&str] = &["/requests", "/accept", "/reject"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = RequestsSettings;

    fn new(settings: RequestsSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self(settings))
    }
}

#[async_trait]
impl Plugin for Requests {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, PluginContext { registrar, bot, kv, .. }: PluginContext) -> anyhow::Result<()> {
        let waiting = Waiting::new(kv, bot.clock, bot.settings.clone());
        let decisions = Arc::new(Decisions::new(waiting.clone(), bot.accounts.clone()));
        for purpose in [Purpose::List, Purpose::Accept, Purpose::Reject] {
            registrar.command(RequestCommand { purpose, decisions: decisions.clone(), bot: bot.clone() })?;
        }
        registrar.routes(routes::routes(decisions.clone(), bot.settings.clone()))?;
        registrar.notice_hook("arrivals", Priority::NORMAL, Arrivals::new(bot, decisions, self.0.accept.clone()))?;
        Ok(registrar.eraser(waiting)?)
    }
}
