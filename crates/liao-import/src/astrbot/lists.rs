//! AstrBot's whitelist, and the sessions that are switched off.

use liao_core::ids::ChatKey;
use serde_json::Value;

use super::sessions::Sessions;
use crate::{found::Lists, values::Loose};

pub fn read(sessions: &Sessions) -> Lists {
    let mut lists = Lists::default();
    if let Some(mut allowed) = whitelist(sessions, sessions.main_profile()) {
        for session in sessions.on_onebot() {
            let own = whitelist(sessions, sessions.profile(session.written));
            allowed.extend(own.is_none_or(|own| own.contains(&session.chat)).then_some(session.chat));
        }
        let (groups, private) = split(allowed);
        lists.groups = Some(groups);
        lists.private = Some(private);
    }
    let mut off = sessions.on_onebot();
    off.retain(|session| sessions.preference(session.written, "session_service_config")["session_enabled"] == false);
    // One member's session does not stand for their group.
    let whom = |session: super::sessions::Session| session.person.map_or(session.chat, ChatKey::Private);
    (lists.denied_groups, lists.denied_people) = split(off.into_iter().map(whom).collect());
    lists
}

/// The chats that a profile serves, unless it serves all. A bare number is a group's.
fn whitelist(sessions: &Sessions, profile: &Value) -> Option<Vec<ChatKey>> {
    let settings = &profile["platform_settings"];
    let entries = settings["id_whitelist"].items();
    let is_in_force = settings["enable_id_white_list"] != false && entries.iter().any(|entry| entry != "");
    let chat = |entry: &Value| match entry.number() {
        Some(group) => format!("group-{group}").parse().ok(),
        None => Some(sessions.parse(entry.text())?.chat),
    };
    is_in_force.then(|| entries.iter().filter_map(chat).collect())
}

/// The numbers of the groups among `chats`, and of the people.
fn split(mut chats: Vec<ChatKey>) -> (Vec<i64>, Vec<i64>) {
    chats.sort();
    chats.dedup();
    let groups = chats.iter().filter_map(|chat| chat.group()?.as_onebot()).collect();
    (groups, chats.iter().filter_map(|chat| chat.person()?.as_onebot()).collect())
}
