//! Which chats may have missed messages.

use std::{collections::HashSet, time::Duration};

use liao_core::{
    Timestamp,
    ids::{ChatId, ChatKey, GroupId, MessageId, Seq, UserId},
    platform::PlatformError,
    store::{MessageQuery, StoreError},
};
use serde_json::{Value, json};

use super::recalls::RECALL_WINDOW;
use crate::{
    gaps::Gap,
    gateway::Gateway,
    parse::{message_id, number, positive},
};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// How many chats are looked at, of the gateway's recent contacts and of the log each.
const MAX_LISTED: usize = 500;
/// How many friends, and how many groups, are read on the off chance where the gateway lists no recent contacts.
const MAX_GUESSES: usize = 100;
/// A chat that has been silent for longer is read only if the gateway lists it.
const ACTIVE_WITHIN: Duration = DAY.saturating_mul(7);
/// How far back the log is searched for a line that the gateway knows too. Notes and pokes have no id.
const LINES_SEARCHED: usize = 20;

/// A chat whose history is to be read.
pub(super) struct Candidate {
    pub(super) chat: ChatId,
    /// Its last logged message before the gap.
    pub(super) last_id: Option<MessageId>,
    /// The time of that message, or else the earliest that a missed one can have.
    pub(super) since: Timestamp,
    /// Nothing says that the chat has any history.
    pub(super) is_guess: bool,
}

/// Looks for the chats that a gap may concern.
pub(super) struct ChatSearch<'a> {
    pub(super) gateway: &'a Gateway,
    pub(super) gap: Gap,
    /// The requests that are worth another attempt.
    pub(super) unanswered: Vec<PlatformError>,
}

impl ChatSearch<'_> {
    /// Private chats come first, since every line there waits for an answer. Guesses come last.
    pub(super) async fn candidates(&mut self) -> Result<Vec<Candidate>, StoreError> {
        let bot = &self.gateway.shared.bot;
        let mut candidates = Vec::new();
        let mut seen = HashSet::new();
        let contacts = self.list("get_recent_contact", json!({"count": MAX_LISTED})).await;
        let mut unchanged = Vec::new();
        for contact in contacts.iter().flatten() {
            let Some(key) = key_of(contact).filter(|key| seen.insert(key.clone())) else { continue };
            let candidate = self.candidate(key).await?;
            if self.has_news(contact, &candidate) {
                candidates.push(candidate);
            } else if candidate.last_id.is_some() {
                unchanged.push(candidate);
            }
        }
        // A recall need not change a contact. It can only be of what was said shortly before the gap.
        let heard = candidates.iter().chain(&unchanged).filter(|candidate| candidate.last_id.is_some());
        if let Some(last_heard) = heard.map(|candidate| candidate.since).max() {
            candidates.extend(unchanged.into_iter().filter(|candidate| candidate.since >= last_heard - RECALL_WINDOW));
        }
        let logged = bot.directory.recent_chats(&self.gateway.account, MAX_LISTED).await?;
        for chat in logged.into_iter().filter(|chat| !seen.contains(&chat.key)).collect::<Vec<_>>() {
            let candidate = self.candidate(chat.key.clone()).await?;
            if candidate.last_id.is_none() || bot.clock.since(candidate.since) < ACTIVE_WITHIN {
                seen.insert(chat.key);
                candidates.push(candidate);
            }
        }
        if candidates.len() >= MAX_LISTED {
            tracing::warn!(
                "account {}: missed messages are left out beyond the {MAX_LISTED} most recently active chats",
                self.gateway.account
            );
        }
        candidates.sort_by_key(|candidate| candidate.chat.key.is_group());
        if contacts.is_none() {
            for key in self.guesses(&seen).await {
                candidates.push(Candidate { is_guess: true, ..self.candidate(key).await? });
            }
        }
        Ok(candidates)
    }

    fn has_news(&self, contact: &Value, candidate: &Candidate) -> bool {
        match &candidate.last_id {
            Some(last) => message_id(&contact["lastestMsg"]["message_id"]).as_ref() != Some(last),
            None => self.gateway.past(&contact["msgTime"]).is_none_or(|time| !candidate.starts_after(time)),
        }
    }

    /// Friends and groups beyond those `seen`.
    async fn guesses(&mut self, seen: &HashSet<ChatKey>) -> Vec<ChatKey> {
        let mut guesses = Vec::new();
        for (action, kind) in [("get_friend_list", "friends"), ("get_group_list", "groups")] {
            let entries = self.list(action, json!({})).await.unwrap_or_default();
            let keys = entries.iter().filter_map(|entry| match positive(&entry["group_id"]) {
                Some(group) if action == "get_group_list" => Some(ChatKey::Group(GroupId::onebot(group))),
                _ => positive(&entry["user_id"]).map(|user| ChatKey::Private(UserId::onebot(user))),
            });
            let mut unseen = keys.filter(|key| !seen.contains(key));
            guesses.extend(unseen.by_ref().take(MAX_GUESSES));
            if let left_out @ 1.. = unseen.count() {
                let account = &self.gateway.account;
                tracing::warn!("account {account}: missed messages are left out for {left_out} quiet {kind}");
            }
        }
        guesses
    }

    async fn list(&mut self, action: &str, params: Value) -> Option<Vec<Value>> {
        match self.gateway.call(action, params).await {
            Ok(Value::Array(entries)) => return Some(entries),
            Ok(_) | Err(PlatformError::Unsupported) => {}
            Err(PlatformError::Refused(cause)) => {
                tracing::warn!("account {}: new chats may be left out: `{action}`: {cause}", self.gateway.account);
            }
            Err(error) => self.unanswered.push(error),
        }
        None
    }

    async fn candidate(&self, key: ChatKey) -> Result<Candidate, StoreError> {
        let chat = ChatId { account: self.gateway.account.clone(), key };
        let before = Some(Seq::at(self.gap.noticed));
        let query = MessageQuery { before, include_hidden: true, ..MessageQuery::latest(&chat, LINES_SEARCHED) };
        let lines = self.gateway.shared.bot.log.messages(query).await?;
        let last = lines.iter().find(|message| message.id.is_some());
        let since = last.map_or_else(|| self.earliest(), |last| last.at);
        Ok(Candidate { chat, last_id: last.and_then(|last| last.id.clone()), since, is_guess: false })
    }

    /// What is older was said before liao served the account, or has left the log for its age.
    fn earliest(&self) -> Timestamp {
        let bot = &self.gateway.shared.bot;
        let days = bot.settings().limits.retention_days;
        let kept_since = bot.clock.now().checked_sub(DAY * days).ok().filter(|_| days > 0);
        let serving_since = self.gap.serving_since - self.gateway.clock().margin();
        kept_since.map_or(serving_since, |kept_since| kept_since.max(serving_since))
    }
}

impl Candidate {
    /// Whether a message of that time, which is in whole seconds, is too early to have been missed.
    pub(super) fn starts_after(&self, time: Timestamp) -> bool {
        time.as_second() < self.since.as_second()
    }
}

/// The chat of one of NapCat's recent contacts: a friend, a temporary session or a group. It also lists services.
fn key_of(contact: &Value) -> Option<ChatKey> {
    let peer = positive(&contact["peerUin"])?;
    match number(&contact["chatType"])? {
        1 | 100 => Some(ChatKey::Private(UserId::onebot(peer))),
        2 => Some(ChatKey::Group(GroupId::onebot(peer))),
        _ => None,
    }
}
