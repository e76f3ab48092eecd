//! MaiBot's chats and their messages.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    rc::Rc,
};

use anyhow::ensure;
use jiff::{Timestamp, tz::TimeZone};
use liao_core::{
    ids::{AccountId, ChatId, GroupId, UserId},
    message::Sender,
};
use regex::Regex;
use serde_json::Value;

use super::QQ;
use crate::{
    database::Database,
    found::{Conversation, Found, Line, positions_at},
    left::Why,
    values::Loose,
};

/// The names of a version's tables and columns.
struct Layout {
    sessions: &'static str,
    session_id: &'static str,
    messages: &'static str,
    session_of_message: &'static str,
    time: &'static str,
}

const SINCE_1_0: Layout = Layout {
    sessions: "chat_sessions",
    session_id: "session_id",
    messages: "mai_messages",
    session_of_message: "session_id",
    time: "timestamp",
};
const BEFORE_1_0: Layout = Layout {
    sessions: "chat_streams",
    session_id: "stream_id",
    messages: "messages",
    session_of_message: "chat_id",
    time: "time",
};

/// The QQ chats.
#[derive(Default)]
pub struct Chats {
    /// MaiBot may have had several sessions for one chat.
    pub by_session: BTreeMap<String, ChatId>,
    /// Where each person has written.
    pub of_person: HashMap<i64, BTreeSet<ChatId>>,
}

pub fn read(
    database: &Rc<Database>,
    usual_account: Option<AccountId>,
    zone: &TimeZone,
    found: &mut Found,
) -> anyhow::Result<Chats> {
    let layout = if database.has(SINCE_1_0.messages)? { &SINCE_1_0 } else { &BEFORE_1_0 };
    let mut chats = Chats::default();
    let mut titles = HashMap::new();
    let mut without_account = 0;
    for session in database.table(layout.sessions)? {
        let account = session["account_id"].number().map(AccountId::onebot).or(usual_account.clone());
        match account {
            _ if session["platform"] != QQ => found.leave(session["platform"].text(), Why::OtherPlatform),
            None => without_account += 1,
            Some(account) => {
                let Some(chat) = chat_of(account, &session) else { continue };
                titles.extend(session["group_name"].as_str().map(|title| (chat.clone(), title.to_owned())));
                chats.by_session.insert(session[layout.session_id].text().into(), chat);
            }
        }
    }
    if without_account > 0 {
        found.leave(QQ, Why::NoAccount(without_account));
    }

    let Layout { messages, session_of_message, time, .. } = layout;
    let query = format!(
        "SELECT rowid AS row, {session_of_message} AS session, {time} AS at, user_id FROM {messages}
         WHERE trim(processed_plain_text) <> '' AND NOT coalesce(is_command, 0)"
    );
    let mut rows = BTreeMap::<ChatId, Vec<(Timestamp, i64)>>::new();
    database.each(messages, &query, |message| {
        if let Some(chat) = chats.by_session.get(message["session"].text())
            && let Some(place) = message["at"].moment(zone).zip(message["row"].as_i64())
        {
            rows.entry(chat.clone()).or_default().push(place);
            chats.of_person.entry(message["user_id"].number().unwrap_or(0)).or_default().insert(chat.clone());
        }
    })?;
    let picture = Regex::new(r"\[picid:[^\]]*\]")?;
    for (chat, mut rows) in rows {
        rows.sort();
        let positions = positions_at(rows.iter().map(|(at, _)| *at));
        let reader =
            LineReader { database: database.clone(), table: messages, chat: chat.clone(), picture: picture.clone() };
        let lines = Box::new(move |range: std::ops::Range<usize>| reader.lines(&rows[range]));
        found.conversations.push(Conversation { title: titles.remove(&chat), chat, positions, closed: 0, lines });
    }
    Ok(chats)
}

fn chat_of(account: AccountId, session: &Value) -> Option<ChatId> {
    Some(match session["group_id"].number() {
        Some(group) => ChatId::group(account, GroupId::onebot(group)),
        None => ChatId::private(account, UserId::onebot(session["user_id"].number()?)),
    })
}

struct LineReader {
    database: Rc<Database>,
    table: &'static str,
    chat: ChatId,
    /// Stands for a picture in a text, before 1.0.
    picture: Regex,
}

impl LineReader {
    fn lines(&self, places: &[(Timestamp, i64)]) -> anyhow::Result<Vec<Line>> {
        let Self { database, table, .. } = self;
        let ids: Vec<_> = places.iter().map(|(_, row)| row.to_string()).collect();
        let query = format!("SELECT rowid AS row, * FROM {table} WHERE rowid IN ({})", ids.join(","));
        let rows: HashMap<_, _> =
            database.rows(table, &query)?.into_iter().map(|row| (row["row"].as_i64(), row)).collect();
        ensure!(rows.len() == places.len(), "MaiBot.db changed while it was read; stop MaiBot first");
        Ok(places.iter().map(|(at, row)| self.line(*at, &rows[&Some(*row)])).collect())
    }

    fn line(&self, at: Timestamp, message: &Value) -> Line {
        let id = UserId::onebot(message["user_id"].number().unwrap_or(0));
        let name = message["user_cardname"].or_else(&message["user_nickname"]).text().to_owned();
        let sender = Some(Sender { id, name, ..Sender::default() }).filter(|it| !self.chat.account.is(&it.id));
        let is_for_bot = !self.chat.key.is_group() || message["is_at"].is_on() || message["is_mentioned"].is_on();
        let text = self.picture.replace_all(message["processed_plain_text"].text(), "[image]").into_owned();
        Line { at, addressed: is_for_bot && sender.is_some(), sender, text }
    }
}
