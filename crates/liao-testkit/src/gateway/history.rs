//! What the gateway tells of the past.

use liao_core::ids::{ChatKey, GroupId, UserId};
use serde_json::{Value, json};

use super::{Flavor, State, actions::Failure};

impl State {
    fn chat_of(&self, message: &Value) -> Option<ChatKey> {
        if message["message_type"] == "group" {
            return Some(ChatKey::Group(GroupId::onebot(message["group_id"].as_i64()?)));
        }
        let peer = if message["user_id"] == self.account { "target_id" } else { "user_id" };
        Some(ChatKey::Private(UserId::onebot(message[peer].as_i64()?)))
    }

    /// Each chat with its latest message, the most recently active first.
    fn chats(&self) -> impl Iterator<Item = (ChatKey, &Value)> {
        let mut seen = std::collections::HashSet::new();
        let messages = self.history.iter().rev().filter_map(|message| Some((self.chat_of(message)?, message)));
        messages.filter(move |(chat, _)| seen.insert(chat.clone()))
    }

    /// NapCat's `get_recent_contact`.
    pub(super) fn recent_contacts(&self, params: &Value) -> Value {
        let contacts = self.chats().map(|(chat, latest)| {
            let kind = match chat.is_group() {
                true => 2,
                false if latest["sub_type"] == "group" => 100,
                false => 1,
            };
            let peer = chat.group().map(GroupId::native).or(chat.person().map(UserId::native));
            let time = latest["time"].to_string();
            json!({"chatType": kind, "peerUin": peer, "msgTime": time, "lastestMsg": latest})
        });
        contacts.take(params["count"].as_u64().unwrap_or(10) as usize).collect()
    }

    /// `get_friend_list` and `get_group_list`.
    pub(super) fn list(&self, action: &str) -> Value {
        let entries = self.chats().filter_map(|(chat, _)| match (chat, action) {
            (ChatKey::Group(group), "get_group_list") => Some(json!({"group_id": group})),
            (ChatKey::Private(user), "get_friend_list") => user.as_onebot().map(|user| self.member(user)),
            _ => None,
        });
        entries.collect()
    }

    /// A page of a chat's history. It holds its anchor.
    pub(super) fn page(&self, chat: &ChatKey, params: &Value) -> Result<Value, Failure> {
        let all: Vec<_> = self.history.iter().filter(|message| self.chat_of(message).as_ref() == Some(chat)).collect();
        let count = params["count"].as_u64().unwrap_or(20) as usize;
        let key = if self.flavor == Flavor::Lagrange { "message_id" } else { "message_seq" };
        let anchor = params.get(key).and_then(|anchor| all.iter().position(|message| message[key] == *anchor));
        let reverse = params["reverseOrder"] == true;
        let mut page = match anchor {
            Some(anchor) if self.flavor == Flavor::NapCat && !reverse => {
                all[anchor..all.len().min(anchor + count)].to_vec()
            }
            _ => {
                let end = anchor.map_or(all.len(), |anchor| anchor + 1);
                all[end.saturating_sub(count)..end].to_vec()
            }
        };
        match self.flavor {
            Flavor::NapCat if page.is_empty() => return Err(Failure::Failed("消息不存在".into())),
            Flavor::LlBot if reverse => page.reverse(),
            _ => {}
        }
        Ok(json!({"messages": page}))
    }
}
