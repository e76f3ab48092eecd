//! A chat's state, view and timers.

use std::sync::Arc;

use liao_core::{
    ids::{ChatId, Seq},
    plugin::Timer,
    session::ChatState,
    store::StoredChat,
};

use crate::sql::{Result, Sql, params, parse_json};

pub(crate) fn save(sql: &mut dyn Sql, chat: &ChatId, state: &ChatState) -> Result<()> {
    sql.execute(
        "INSERT INTO sessions (chat, view_from, wake_at, state) VALUES (?1, ?2, ?3, ?4)
         ON CONFLICT (chat) DO UPDATE SET view_from = ?2, wake_at = ?3, state = ?4",
        params![chat, state.view_from, state.wake_at(), serde_json::to_string(state)?],
    )
}

/// A chat whose view is still JSON. That can be a whole context window, too much to parse on the writer's thread.
pub(crate) struct Unparsed {
    state: ChatState,
    view: Vec<String>,
    title: Option<Arc<str>>,
}

impl Unparsed {
    pub fn parse(self) -> StoredChat {
        let view = self.view.into_iter().filter_map(|entry| parse_json(&entry)).collect();
        StoredChat { state: self.state, view, title: self.title }
    }
}

pub(crate) fn load(sql: &mut dyn Sql, chat: &ChatId) -> Result<Unparsed> {
    // Either row may be missing.
    let query = "SELECT view_from, state, title FROM (SELECT 1) AS one
        LEFT JOIN sessions ON sessions.chat = ?1 LEFT JOIN chats ON chats.chat = ?1";
    let found = sql.row(query, params![chat], |row| {
        // A state that cannot be read starts afresh, but must not bring back what has left the view.
        let view_from = Seq(row.int(0));
        let state = row.json(1).unwrap_or(ChatState { view_from, cursor: view_from, ..ChatState::default() });
        Some((state, row.maybe_text(2).map(Arc::from)))
    })?;
    let (state, title) = found.unwrap_or_default();
    let view = "SELECT entry FROM transcript WHERE chat = ?1 AND seq >= ?2 ORDER BY seq";
    let view = sql.rows(view, params![chat, state.view_from], |row| row.maybe_text(0).map(Into::into))?;
    Ok(Unparsed { state, view, title })
}

pub(crate) fn timers(sql: &mut dyn Sql, chat: &ChatId) -> Result<Vec<Timer>> {
    sql.rows("SELECT timer FROM timers WHERE chat = ?1 ORDER BY due, plugin, name", params![chat], |row| row.json(0))
}
