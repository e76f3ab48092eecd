//! Muting a member, removing one and taking back a message, for a group's owner and admins and the bot's admins.
//!
//! Any member's words can steer the model, so it only proposes. `asking` checks a proposal against what the asker
//! wrote, and what that leaves in doubt waits in `confirmations` for the asker's own word.

mod asking;
mod confirmations;
mod lost_quotes;
mod offering;
mod order;
mod plain_order;
mod tools;

use std::{path::Path, sync::Arc};

use liao_core::{
    async_trait,
    pipeline::{Event, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use serde::Deserialize;

use self::{
    confirmations::Confirmations,
    lost_quotes::LostQuotes,
    offering::Offering,
    tools::{Moderator, MuteMember, RemoveMember, TakeBackMessage},
};

/// `[plugins.moderation]`, which has nothing to set.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModerationSettings {}

/// The plugin `moderation`.
pub struct Moderation;

impl Configurable for Moderation {
    const NAME: &str = "moderation";
    const OFFERS: &[&str] = &["mute_member", "remove_member", "take_back_message"];
    const ON_BY_DEFAULT: bool = true;
    type Settings = ModerationSettings;

    fn new(_: ModerationSettings, _: &Path) -> anyhow::Result<Self> {
        Ok(Self)
    }
}

#[async_trait]
impl Plugin for Moderation {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, PluginContext { registrar, bot, .. }: PluginContext) -> anyhow::Result<()> {
        let offering = Offering::new(bot.clone());
        let confirmations = Confirmations::new(bot.clone());
        // After the built-in step, which admits the messages that came during the run.
        registrar.hook("offer", Event::TurnStart, Priority::LOW, offering.clone())?;
        registrar.message_hook("confirm", Priority::HIGH, confirmations.clone())?;
        let moderator = Arc::new(Moderator { bot, offering, confirmations, lost_quotes: LostQuotes::default() });
        registrar.tool(MuteMember(moderator.clone()))?;
        registrar.tool(RemoveMember(moderator.clone()))?;
        Ok(registrar.tool(TakeBackMessage(moderator))?)
    }
}
