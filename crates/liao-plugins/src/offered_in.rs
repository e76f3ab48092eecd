//! A tool that a chat pays for only once it has something to use it on.

use std::{collections::HashSet, sync::Arc};

use liao_core::{
    ids::ChatId,
    model::{Entry, Part},
    pipeline::Run,
};
use parking_lot::Mutex;

/// Forgetting them all costs nothing but another look at each one's view.
const MOST_CHATS: usize = 10_000;

/// The chats in which a tool is offered. A chat stays among them, so its tool list changes once.
#[derive(Clone, Default)]
pub(crate) struct OfferedIn(Arc<Mutex<HashSet<ChatId>>>);

impl OfferedIn {
    pub fn has(&self, chat: &ChatId) -> bool {
        self.0.lock().contains(chat)
    }

    pub fn add(&self, chat: &ChatId) {
        let mut chats = self.0.lock();
        if chats.len() >= MOST_CHATS {
            chats.clear();
        }
        chats.insert(chat.clone());
    }

    /// Adds the run's chat if `calls_for_it` holds for anything that its model is told. Returns whether it is in.
    pub fn look_at(&self, run: &Run, calls_for_it: impl Fn(&str) -> bool) -> bool {
        let shows_it = |entry: &Arc<Entry>| match &**entry {
            Entry::User(parts) => parts.iter().filter_map(Part::text).any(&calls_for_it),
            Entry::ToolResult(result) => calls_for_it(&result.content),
            Entry::Assistant(_) => false,
        };
        let chat = &run.scope.chat;
        if self.has(chat) {
            return true;
        }
        let is_called_for = run.view.iter().rev().any(shows_it);
        if is_called_for {
            self.add(chat);
        }
        is_called_for
    }
}
