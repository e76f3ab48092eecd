//! Pictures, voice and video: fetched when they arrive, and shown to a model in the form that it takes.

mod captions;
mod fetch;
mod limits;
mod show;

use std::{num::NonZeroU16, path::Path, sync::Arc, time::Duration};

use async_trait::async_trait;
use liao_core::{
    pipeline::{Event, HookOptions, Priority},
    plugin::{Configurable, Plugin, PluginContext},
};
use schemars::JsonSchema;
use serde::Deserialize;
use tokio_util::sync::CancellationToken;

use self::{
    captions::{Captions, EraseCaptions},
    fetch::FetchAttachments,
    show::ShowAttachments,
};
pub(crate) use self::{fetch::attachments_mut, show::is_shown_as_it_is};

/// A hook that overruns loses all its work, so each gives up by itself this long before the engine would.
const MARGIN: Duration = Duration::from_secs(5);

/// `[plugins.media]`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MediaPluginSettings {
    /// How long a message waits for its attachments. Its chat's later messages wait behind it.
    pub fetch_seconds: NonZeroU16,
    /// How long a run waits for a description or a transcription.
    pub caption_seconds: NonZeroU16,
}

impl Default for MediaPluginSettings {
    fn default() -> Self {
        Self {
            fetch_seconds: const { NonZeroU16::new(10).unwrap() },
            caption_seconds: const { NonZeroU16::new(60).unwrap() },
        }
    }
}

/// The plugin `media`.
pub struct MediaPlugin {
    settings: MediaPluginSettings,
    closed: CancellationToken,
}

impl Configurable for MediaPlugin {
    const NAME: &str = "media";
    const ON_BY_DEFAULT: bool = true;
    type Settings = MediaPluginSettings;

    fn new(settings: MediaPluginSettings, _home: &Path) -> anyhow::Result<Self> {
        Ok(Self { settings, closed: CancellationToken::new() })
    }
}

#[async_trait]
impl Plugin for MediaPlugin {
    fn name(&self) -> &str {
        Self::NAME
    }

    async fn load(&self, context: PluginContext) -> anyhow::Result<()> {
        let PluginContext { registrar, bot, kv, host, .. } = context;
        let [fetching, captioning] = [self.settings.fetch_seconds, self.settings.caption_seconds]
            .map(|seconds| Duration::from_secs(seconds.get().into()));
        // High, so that other plugins' hooks find the stored copy, and compaction measures what will really be sent.
        let options = |patience| HookOptions { deadline: patience + MARGIN, ..Priority::HIGH.into() };
        registrar.message_hook(
            "fetch",
            options(fetching),
            FetchAttachments::new(&bot, host.media.clone(), fetching),
        )?;

        let captions = Arc::new(Captions::new(&bot, host.media.clone(), kv));
        let show = ShowAttachments {
            models: bot.models.clone(),
            captions: captions.clone(),
            media: host.media,
            patience: captioning,
        };
        registrar.hook("settle", Event::BeforeCompact, options(captioning), show)?;
        registrar.eraser(EraseCaptions(captions.clone()))?;
        tokio::spawn(self.closed.clone().run_until_cancelled_owned(captions.keep_tidy()));
        Ok(())
    }

    async fn close(&self) {
        self.closed.cancel();
    }
}
