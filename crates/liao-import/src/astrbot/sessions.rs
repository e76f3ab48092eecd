//! AstrBot's sessions, each written `connection:type:id`, and what it has stored about them.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use liao_core::ids::{ChatKey, UserId};
use serde_json::Value;
use wildmatch::WildMatch;

use super::platforms::{Link, ONEBOT};
use crate::{
    database::Database,
    values::{self, Loose},
};

/// A session on a platform that liao has.
pub struct Session<'a> {
    pub written: &'a str,
    pub connection: &'a str,
    pub link: Link,
    pub chat: ChatKey,
    /// The one person who writes in it: in private, or where each member of a group has a session of their own.
    pub person: Option<UserId>,
}

pub struct Sessions<'a> {
    settings: &'a Value,
    /// By session, or `global`, and key.
    preferences: BTreeMap<(String, String), Value>,
    /// Patterns of sessions with their profile's settings. The first that fits decides.
    routes: Vec<(String, Value)>,
    /// All conversations, oldest first and without their lines.
    conversations: Vec<Value>,
}

impl<'a> Sessions<'a> {
    pub fn read(data: &Path, settings: &'a Value, database: &Database) -> anyhow::Result<Self> {
        let query = "SELECT * FROM preferences WHERE scope IN ('umo', 'global')";
        let entry = |row: Value| {
            let key = (row["scope_id"].text().to_owned(), row["key"].text().to_owned());
            (key, row["value"].parsed()["val"].clone())
        };
        let preferences = database.rows("preferences", query)?.into_iter().map(entry).collect();
        let query = "SELECT rowid AS row, conversation_id, user_id, persona_id, created_at, updated_at
            FROM conversations ORDER BY created_at, rowid";
        let conversations = database.rows("conversations", query)?;
        let mut sessions = Self { settings, preferences, routes: Vec::new(), conversations };

        // SQLite keeps the order of an object's keys.
        let query = "SELECT route.key, route.value FROM preferences, json_each(preferences.value, '$.val') AS route
            WHERE preferences.key = 'umop_config_routing'";
        let profiles = sessions.global("abconf_mapping");
        for route in database.rows("preferences", query)? {
            let file = Path::new(profiles[route["value"].text()]["path"].text()).file_name();
            let profile = file.map(|file| values::read(&data.join("config").join(file))).transpose()?;
            sessions.routes.push((route["key"].text().into(), profile.unwrap_or_default().or_else(settings).clone()));
        }
        Ok(sessions)
    }

    /// The names of the OneBot connections.
    pub fn connections(&self) -> Vec<&str> {
        let onebot = self.settings["platform"].items().iter().filter(|platform| platform["type"] == ONEBOT);
        onebot.map(|platform| platform["id"].text()).collect()
    }

    /// The platforms that are brought over. Settings that name none are taken to be for OneBot.
    pub fn links(&self) -> Vec<Link> {
        let links: Vec<_> = self.settings["platform"].items().iter().flat_map(Link::of).collect();
        if links.is_empty() { vec![Link::OneBot] } else { links }
    }

    pub fn parse<'b>(&self, written: &'b str) -> Option<Session<'b>> {
        let (connection, rest) = written.split_once(':')?;
        let link = match self.settings["platform"].items().iter().find(|entry| entry["id"].text() == connection) {
            Some(entry) => Link::of(entry).ok()?,
            None if connection == ONEBOT => Link::OneBot,
            None => return None,
        };
        let (chat, person) = match rest.split_once(':')? {
            ("FriendMessage", id) => (ChatKey::Private(link.person(id)?), link.person(id)),
            ("GroupMessage", id) => match id.split_once('_') {
                Some((member, id)) => (link.group(id)?, link.person(member)),
                None => (link.group(id)?, None),
            },
            _ => return None,
        };
        Some(Session { written, connection, link, chat, person })
    }

    /// Every session that is named anywhere, whatever its platform.
    fn names(&self) -> BTreeSet<&str> {
        let talked_in = self.conversations.iter().map(|conversation| conversation["user_id"].text());
        let routed = self.routes.iter().map(|(pattern, _)| pattern.as_str());
        talked_in.chain(routed).chain(self.preferences.keys().map(|(session, _)| session.as_str())).collect()
    }

    pub fn all(&self) -> Vec<Session<'_>> {
        self.names().into_iter().filter_map(|name| self.parse(name)).collect()
    }

    /// The connections that have conversations which are not brought over.
    pub fn other_connections(&self) -> impl Iterator<Item = &str> {
        let sessions = self.conversations.iter().map(|conversation| conversation["user_id"].text());
        sessions.filter(|name| self.parse(name).is_none()).filter_map(|name| name.split(':').next())
    }

    pub fn preference(&self, session: &str, key: &str) -> Value {
        self.preferences.get(&(session.to_owned(), key.to_owned())).cloned().unwrap_or_default()
    }

    pub fn global(&self, key: &str) -> Value {
        self.preference("global", key)
    }

    /// A session's conversations, oldest first, and the one that it is in.
    pub fn conversations(&self, session: &Session) -> (Vec<&Value>, Option<&Value>) {
        let chosen = self.preference(session.written, "sel_conv_id");
        let all: Vec<_> = self.conversations.iter().filter(|it| it["user_id"] == session.written).collect();
        let current = all.iter().copied().find(|conversation| conversation["conversation_id"] == chosen);
        (all, current)
    }

    pub fn profile(&self, session: &str) -> &Value {
        let fits = |pattern: &str| {
            let mut parts = pattern.splitn(3, ':').zip(session.splitn(3, ':'));
            parts.all(|(pattern, part)| pattern.is_empty() || WildMatch::new(pattern).matches(part))
        };
        self.routes.iter().find(|(pattern, _)| fits(pattern)).map_or(self.settings, |(_, profile)| profile)
    }

    /// The profile of a group that nothing singles out, on OneBot if that is in use.
    pub fn main_profile(&self) -> &Value {
        let other = self.settings["platform"].items().iter().find(|entry| Link::of(entry).is_ok());
        let connection = self.connections().first().copied().or(other.map(|entry| entry["id"].text()));
        self.profile(&format!("{}:GroupMessage:", connection.unwrap_or(ONEBOT)))
    }
}
