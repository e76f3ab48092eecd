//! AstrBot's admins, its whitelist, and the sessions that are switched off.

use std::collections::BTreeSet;

use liao_core::ids::{ChatKey, GroupId, UserId};
use serde_json::{Value, json};

use super::{
    platforms::written,
    sessions::{Session, Sessions},
};
use crate::{
    found::{Found, Lists},
    left::Why,
    values::Loose,
};

/// AstrBot names no platform for an admin. The same digits on another one are a stranger's, so where an id would fit
/// several, it counts for those on which that person has a session.
pub fn read_admins(sessions: &Sessions, found: &mut Found) {
    let known: BTreeSet<_> = sessions.all().into_iter().filter_map(|session| session.person).collect();
    let mut admins = Vec::new();
    for id in sessions.main_profile()["admins_id"].items().iter().map(written).filter(|id| id != "astrbot") {
        let mut people: BTreeSet<_> = sessions.links().iter().filter_map(|link| link.person(&id)).collect();
        let why = if people.is_empty() { Why::OtherPlatform } else { Why::WhichPlatform };
        if people.len() > 1 {
            people.retain(|person| known.contains(person));
        }
        if people.is_empty() {
            found.leave(format!("admins_id {id}"), why);
        }
        admins.extend(people);
    }
    found.add("bot.admins", json!(admins));
}

pub fn read(sessions: &Sessions, found: &mut Found) {
    let mut lists = Lists::default();
    if let Some(mut allowed) = whitelist(sessions, sessions.main_profile()) {
        for session in sessions.all() {
            let own = whitelist(sessions, sessions.profile(session.written));
            allowed.extend(own.is_none_or(|own| own.contains(&session.chat)).then_some(session.chat));
        }
        let (groups, private) = split(allowed, "id_whitelist", found);
        lists.groups = Some(groups);
        lists.private = Some(private);
    }
    let mut off = sessions.all();
    off.retain(|session| sessions.preference(session.written, "session_service_config")["session_enabled"] == false);
    // One member's session does not stand for their group.
    let whom = |session: Session| session.person.map_or(session.chat, ChatKey::Private);
    (lists.denied_groups, lists.denied_people) = split(off.into_iter().map(whom).collect(), "session_enabled", found);
    found.set_lists(lists);
}

/// The chats that a profile serves, unless it serves all. A bare id is a group's.
fn whitelist(sessions: &Sessions, profile: &Value) -> Option<Vec<ChatKey>> {
    let settings = &profile["platform_settings"];
    let entries = settings["id_whitelist"].items();
    let is_in_force = settings["enable_id_white_list"] != false && entries.iter().any(|entry| entry != "");
    let chats = |entry: String| match sessions.parse(&entry) {
        Some(session) => vec![session.chat],
        None => sessions.links().iter().filter_map(|link| link.group(&entry)).collect(),
    };
    is_in_force.then(|| entries.iter().map(written).flat_map(chats).collect())
}

/// The groups among the `chats` of a setting, and the people. liao's lists cannot name one topic.
fn split(chats: Vec<ChatKey>, setting: &str, found: &mut Found) -> (Vec<GroupId>, Vec<UserId>) {
    let (mut groups, mut people) = (Vec::new(), Vec::new());
    for chat in BTreeSet::from_iter(chats) {
        match chat {
            ChatKey::Group(group) => groups.push(group),
            ChatKey::Private(person) => people.push(person),
            ChatKey::Thread(..) => found.leave(format!("{chat} {setting}"), Why::NoCounterpart),
        }
    }
    (groups, people)
}
