//! What a platform that liao dials is given, and how it tells the engine of its connection.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::Instant;

use crate::{
    bot::Bot,
    catalogue::Localize,
    host::{Media, Network},
    ids::AccountId,
    platform::{Inbox, Platform, PlatformEvent, Trouble},
    plugin::Kv,
    store::StoreError,
};

/// What a platform works with.
#[derive(Clone)]
pub struct PlatformParts {
    /// The way into the engine.
    pub inbox: Arc<dyn Inbox>,
    /// The settings, the clock and the commands.
    pub bot: Arc<Bot>,
    /// The bytes of what is to be sent.
    pub media: Arc<dyn Media>,
    /// The way to its server.
    pub network: Arc<dyn Network>,
    /// What it must know after a restart. All accounts of the platform share it.
    pub kv: Kv,
}

/// Tells the operator of an account's trouble, once for each change.
pub struct Troubles {
    parts: PlatformParts,
    account: AccountId,
    current: Mutex<Option<Trouble>>,
}

impl Troubles {
    /// The one that was told last.
    pub fn current(&self) -> Option<Trouble> {
        self.current.lock().clone()
    }

    /// Sets the account's trouble, or ends it.
    pub fn report(&self, trouble: Option<Trouble>) {
        let mut current = self.current.lock();
        if *current == trouble {
            return;
        }
        let account = self.account.clone();
        let language = self.parts.bot.settings().bot.language;
        if let Some(trouble) = &trouble {
            tracing::warn!("{account}: {} → {}", trouble.localize(language), trouble.remedy(language));
        }
        current.clone_from(&trouble);
        self.parts.inbox.receive(PlatformEvent::Trouble { account, trouble });
    }
}

/// An account that is in use, and whether it is connected. Dropping it retires the account.
pub struct Presence {
    troubles: Arc<Troubles>,
    platform: Option<Arc<dyn Platform>>,
}

impl Presence {
    /// An account that has yet to connect.
    pub fn new(parts: &PlatformParts, account: AccountId) -> Self {
        let troubles = Troubles { parts: parts.clone(), account, current: Mutex::default() };
        Self { troubles: Arc::new(troubles), platform: None }
    }

    /// Where its troubles are told.
    pub fn troubles(&self) -> &Arc<Troubles> {
        &self.troubles
    }

    /// Whether it is connected.
    pub fn is_up(&self) -> bool {
        self.platform.is_some()
    }

    /// Connects it, unless it is connected. Await this before handing over its events.
    pub async fn up(&mut self, platform: Arc<dyn Platform>) -> Result<(), StoreError> {
        if !self.is_up() {
            let Troubles { parts, account, .. } = &*self.troubles;
            parts.inbox.connected(account.clone(), platform.clone()).await?;
            self.platform = Some(platform);
            parts.inbox.receive(PlatformEvent::Online { account: account.clone(), online: true });
            tracing::info!("{account} {}", parts.bot.settings().bot.language.pick("已连接", "is connected"));
        }
        Ok(())
    }

    /// Tells its nickname.
    pub fn name(&self, nickname: &str) {
        let Troubles { parts, account, .. } = &*self.troubles;
        parts.inbox.receive(PlatformEvent::Named { account: account.clone(), nickname: nickname.to_owned() });
    }

    /// Disconnects it. What it has to send waits.
    pub fn down(&mut self) {
        if let Some(platform) = self.platform.take() {
            self.troubles.parts.inbox.disconnected(&self.troubles.account, &platform);
        }
    }

    /// Disconnects it for this reason.
    pub fn fail(&mut self, trouble: Trouble) {
        self.troubles.report(Some(trouble));
        self.down();
    }
}

impl Drop for Presence {
    fn drop(&mut self) {
        self.down();
        self.troubles.parts.inbox.receive(PlatformEvent::Retired { account: self.troubles.account.clone() });
    }
}

/// The pauses between attempts to connect. They grow while attempts fail quickly.
pub struct Reconnects {
    next: Duration,
    attempt_began: Instant,
}

impl Reconnects {
    const FIRST: Duration = Duration::from_millis(500);
    const LONGEST: Duration = Duration::from_secs(30);

    /// Waits until the next attempt is due.
    pub async fn pause(&mut self) {
        let pause = if self.attempt_began.elapsed() > Self::LONGEST { Self::FIRST } else { self.next };
        self.next = Self::LONGEST.min(pause * 2);
        tokio::time::sleep(pause).await;
        self.attempt_began = Instant::now();
    }
}

impl Default for Reconnects {
    fn default() -> Self {
        Self { next: Self::FIRST, attempt_began: Instant::now() }
    }
}
