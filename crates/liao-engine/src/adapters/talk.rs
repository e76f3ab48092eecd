//! What kind of talk a line is, as far as that shows without a model.

use std::{slice, sync::Arc};

use liao_core::{
    message::{Excerpt, Message, is_surely_question},
    pipeline::Scope,
};

use crate::pipeline::has_substance;

/// How a batch talks about the bot.
#[derive(Clone, Copy)]
pub(super) struct Named {
    pub name: bool,
    pub alias: bool,
}

impl Named {
    pub fn any(self) -> bool {
        self.name || self.alias
    }

    pub fn in_batch(scope: &Scope) -> Self {
        Self::among(&scope.triggers, scope)
    }

    fn among(lines: &[Arc<Message>], scope: &Scope) -> Self {
        let text: String = lines.iter().map(|message| message.typed_text().to_lowercase() + "\n").collect();
        let names = scope.names();
        let has = |name: &str| !name.is_empty() && text.contains(&name.to_lowercase());
        Self { name: has(names.name), alias: names.aliases().any(has) }
    }
}

/// Whether the scope's triggers have the bot's name or an alias in them.
pub fn is_talked_about(scope: &Scope) -> bool {
    Named::in_batch(scope).any()
}

/// Whether a line is no small talk: it has the bot's name in it, or surely asks the group something.
pub fn cannot_wait(line: &Arc<Message>, scope: &Scope) -> bool {
    Named::among(slice::from_ref(line), scope).any() || is_open_talk(line) && is_surely_question(&line.typed_text())
}

/// Whether a message says something, and to the group rather than to someone else in it.
pub(super) fn is_open_talk(message: &Message) -> bool {
    let is_own = |quoted: &Excerpt| quoted.sender.id == message.sender.id;
    let quotes_another = message.quote().is_some_and(|quote| !quote.original.as_deref().is_some_and(is_own));
    has_substance(message) && !message.names_another() && !quotes_another
}

/// Whether a message asks the group something.
pub fn is_open_question(message: &Message) -> bool {
    is_open_talk(message) && message.is_question()
}
