//! Keeps two bots from answering each other for ever, without getting in a person's way.
//!
//! Nothing marks a bot as one. But most bots speak only when a message is aimed at them, so after `loop_guard_turns`
//! the answers go on without a quote or an @. A bot that answers those too gives itself away by never taking a break.
//! A liao would take them for follow-ups, so it stops doing that for someone who talks as a bot does.

use std::{collections::HashMap, time::Duration};

use hashlink::LinkedHashMap;
use jiff::Timestamp;
use liao_core::{
    ids::{ChatKey, UserId},
    message::Message,
    model::estimate_tokens,
    settings::Limits,
};
use parking_lot::Mutex;

/// A pause this long ends a streak.
const BREAK: Duration = Duration::from_secs(60);
/// Longer than a slow run, whose answer the break is counted from.
const FORGET_AFTER: Duration = Duration::from_secs(600);
/// Multiples of `loop_guard_turns` that end a streak: of turns in a row that no person could type, and of any turns.
const HASTY_ROUNDS: u32 = 4;
const ANY_ROUNDS: u32 = 25;
/// The multiple after which a line needs an @ again, however its sender began.
const FOLLOW_UP_ROUNDS: u32 = 4;
/// The least time that a person needs to react, and to type a token.
const REACTION: Duration = Duration::from_millis(500);
const PER_TOKEN: Duration = Duration::from_millis(200);

/// Whether a message may start a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passage {
    Open,
    /// Its sender must take a break, and has yet to be told.
    Closing,
    Closed,
}

/// How often someone has been answered without a break.
#[derive(Default)]
struct Streak {
    turns: u32,
    /// How many of the latest turns were written faster than a person types.
    hasty_turns: u32,
    /// How many of the turns had an @ or a quote.
    aimed_turns: u32,
    /// When they were last answered, or told to take a break.
    last: Timestamp,
    in_latest_run: bool,
    closed: bool,
}

impl Streak {
    fn goes_on_with(&self, message: &Message) -> bool {
        message.seq.issued_at() < self.last + BREAK
    }

    fn is_hasty(&self, message: &Message) -> bool {
        let tokens = estimate_tokens(&message.typed_text()).try_into().unwrap_or(u32::MAX);
        (self.last..self.last + REACTION + PER_TOKEN * tokens).contains(&message.seq.issued_at())
    }
}

/// The streaks in one account's chats, those of the chat that ran longest ago first.
#[derive(Default)]
pub struct LoopGuard(Mutex<LinkedHashMap<ChatKey, HashMap<UserId, Streak>>>);

impl LoopGuard {
    pub fn passage(&self, message: &Message, limits: &Limits, now: Timestamp) -> Passage {
        let mut chats = self.0.lock();
        let streak = chats.get_mut(&message.chat.key).and_then(|streaks| streaks.get_mut(&message.sender.id));
        let turns = limits.loop_guard_turns;
        let Some(streak) = streak.filter(|streak| turns > 0 && streak.goes_on_with(message)) else {
            return Passage::Open;
        };
        if streak.closed {
            return Passage::Closed;
        }
        if streak.hasty_turns < turns.saturating_mul(HASTY_ROUNDS) && streak.turns < turns.saturating_mul(ANY_ROUNDS) {
            return Passage::Open;
        }
        *streak = Streak { closed: true, last: now, ..Streak::default() };
        Passage::Closing
    }

    /// Whether a line without an @ may still count as a follow-up. A person who just talks seldom quotes, and takes time.
    pub fn allows_follow_up(&self, message: &Message, limits: &Limits) -> bool {
        let chats = self.0.lock();
        let streak = chats.get(&message.chat.key).and_then(|streaks| streaks.get(&message.sender.id));
        let turns = limits.loop_guard_turns;
        let is_long = |streak: &&Streak| turns > 0 && streak.turns >= turns && streak.goes_on_with(message);
        streak.filter(is_long).is_none_or(|streak| {
            let seldom_aims = streak.aimed_turns < streak.turns.div_ceil(3);
            seldom_aims && streak.hasty_turns < turns && streak.turns < turns.saturating_mul(FOLLOW_UP_ROUNDS)
        })
    }

    /// Counts a run. `openers` has the first message of each person whom it answers.
    pub fn count_run(&self, chat: &ChatKey, openers: &[&Message], now: Timestamp) {
        let is_recent = |streak: &Streak| now < streak.last + FORGET_AFTER;
        let chats = &mut *self.0.lock();
        while chats.front().is_some_and(|(_, streaks)| !streaks.values().any(is_recent)) {
            chats.pop_front();
        }
        let mut streaks = chats.remove(chat).unwrap_or_default();
        streaks.retain(|_, streak| is_recent(streak));
        streaks.values_mut().for_each(|streak| streak.in_latest_run = false);
        for message in openers {
            let before = streaks.remove(&message.sender.id).filter(|streak| streak.goes_on_with(message));
            let before = before.unwrap_or_default();
            let hasty_turns = if before.is_hasty(message) { before.hasty_turns + 1 } else { 0 };
            let aimed_turns = before.aimed_turns + u32::from(message.is_aimed());
            let streak = Streak {
                turns: before.turns + 1,
                hasty_turns,
                aimed_turns,
                last: now,
                in_latest_run: true,
                closed: false,
            };
            streaks.insert(message.sender.id.clone(), streak);
        }
        if !streaks.is_empty() {
            chats.insert(chat.clone(), streaks);
        }
    }

    /// A message of the chat's latest run is going out.
    pub fn note_answer(&self, chat: &ChatKey, now: Timestamp) {
        let mut chats = self.0.lock();
        let streaks = chats.get_mut(chat).into_iter().flat_map(HashMap::values_mut);
        streaks.filter(|streak| streak.in_latest_run).for_each(|streak| streak.last = now);
    }

    /// Those of the people in the chat's latest run whom no message may quote or @.
    pub fn suspects(&self, chat: &ChatKey, limits: &Limits) -> Vec<UserId> {
        let turns = limits.loop_guard_turns;
        let is_suspect = |streak: &Streak| streak.in_latest_run && turns > 0 && streak.turns > turns;
        let chats = self.0.lock();
        let streaks = chats.get(chat).into_iter().flatten();
        streaks.filter(|(_, streak)| is_suspect(streak)).map(|(person, _)| person.clone()).collect()
    }
}
