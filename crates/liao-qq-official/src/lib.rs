//! QQ's official Bot API for liao: groups and private chats, over the WebSocket gateway or a webhook. Run [`serve`] for
//! each app.

mod api;
mod app;
mod codes;
mod content;
mod events;
mod gateway;
mod handles;
mod platform;
mod send;
mod sequence;
mod settings;
mod token;
mod upload;
mod webhook;
mod words;

use std::{convert::Infallible, sync::Arc};

use liao_core::platform::{PlatformParts, Presence};

use self::app::App;
pub use self::settings::QqOfficialSettings;

/// Serves one app, whose settings are valid, until it is dropped. Troubles are reported, and it keeps trying.
pub async fn serve(settings: QqOfficialSettings, parts: PlatformParts) -> Infallible {
    let presence = Presence::new(&parts, settings.account());
    let app = Arc::new(App::open(&settings, parts, presence.troubles().clone()).await);
    let listen = async {
        match settings.webhook_listen {
            Some(address) => webhook::run(app.clone(), presence, address, &settings.secret).await,
            None => gateway::run(app.clone(), presence).await,
        }
    };
    tokio::select! {
        never = listen => never,
        never = app.handles.keep_saving() => never,
    }
}
