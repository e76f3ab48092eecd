//! When a run that no model answered is made again.

use std::time::Duration;

use hashlink::LinkedHashMap;
use liao_core::ids::ChatId;
use parking_lot::Mutex;
use tokio::time::Instant;

const FIRST_WAIT: Duration = Duration::from_secs(15);
/// While a person waits and trying is free.
const LONGEST_FREE_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(3600);
/// A person's message is tried until it is too old. A wake-up has no age, so it is tried this often.
const MOST_NOTE_RETRIES: u32 = 10;
/// Between two retries of any chats, so that a provider that has just come back meets no stampede.
const SPACING: Duration = Duration::from_secs(1);

/// A run that no model answered.
pub struct Failure {
    /// How many runs for the same messages failed before it.
    pub earlier: u32,
    /// Whether the provider may charge for it.
    pub paid: bool,
    pub person_waits: bool,
}

impl Failure {
    /// How long to wait before the next try, if there is one.
    pub fn wait(&self) -> Option<Duration> {
        let doubled = |times: u32| FIRST_WAIT.saturating_mul(2u32.saturating_pow(times));
        if self.person_waits && !self.paid {
            return Some(doubled(self.earlier).min(LONGEST_FREE_WAIT));
        }
        (self.person_waits || self.earlier < MOST_NOTE_RETRIES).then(|| doubled(self.earlier + 1).min(LONGEST_WAIT))
    }
}

/// The chats whose retries are due, each with its turn, the soonest first.
#[derive(Default)]
pub struct RetryQueue(Mutex<Queue>);

#[derive(Default)]
struct Queue {
    turns: LinkedHashMap<ChatId, Instant>,
    latest: Option<Instant>,
}

impl RetryQueue {
    /// How long until the chat's turn. Once that is zero, the turn is used up.
    pub fn wait(&self, chat: &ChatId) -> Duration {
        let queue = &mut *self.0.lock();
        let now = Instant::now();
        // A chat whose messages were settled in another way never comes for its turn.
        while queue.turns.front().is_some_and(|(_, turn)| turn.elapsed() > LONGEST_FREE_WAIT) {
            queue.turns.pop_front();
        }
        let turn = queue.turns.get(chat).copied().unwrap_or_else(|| {
            let turn = queue.latest.map_or(now, |latest| now.max(latest + SPACING));
            queue.latest = Some(turn);
            queue.turns.insert(chat.clone(), turn);
            turn
        });
        if turn <= now {
            queue.turns.remove(chat);
        }
        turn.saturating_duration_since(now)
    }
}
