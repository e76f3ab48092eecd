//! Taking a message back erases the quote of it. A request such as `撤回并禁言` still means its author.

use std::collections::VecDeque;

use liao_core::{
    ids::{ChatId, Seq, UserId},
    message::Message,
};
use parking_lot::Mutex;

/// One is needed only for the rest of its run.
const MOST: usize = 32;

#[derive(Default)]
pub(super) struct LostQuotes(Mutex<VecDeque<LostQuote>>);

struct LostQuote {
    chat: ChatId,
    request: Seq,
    author: UserId,
}

impl LostQuotes {
    pub fn add(&self, request: &Message, author: &UserId) {
        let mut lost = self.0.lock();
        lost.push_front(LostQuote { chat: request.chat.clone(), request: request.seq, author: author.clone() });
        lost.truncate(MOST);
    }

    /// The requests that had quoted this person.
    pub fn of(&self, chat: &ChatId, author: &UserId) -> Vec<Seq> {
        let lost = self.0.lock();
        lost.iter().filter(|quote| quote.chat == *chat && quote.author == *author).map(|quote| quote.request).collect()
    }
}
