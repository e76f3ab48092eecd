//! Keeps the platforms that liao dials in step with the settings.

use std::{convert::Infallible, sync::Arc};

use liao_core::{
    host::{Media, Network},
    platform::PlatformParts,
    plugin::Kv,
    store::Store,
};
use liao_host::PlatformNetwork;
use liao_onebot::OneBot;
use liao_telegram::TelegramSettings;
use secrecy::ExposeSecret;
use tokio::task::JoinHandle;
use tokio_util::{
    sync::{CancellationToken, DropGuard},
    task::AbortOnDropHandle,
};

use crate::{
    config::{ConfiguredPlatform, PlatformSettings, PlatformTable},
    first_admin::AdminCodes,
    live_config::LiveConfig,
};

/// The task that follows the settings. Dropping it ends every connection.
pub(crate) struct Platforms {
    stop: DropGuard,
    task: JoinHandle<()>,
}

pub(crate) struct PlatformsParts {
    pub live_config: Arc<LiveConfig>,
    pub store: Arc<dyn Store>,
    pub media: Arc<dyn Media>,
    pub admin_codes: AdminCodes,
    pub onebot: Option<Arc<OneBot>>,
}

struct Running {
    table: PlatformTable,
    task: AbortOnDropHandle<Infallible>,
}

impl Running {
    /// Its accounts are retired by the time that this returns.
    async fn end(self) {
        self.task.abort();
        drop(self.task.await);
    }
}

impl Platforms {
    pub fn start(parts: PlatformsParts) -> Self {
        let stop = CancellationToken::new();
        Self { task: tokio::spawn(follow(parts, stop.clone())), stop: stop.drop_guard() }
    }

    pub async fn shutdown(self) {
        drop(self.stop);
        drop(self.task.await);
    }
}

async fn follow(parts: PlatformsParts, stop: CancellationToken) {
    let network: Arc<dyn Network> = Arc::new(PlatformNetwork::default());
    let mut applied = parts.live_config.applied.subscribe();
    let mut running: Vec<Running> = Vec::new();
    loop {
        let config = parts.live_config.config();
        if let Some(onebot) = parts.onebot.as_ref().filter(|_| !config.uses_onebot()) {
            onebot.shutdown().await;
        }
        parts.admin_codes.load_if_needed().await;
        let is_gone = |running: &mut Running| config.platforms.iter().all(|wanted| wanted.table != running.table);
        for gone in running.extract_if(.., is_gone).collect::<Vec<_>>() {
            gone.end().await;
        }
        for wanted in &config.platforms {
            if running.iter().all(|running| running.table != wanted.table) {
                running.push(start(wanted, &parts, &network));
            }
        }
        if stop.run_until_cancelled(applied.changed()).await.is_none_or(|changed| changed.is_err()) {
            break;
        }
    }
    for platform in running {
        platform.end().await;
    }
}

fn start(platform: &ConfiguredPlatform, parts: &PlatformsParts, network: &Arc<dyn Network>) -> Running {
    let ConfiguredPlatform { table, settings } = platform.clone();
    let network: Arc<dyn Network> = match &settings {
        PlatformSettings::Telegram(TelegramSettings { proxy: Some(proxy), .. }) => {
            Arc::new(PlatformNetwork::through(proxy.expose_secret()))
        }
        _ => network.clone(),
    };
    let engine = &parts.live_config.engine;
    let kv = Kv::new(parts.store.clone(), table.kind.name());
    let parts = PlatformParts { inbox: engine.inbox(), bot: engine.bot(), media: parts.media.clone(), network, kv };
    let serve = async {
        match settings {
            PlatformSettings::QqOfficial(settings) => liao_qq_official::serve(settings, parts).await,
            PlatformSettings::Telegram(settings) => liao_telegram::serve(settings, parts).await,
            PlatformSettings::Satori(settings) => liao_satori::serve(settings, parts).await,
        }
    };
    Running { table, task: AbortOnDropHandle::new(tokio::spawn(serve)) }
}
