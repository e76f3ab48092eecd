//! Fetches what was said while an account was not connected or not logged in. Gateways do not replay events.

mod chats;
mod gaps;
mod history;

use std::time::Duration;

use liao_core::{Incoming, PlatformError, PlatformEvent, StoreError};

pub(crate) use self::gaps::Gaps;
use self::{gaps::Gap, history::Shortfall};
use crate::platform::Gateway;

/// The pause before each attempt. The first lets live messages go ahead.
const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(60)];
/// A gateway that leaves this many requests unanswered is not asked about the remaining chats.
const MAX_UNANSWERED: usize = 3;
const DAY: Duration = Duration::from_secs(24 * 3600);

/// One attempt to fill a gap.
struct CatchUp<'a> {
    gateway: &'a Gateway,
    gap: Gap,
    unanswered: Vec<PlatformError>,
}

pub(crate) async fn run(gateway: &Gateway) {
    let account = gateway.account;
    for pause in PAUSES {
        match attempt(gateway, pause).await {
            Ok(()) => return,
            Err(error) => tracing::warn!("account {account}: cannot fetch all missed messages yet: {error}"),
        }
    }
    tracing::warn!("account {account}: missed messages are left out until the next connection");
}

async fn attempt(gateway: &Gateway, pause: Duration) -> anyhow::Result<()> {
    let gaps = &gateway.hub.gaps;
    let gap = gaps.open(gateway.account, gateway.hub.bot.archive()).await;
    tokio::time::sleep(pause).await;
    if let Some(gap) = gap? {
        CatchUp { gateway, gap, unanswered: Vec::new() }.fill().await?;
        gaps.close(gateway.account, gap).await?;
    }
    Ok(())
}

impl CatchUp<'_> {
    async fn fill(mut self) -> anyhow::Result<()> {
        let mut count = 0;
        for candidate in self.candidates().await? {
            let missed = history::missed(self.gateway, &candidate).await;
            for message in missed.messages {
                if self.is_new(&message).await? {
                    self.gateway.hub.inbox.receive(PlatformEvent::Message(message));
                    count += 1;
                }
            }
            match missed.shortfall {
                Some(Shortfall::Gateway(error @ (PlatformError::Unconfirmed(_) | PlatformError::NotConnected))) => {
                    self.unanswered.push(error);
                }
                // An empty history is an error to some gateways.
                Some(Shortfall::Gateway(_)) if candidate.is_guess => {}
                Some(why) => tracing::warn!("{}: missed messages are left out: {why}", candidate.chat),
                None => {}
            }
            if self.unanswered.len() >= MAX_UNANSWERED {
                break;
            }
        }
        if count > 0 {
            tracing::info!("account {}: fetched {count} missed messages", self.gateway.account);
        }
        self.unanswered.pop().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Whether the log neither has the message nor had it erased.
    async fn is_new(&self, message: &Incoming) -> Result<bool, StoreError> {
        let Some(id) = message.id else { return Ok(false) };
        let archive = self.gateway.hub.bot.archive();
        let margin = self.gateway.clock().margin();
        Ok(archive.message(message.chat, id).await?.is_none()
            && archive
                .erased_at(message.chat, message.sender.id)
                .await?
                .is_none_or(|erased| erased + margin < message.at))
    }
}
