//! Fetches what was said while an account was not connected or not logged in. Gateways do not replay events.

mod chats;
mod history;
mod recalls;

use std::time::Duration;

use futures::future::try_join_all;
use liao_core::{
    ids::Seq,
    platform::{Incoming, PlatformError, PlatformEvent},
    store::{MessageQuery, StoreError},
};

use self::{chats::ChatSearch, history::Shortfall};
use crate::{gaps::Gap, gateway::Gateway};

/// The pause before each attempt. The first lets live messages go ahead.
const PAUSES: [Duration; 3] = [Duration::from_secs(1), Duration::from_secs(5), Duration::from_secs(60)];
/// A gateway that leaves this many requests unanswered is not asked about the remaining chats.
const MAX_UNANSWERED: usize = 3;
/// How many of a chat's last logged messages are compared with its history.
const LINES_COMPARED: usize = 120;

pub(crate) async fn run(gateway: &Gateway) {
    let account = &gateway.account;
    for pause in PAUSES {
        match attempt(gateway, pause).await {
            Ok(()) => return,
            Err(error) => tracing::warn!("account {account}: cannot fetch all missed messages yet: {error}"),
        }
    }
    tracing::warn!("account {account}: missed messages are left out until the next connection");
}

async fn attempt(gateway: &Gateway, pause: Duration) -> anyhow::Result<()> {
    let gaps = &gateway.shared.gaps;
    let gap = gaps.open(&gateway.account, &gateway.shared.bot).await;
    tokio::time::sleep(pause).await;
    if let Some((gap, moments)) = gap? {
        fill(gateway, gap).await?;
        gaps.close(&gateway.account, moments).await?;
    }
    Ok(())
}

async fn fill(gateway: &Gateway, gap: Gap) -> anyhow::Result<()> {
    let mut search = ChatSearch { gateway, gap, unanswered: Vec::new() };
    let candidates = search.candidates().await?;
    let mut unanswered = search.unanswered;
    let mut count = 0;
    for candidate in candidates {
        let missed = history::missed(gateway, &candidate).await;
        let before = Some(Seq::at(gap.noticed));
        let query = MessageQuery { before, ..MessageQuery::latest(&candidate.chat, LINES_COMPARED) };
        for id in recalls::taken_back(&gateway.shared.bot.log.messages(query).await?, &missed.listed) {
            gateway.shared.inbox.receive(PlatformEvent::TakenBack { chat: candidate.chat.clone(), id });
        }
        let mut stored = Vec::new();
        for message in missed.messages {
            if is_new(gateway, &message).await? {
                stored.push(gateway.shared.inbox.receive_and_store(&gateway.account, PlatformEvent::Message(message)));
            }
        }
        // The gap stays open if the store refuses one.
        count += try_join_all(stored).await?.len();
        match missed.shortfall {
            Some(Shortfall::Gateway(error @ (PlatformError::Unconfirmed(_) | PlatformError::NotConnected))) => {
                unanswered.push(error);
            }
            // An empty history is an error to some gateways.
            Some(Shortfall::Gateway(_)) if candidate.is_guess => {}
            Some(why) => tracing::warn!("{}: missed messages are left out: {why}", candidate.chat),
            None => {}
        }
        if unanswered.len() >= MAX_UNANSWERED {
            break;
        }
    }
    if count > 0 {
        tracing::info!("account {}: fetched {count} missed messages", gateway.account);
    }
    unanswered.pop().map_or(Ok(()), |error| Err(error.into()))
}

/// Whether the log neither has the message nor had it erased.
async fn is_new(gateway: &Gateway, message: &Incoming) -> Result<bool, StoreError> {
    let Some(id) = &message.id else { return Ok(false) };
    let log = &gateway.shared.bot.log;
    let margin = gateway.clock().margin();
    Ok(log.message(&message.chat, id).await?.is_none()
        && log.erased_at(&message.chat, &message.sender.id).await?.is_none_or(|erased| erased + margin < message.at))
}
