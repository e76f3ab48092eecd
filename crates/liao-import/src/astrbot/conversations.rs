//! AstrBot's conversations. It stores what the model was sent, where time and speaker are at most a remark.

use std::collections::BTreeMap;

use jiff::{Timestamp, tz::TimeZone};
use liao_core::{
    ids::{AccountId, ChatId, UserId},
    message::Sender,
};
use regex::Regex;
use serde_json::Value;

use super::sessions::{Session, Sessions};
use crate::{
    database::Database,
    found::{Conversation, Found, Line, positions_at},
    left::Why,
    request::Request,
    values::Loose,
};

/// One of a chat's conversations.
struct Thread {
    is_current: bool,
    lines: Vec<Line>,
}

pub fn read(database: &Database, sessions: &Sessions, request: &Request, found: &mut Found) -> anyhow::Result<()> {
    let zone = TimeZone::get(sessions.main_profile()["timezone"].text()).unwrap_or_else(|_| request.zone.clone());
    let mut reader = LineReader::new(zone, request.language.pick("某人", "someone"))?;
    let mut chats = BTreeMap::<ChatId, Vec<Thread>>::new();
    let mut without_account = BTreeMap::<&str, usize>::new();
    for session in sessions.all() {
        let (conversations, current) = sessions.conversations(&session);
        let Some(account) = account_of(&session, sessions, request) else {
            *without_account.entry(session.connection).or_default() += usize::from(!conversations.is_empty());
            continue;
        };
        let threads = chats.entry(ChatId { account, key: session.chat.clone() }).or_default();
        for conversation in conversations {
            let query = format!("SELECT content FROM conversations WHERE rowid = {}", conversation["row"]);
            let content = database.rows("conversations", &query)?.pop().unwrap_or_default()["content"].take();
            let messages = content.parsed();
            if !messages.is_array() && !["", "null"].contains(&content.text()) {
                found.leave(session.written, Why::Unreadable);
            }
            let lines = reader.lines(&session, conversation, messages.items());
            threads.push(Thread { is_current: Some(conversation) == current, lines });
        }
    }
    found.conversations.extend(chats.into_iter().map(|(chat, threads)| joined(chat, threads)));
    for (connection, chats) in without_account.into_iter().filter(|(_, chats)| *chats > 0) {
        found.leave(connection, Why::NoAccount(chats));
    }
    for connection in sessions.other_connections() {
        if found.left.iter().all(|left| left.what != connection) {
            found.leave(connection, Why::OtherPlatform);
        }
    }
    found.leave("conversations", Why::NotText(reader.not_text));
    Ok(())
}

/// A number without a name is for the only connection: two accounts must not have their private chats mixed.
fn account_of(session: &Session, sessions: &Sessions, request: &Request) -> Option<AccountId> {
    if let Some(account) = session.link.account() {
        return Some(account.clone());
    }
    let named = |name: Option<&str>| request.accounts.iter().find(|account| account.connection.as_deref() == name);
    let unnamed = named(None).filter(|_| sessions.connections().len() <= 1);
    named(Some(session.connection)).or(unnamed).map(|account| account.id.clone())
}

/// The closed conversations one after another, and then the current ones by time, since members may each have had one.
fn joined(chat: ChatId, threads: Vec<Thread>) -> Conversation {
    let (current, closed): (Vec<_>, Vec<_>) = threads.into_iter().partition(|thread| thread.is_current);
    let mut lines: Vec<_> = closed.into_iter().flat_map(|thread| thread.lines).collect();
    let closed = lines.len();
    lines.extend(current.into_iter().flat_map(|thread| thread.lines));
    lines[closed..].sort_by_key(|line| line.at);
    let positions = positions_at(lines.iter().map(|line| line.at));
    Conversation { chat, title: None, positions, closed, lines: Box::new(move |range| Ok(lines[range].to_vec())) }
}

struct LineReader {
    zone: TimeZone,
    someone: &'static str,
    remark: Regex,
    speaker: Regex,
    time: Regex,
    /// How many parts were no text.
    not_text: usize,
}

impl LineReader {
    fn new(zone: TimeZone, someone: &'static str) -> anyhow::Result<Self> {
        Ok(Self {
            zone,
            someone,
            remark: Regex::new("(?s)<system_reminder>.*?</system_reminder>")?,
            speaker: Regex::new(r"^<system_reminder>User ID: ([0-9A-Fa-f]+), Nickname: ([^\n<]*)")?,
            time: Regex::new("Current datetime: ([0-9-]{10} [0-9:]{5})")?,
            not_text: 0,
        })
    }

    fn lines(&mut self, session: &Session, conversation: &Value, messages: &[Value]) -> Vec<Line> {
        let mut at = conversation["created_at"].moment(&TimeZone::UTC).unwrap_or(Timestamp::UNIX_EPOCH);
        let latest = conversation["updated_at"].moment(&TimeZone::UTC).unwrap_or(at).max(at);
        let mut lines = Vec::new();
        for message in messages {
            self.not_text += message["tool_calls"].items().len();
            let is_person = match message["role"].text() {
                "user" => true,
                "assistant" => false,
                _ => continue,
            };
            let said = self.text_of(&message["content"]);
            // AstrBot's own remark comes after whatever a person may have typed to look like one.
            let remark = self.remark.find_iter(&said).last().map_or("", |remark| remark.as_str());
            if let Some(time) = self.time.captures(remark).and_then(|it| Value::from(&it[1]).moment(&self.zone)) {
                at = time.clamp(at, latest);
            }
            let text = self.remark.replace_all(&said, "").trim().to_owned();
            if !text.is_empty() {
                let sender = is_person.then(|| self.sender(session, remark));
                lines.push(Line { at, sender, text, addressed: is_person });
            }
        }
        lines
    }

    fn text_of(&mut self, content: &Value) -> String {
        let mut texts = vec![content.text()];
        for part in content.items() {
            let mark = match part["type"].text() {
                "image_url" => "[image]",
                "audio_url" | "input_audio" => "[voice]",
                _ => "",
            };
            self.not_text += usize::from(!mark.is_empty());
            texts.extend([mark, part["text"].text()]);
        }
        texts.retain(|text| !text.is_empty());
        texts.join("\n")
    }

    /// Unless AstrBot was told to name the speakers, a group's lines are nobody's.
    fn sender(&self, session: &Session, remark: &str) -> Sender {
        let named = self.speaker.captures(remark);
        let id = session.person.clone().or_else(|| session.link.person(&named.as_ref()?[1]));
        let unnamed = || id.as_ref().map_or_else(|| self.someone.to_owned(), UserId::to_string);
        let name = named.map_or_else(unnamed, |named| named[2].to_owned());
        Sender { id: id.unwrap_or(UserId::onebot(0)), name, ..Sender::default() }
    }
}
