//! An account's rate of sending, and whether its sends get through.

use std::{collections::VecDeque, time::Duration};

use liao_core::ids::ChatKey;
use parking_lot::Mutex;
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);
/// A chat may have had this many times as many turns as it leaves to others. Alone, it gets three quarters of them.
const SHARE: usize = 3;
/// One refusal may be about one chat or one text; this many in a row are about the account.
const FAILURES_TO_ALARM: u32 = 3;

pub enum Turn {
    /// The chat may send then.
    At(Instant),
    /// The chat has had its share, and may ask again then.
    AskAgain(Instant),
}

#[derive(Default)]
pub struct Pacing {
    /// The turns of the last minute and those that lie ahead, in order.
    turns: Mutex<VecDeque<(Instant, ChatKey)>>,
    failures: Mutex<u32>,
}

impl Pacing {
    /// Takes the next free turn. Chats that have sent nothing lately queue for one; the others leave room for them.
    pub fn take_next(&self, chat: &ChatKey, per_minute: u32) -> Turn {
        self.take(chat, per_minute, true)
    }

    /// Takes a turn if one is free now.
    pub fn take_now(&self, chat: &ChatKey, per_minute: u32) -> bool {
        matches!(self.take(chat, per_minute, false), Turn::At(_))
    }

    fn take(&self, chat: &ChatKey, per_minute: u32, may_queue: bool) -> Turn {
        let now = Instant::now();
        if per_minute == 0 {
            return Turn::At(now);
        }
        // The threads of a group share its turns.
        let chat = chat.without_thread();
        let mut turns = self.turns.lock();
        while turns.front().is_some_and(|&(at, _)| at + MINUTE <= now) {
            turns.pop_front();
        }
        let own = turns.iter().filter(|(_, other)| *other == chat).count();
        let left_to_others = (per_minute as usize).saturating_sub(turns.len() + 1);
        let at = turns.len().checked_sub(per_minute as usize).map_or(now, |place| turns[place].0 + MINUTE);
        let allowed = if own == 0 { may_queue || at == now } else { own < SHARE * left_to_others };
        if !allowed {
            return Turn::AskAgain(turns.front().map_or(now, |&(oldest, _)| oldest + MINUTE));
        }
        turns.push_back((at, chat));
        Turn::At(at)
    }

    /// Notes how a send went, and says whether the account can send, once that is clear.
    pub fn note_send(&self, sent: bool) -> Option<bool> {
        let mut failures = self.failures.lock();
        *failures = if sent { 0 } else { failures.saturating_add(1) };
        (sent || *failures >= FAILURES_TO_ALARM).then_some(sent)
    }
}
