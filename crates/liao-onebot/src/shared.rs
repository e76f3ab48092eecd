//! What all connections share.

use std::sync::Arc;

use liao_core::{bot::Bot, host::Media, ids::AccountId, platform::Inbox};
use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{account_clocks::AccountClocks, downstream::Relays, gaps::Gaps, settings::OneBotSettings};

pub(crate) struct Shared {
    pub(crate) settings: OneBotSettings,
    pub(crate) inbox: Arc<dyn Inbox>,
    pub(crate) bot: Arc<Bot>,
    pub(crate) media: Arc<dyn Media>,
    pub(crate) connections: OpenConnections,
    /// None without a downstream bot.
    pub(crate) relays: Option<Arc<Relays>>,
    pub(crate) gaps: Gaps,
    pub(crate) clocks: AccountClocks,
    /// Why the latest gateway to dial in was refused, if it was.
    pub(crate) refusal: watch::Sender<Option<String>>,
    pub(crate) stop: CancellationToken,
    pub(crate) tasks: TaskTracker,
}

/// Oldest first. An account's newest connection sends, and an older one steps in when that ends.
#[derive(Default)]
pub(crate) struct OpenConnections(Mutex<Vec<(AccountId, Arc<Notify>)>>);

impl OpenConnections {
    /// The result is notified each time that the connection becomes its account's newest again.
    pub(crate) fn join(&self, account: &AccountId) -> Arc<Notify> {
        let turn = Arc::new(Notify::new());
        self.0.lock().push((account.clone(), turn.clone()));
        turn
    }

    pub(crate) fn leave(&self, account: &AccountId, turn: &Arc<Notify>) {
        let mut open = self.0.lock();
        let mut newest_first = open.iter().rev().filter(|(other, _)| other == account);
        if let (Some((_, newest)), Some((_, next))) = (newest_first.next(), newest_first.next())
            && Arc::ptr_eq(newest, turn)
        {
            next.notify_one();
        }
        open.retain(|(_, other)| !Arc::ptr_eq(other, turn));
    }
}
