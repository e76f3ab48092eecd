//! Pages back through one chat's history.

use std::collections::{HashMap, HashSet};

use liao_core::{
    Timestamp,
    ids::{ChatKey, MessageId},
    platform::{Incoming, PlatformError, PlatformEvent},
};
use serde_json::{Value, json};

use super::{
    chats::Candidate,
    recalls::{RECALL_WINDOW, Shown},
};
use crate::{
    gateway::Gateway,
    link::lacking,
    parse::{message_id, number, read_event},
};

/// Most chats have missed little.
const FIRST_PAGE: usize = 20;
const PAGE: usize = 100;
/// This many are read even if they are too old for an answer, so that the model knows what has been going on.
const CONTEXT_MESSAGES: usize = 200;
const MAX_MESSAGES: usize = 2000;

/// Why older messages were not read.
#[derive(Debug, thiserror::Error)]
pub(super) enum Shortfall {
    #[error(transparent)]
    Gateway(PlatformError),
    #[error("only the latest {MAX_MESSAGES} are read")]
    TooMany,
    #[error("the rest is older than `limits.max_age_minutes`")]
    TooOld,
}

pub(super) struct Missed {
    /// Oldest first.
    pub(super) messages: Vec<Incoming>,
    /// All that was read, logged or not.
    pub(super) listed: HashMap<MessageId, Shown>,
    pub(super) shortfall: Option<Shortfall>,
}

/// A line of the history. The bot's own lines have no `message`, and still mark a place.
struct Line {
    id: Option<MessageId>,
    at: Timestamp,
    shown: Shown,
    message: Option<Incoming>,
}

pub(super) async fn missed(gateway: &Gateway, candidate: &Candidate) -> Missed {
    let bot = &gateway.shared.bot;
    let mut lines: Vec<Line> = Vec::new();
    let mut seen = HashSet::new();
    let mut params = json!({"count": FIRST_PAGE});
    let shortfall = loop {
        let page = match unseen_page(gateway, &candidate.chat.key, params, &mut seen).await {
            Ok(page) => page,
            Err(error) => break Some(Shortfall::Gateway(error)),
        };
        let Some(oldest) = page.first() else { break None };
        params = json!({"count": PAGE, "reverseOrder": true, "message_id": oldest["message_id"]});
        if let Some(sequence) = oldest.get("message_seq") {
            params["message_seq"] = sequence.clone();
        }
        // The newest first, since it is the one that can prove the gateway's clock wrong.
        let newest_first: Vec<_> = page.into_iter().rev().map(|event| read_line(gateway, event)).collect();
        lines.splice(..0, newest_first.into_iter().rev());
        if let known @ 1.. = count_known(&lines, candidate) {
            // Some of what is logged is read too, since it may have been taken back.
            if known >= FIRST_PAGE || lines[0].at < candidate.since - RECALL_WINDOW {
                break None;
            }
            continue;
        }
        if lines.len() >= MAX_MESSAGES {
            lines.drain(..lines.len() - MAX_MESSAGES);
            break Some(Shortfall::TooMany);
        }
        if lines.len() >= CONTEXT_MESSAGES && bot.settings().limits.is_too_old(bot.clock.since(lines[0].at)) {
            break Some(Shortfall::TooOld);
        }
    };
    let known = count_known(&lines, candidate);
    let listed = lines.iter().filter_map(|line| Some((line.id.clone()?, line.shown))).collect();
    let messages = lines.into_iter().skip(known).filter_map(|line| line.message);
    Missed { messages: messages.filter(|message| message.chat == candidate.chat).collect(), listed, shortfall }
}

/// How many of `lines` are from before the gap.
fn count_known(lines: &[Line], candidate: &Candidate) -> usize {
    // Times are coarse, so they decide only where the last logged message is not in the history.
    match lines.iter().position(|line| line.id.is_some() && line.id == candidate.last_id) {
        Some(place) => place + 1,
        None => lines.partition_point(|line| candidate.starts_after(line.at)),
    }
}

/// The events of a page that are not among those `seen`, oldest first.
async fn unseen_page(
    gateway: &Gateway,
    chat: &ChatKey,
    params: Value,
    seen: &mut HashSet<Option<MessageId>>,
) -> Result<Vec<Value>, PlatformError> {
    let mut data = gateway.call_in(chat, ["get_group_msg_history", "get_friend_msg_history"], params).await?;
    let Some(Value::Array(mut page)) = data.get_mut("messages").map(Value::take) else {
        return Err(lacking("messages"));
    };
    // LLBot lists an anchored page newest first. Times are too coarse to show that, but the anchor's place does.
    if page.first().is_some_and(|first| seen.contains(&message_id(&first["message_id"]))) {
        page.reverse();
    }
    page.retain(|event| event.is_object() && seen.insert(message_id(&event["message_id"])));
    page.sort_by_key(|event| number(&event["time"]));
    Ok(page)
}

fn read_line(gateway: &Gateway, mut event: Value) -> Line {
    let at = gateway.past(&event["time"]).unwrap_or(Timestamp::UNIX_EPOCH);
    event["post_type"] = "message".into();
    event["time"] = at.as_second().into();
    let message = match read_event(&gateway.account, &event, &gateway.parsers()) {
        Ok(Some(PlatformEvent::Message(message))) => Some(message),
        _ => None,
    };
    Line { id: message_id(&event["message_id"]), at, shown: Shown::of(&event), message }
}
