//! The Satori protocol for liao, through which Koishi and others lend it their platforms. Run [`serve`] for each server.

mod channels;
mod connection;
mod events;
mod login;
mod logins;
mod markup;
mod server;
mod settings;

use std::convert::Infallible;

use liao_core::platform::PlatformParts;

pub use self::settings::SatoriSettings;

/// Serves the logins of one server, whose settings are valid, until it is dropped. Troubles are reported, and it keeps
/// trying.
pub async fn serve(settings: SatoriSettings, parts: PlatformParts) -> Infallible {
    connection::run(server::Server::new(&settings, parts)).await
}
