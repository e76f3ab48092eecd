//! Fetches what was said while an account was not connected. Gateways do not replay events.

use std::{collections::HashSet, time::Duration};

use liao_core::{ChatId, Message, MessageQuery, PlatformError, PlatformEvent, Seq, StoreError, Timestamp};
use serde_json::{Value, json};

use crate::{
    parse::{message_id, number, read_event},
    platform::Gateway,
};

/// Live messages go first.
const HEAD_START: Duration = Duration::from_secs(1);
/// A chat that has been silent for longer is left alone.
const ACTIVE_WITHIN: Duration = Duration::from_secs(7 * 24 * 3600);
/// How many of the most recently active chats, of all accounts, are considered.
const CHATS_SCANNED: usize = 500;
const MAX_CHATS: usize = 50;
const PAGE: usize = 20;
const MAX_PAGES: usize = 10;

pub(crate) async fn run(gateway: &Gateway, connected_at: Timestamp) {
    tokio::time::sleep(HEAD_START).await;
    match catch_up(gateway, connected_at).await {
        Ok(0) => {}
        Ok(count) => tracing::info!("account {}: fetched {count} missed messages", gateway.account),
        Err(error) => tracing::warn!("account {}: cannot fetch missed messages: {error}", gateway.account),
    }
}

async fn catch_up(gateway: &Gateway, connected_at: Timestamp) -> Result<usize, StoreError> {
    let (archive, clock) = (gateway.hub.bot.archive(), gateway.hub.bot.clock());
    let chats = archive.chats(0, CHATS_SCANNED).await?.into_iter().map(|summary| summary.chat);
    let chats: Vec<_> = chats.filter(|chat| chat.account == gateway.account).take(MAX_CHATS).collect();
    let mut count = 0;
    for chat in chats {
        // The log has grown since the connection opened, and the gap lies before that.
        let before = Some(Seq(connected_at.as_microsecond()));
        let query = MessageQuery { before, include_hidden: true, ..MessageQuery::latest(chat, PAGE) };
        let last = archive.messages(query).await?.into_iter().find(|message| message.id.is_some());
        let Some(last) = last.filter(|last| clock.since(last.at) < ACTIVE_WITHIN) else { continue };
        let missed = match history_after(gateway, &last).await {
            Ok(missed) => missed,
            Err(PlatformError::Refused(_) | PlatformError::Unsupported) => continue,
            // A gateway that does not answer is not asked about each of the other chats.
            Err(PlatformError::Unconfirmed(_) | PlatformError::NotConnected) => break,
        };
        for event in missed {
            count += usize::from(hand_over(gateway, chat, event).await?);
        }
    }
    Ok(count)
}

/// The messages that follow `last` in the gateway's history, oldest first.
async fn history_after(gateway: &Gateway, last: &Message) -> Result<Vec<Value>, PlatformError> {
    let time = |message: &Value| number(&message["time"]).unwrap_or_default();
    let (mut messages, mut seen) = (Vec::new(), HashSet::new());
    let mut params = json!({"count": PAGE});
    for _ in 0..MAX_PAGES {
        let page = gateway.call_in(last.chat.key, ["get_group_msg_history", "get_friend_msg_history"], params).await;
        let mut page = match page.map(|mut data| data.get_mut("messages").map(Value::take)) {
            Ok(Some(Value::Array(page))) => page,
            Err(error) if messages.is_empty() => return Err(error),
            _ => break,
        };
        // LLBot lists an anchored page newest first. Times are too coarse to show that, but the anchor's place does.
        if page.first().is_some_and(|first| seen.contains(&message_id(&first["message_id"]))) {
            page.reverse();
        }
        page.retain(|message| message.is_object() && seen.insert(message_id(&message["message_id"])));
        page.sort_by_key(time);
        let Some(oldest) = page.first() else { break };
        params = json!({"count": PAGE, "reverseOrder": true, "message_id": oldest["message_id"]});
        if let Some(sequence) = oldest.get("message_seq") {
            params["message_seq"] = sequence.clone();
        }
        let far_enough = seen.contains(&last.id) || time(oldest) < last.at.as_second();
        messages.splice(..0, page);
        if far_enough {
            break;
        }
    }
    // Clocks differ, so time decides only where `last` itself is gone from the history.
    let known = match messages.iter().position(|message| message_id(&message["message_id"]) == last.id) {
        Some(place) => place + 1,
        None => messages.partition_point(|message| time(message) < last.at.as_second()),
    };
    Ok(messages.split_off(known))
}

/// Hands a message from the history to the engine unless the log has it, and says whether it did.
async fn hand_over(gateway: &Gateway, chat: ChatId, mut event: Value) -> Result<bool, StoreError> {
    event["post_type"] = "message".into();
    let Ok(Some(PlatformEvent::Message(message))) = read_event(chat.account, &event, &gateway.parsers()) else {
        return Ok(false);
    };
    let Some(id) = message.id.filter(|_| message.chat == chat) else { return Ok(false) };
    let is_new = gateway.hub.bot.archive().message(chat, id).await?.is_none();
    if is_new {
        gateway.hub.inbox.receive(PlatformEvent::Message(message));
    }
    Ok(is_new)
}
