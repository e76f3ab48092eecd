//! Replays a group's talk through the gate, for `liao replay` and the dashboard.

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use anyhow::{Context, ensure};
use liao_core::{
    catalogue::Language,
    ids::ChatId,
    message::Message,
    routes::{ApiError, Audience, Routes, StatusCode},
    store::MessageQuery,
};
pub use liao_engine::replay::{BadLine, FileLine, Handling, Heard, Listener, LogFile, Moment, Report, Spoken};
use liao_engine::replay::{Trial, replay};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{config::trial_settings, live_config::LiveConfig};

/// How far back a replay goes unless it is told otherwise.
pub const USUAL_DAYS: u16 = 7;
/// The running bot holds what it replays in memory.
const MOST_LINES_BY_API: usize = 5000;

/// How a replay differs from the bot as it is.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "ReplayOptions")]
pub struct Options {
    /// Settings to try, by their keys in `[chat]`, such as `{"talkativeness.unprompted_per_hour": 20}`.
    pub set: Map<String, Value>,
    /// Whether the judge's model is asked, at the chat's cost. Otherwise no model is called.
    pub judge: bool,
    /// The language of the reasons; the bot's if unset.
    pub language: Option<Language>,
}

/// Makes replays for as long as its bot runs.
#[derive(Clone)]
pub struct Replays(Weak<LiveConfig>);

impl Replays {
    pub(crate) fn new(live_config: &Arc<LiveConfig>) -> Self {
        Self(Arc::downgrade(live_config))
    }

    /// Replays the latest `days` of a stored group, or as many of them as `most_lines` hold.
    pub async fn stored(
        &self,
        chat: ChatId,
        days: u16,
        most_lines: usize,
        options: &Options,
    ) -> anyhow::Result<Report> {
        ensure!(chat.key.is_group(), "only a group can be replayed; in private every message is answered");
        let bot = self.live_config()?.engine.bot();
        let since = bot.clock.now() - Duration::from_secs(u64::from(days) * 24 * 3600);
        let lines =
            bot.log.messages(MessageQuery { since: Some(since), ..MessageQuery::latest(&chat, most_lines) }).await?;
        self.lines(chat, lines.into_iter().rev(), options).await
    }

    /// Replays these lines of a group, oldest first.
    pub async fn lines(
        &self,
        chat: ChatId,
        lines: impl IntoIterator<Item = Message>,
        options: &Options,
    ) -> anyhow::Result<Report> {
        let live_config = self.live_config()?;
        let settings = trial_settings(&live_config.config(), &live_config.home, &chat.key, &options.set)?;
        let trial = Trial {
            bot: &live_config.engine.bot(),
            gate: live_config.engine.chat_core().default_adapters().gate,
            language: options.language.unwrap_or(settings.bot.language),
            settings: Arc::new(settings),
            chat,
            asks_judge: options.judge,
        };
        replay(trial, lines).await
    }

    fn live_config(&self) -> anyhow::Result<Arc<LiveConfig>> {
        self.0.upgrade().context("the bot has stopped")
    }
}

pub(crate) fn routes(live_config: &Arc<LiveConfig>) -> Routes<Replays> {
    let summary = "Where the bot would have spoken in the group's recent talk, and at what cost";
    Routes::in_chat("replay", Replays::new(live_config)).post("", Audience::Operator, summary, by_api)
}

async fn by_api(replays: Replays, chat: ChatId, options: Options) -> Result<Report, ApiError> {
    let refused = |problem: String| ApiError::new(StatusCode::UNPROCESSABLE_ENTITY, problem);
    // That would have the server read a file of the caller's choice.
    if options.set.keys().any(|key| key.ends_with("persona_file")) {
        return Err(refused("`persona_file` can be tried only with `liao replay`".into()));
    }
    let replayed = replays.stored(chat, USUAL_DAYS, MOST_LINES_BY_API, &options).await;
    replayed.map_err(|error| refused(format!("{error:#}")))
}
