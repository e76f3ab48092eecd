//! Telegram's Bot API for liao, by long polling. Run [`serve`] for each bot.

mod admins;
mod api;
mod entities;
mod format;
mod menu;
mod moves;
mod people;
mod platform;
mod poll;
mod read;
mod send;
mod settings;
mod telegram;
mod wire;

use std::{convert::Infallible, sync::Arc};

use liao_core::platform::{PlatformParts, Presence, Reconnects};

pub use self::settings::TelegramSettings;
use self::{poll::Poller, telegram::Telegram};

/// Serves one bot, whose settings are valid, until it is dropped. Troubles are reported, and it keeps trying.
pub async fn serve(settings: TelegramSettings, parts: PlatformParts) -> Infallible {
    let mut presence = Presence::new(&parts, settings.account());
    let mut reconnects = Reconnects::default();
    loop {
        match Telegram::log_in(&settings, &parts).await {
            Ok(telegram) => return Poller::new(Arc::new(telegram), presence).run().await,
            Err(trouble) => presence.fail(trouble),
        }
        reconnects.pause().await;
    }
}
