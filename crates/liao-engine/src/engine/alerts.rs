//! Tells the admins, in private, when a provider needs them.

use std::sync::Arc;

use liao_core::{
    bot::Outbox,
    catalogue::{ChatLine, Localize},
    ids::ChatId,
    message::Outgoing,
};
use tokio::sync::mpsc;

use super::dispatch::Dispatcher;
use crate::budgets::Alert;

pub async fn deliver(dispatcher: Arc<Dispatcher>, mut alerts: mpsc::UnboundedReceiver<Alert>) {
    let services = dispatcher.services();
    while let Some(Alert { account, problem }) = alerts.recv().await {
        let settings = services.settings();
        let text = ChatLine::ProviderNeedsAdmin(problem).localize(settings.bot.language);
        let connected = services.statuses.all().into_iter().filter(|status| status.connected).map(|status| status.id);
        let accounts: Vec<_> = [account].into_iter().filter(|account| !account.is_local()).chain(connected).collect();
        for admin in &settings.bot.admins {
            // On another platform the same digits are someone else.
            let Some(account) = accounts.iter().find(|account| account.realm() == admin.realm()) else { continue };
            let chat = ChatId::private(account.clone(), admin.clone());
            if let Err(error) = dispatcher.send(&chat, Outgoing::text(&text)).await {
                tracing::error!("cannot tell the admin {admin}: {error}");
            }
        }
    }
}
