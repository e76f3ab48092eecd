//! How often people and chats may make the bot work. It counts runs and replies, not the messages that ask for them.

use std::{collections::VecDeque, hash::Hash, time::Duration};

use hashlink::LinkedHashMap;
use liao_core::{
    catalogue::ChatLine,
    ids::{ChatKey, UserId},
    message::{Message, Origin, WakeupSource},
    settings::{Limits, Settings},
};
use parking_lot::Mutex;
use tokio::time::Instant;

const MINUTE: Duration = Duration::from_secs(60);
/// Someone who has stayed within a limit this long is told of it anew.
const TOLD_LASTS: Duration = Duration::from_secs(600);

/// A limit, and whose it is.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Limit {
    Person(UserId),
    Chat,
    /// Commands are counted apart, so that `/quiet` and `/why` still work in a flood.
    Commands(UserId),
}

impl Limit {
    pub fn setting(&self) -> &'static str {
        match self {
            Self::Person(_) | Self::Commands(_) => "limits.user_per_minute",
            Self::Chat => "limits.chat_per_minute",
        }
    }

    /// What the chat is told.
    pub fn notice(&self) -> ChatLine {
        match self {
            Self::Person(_) => ChatLine::PersonTooFast,
            Self::Chat => ChatLine::ChatTooFast,
            Self::Commands(_) => ChatLine::TooManyCommands,
        }
    }
}

/// A limit that has been met, and for how much longer.
#[derive(Debug, Clone)]
pub struct Delay {
    pub limit: Limit,
    pub left: Duration,
}

/// The person whom a message counts against. Admins and the operator's own programs are not limited.
pub fn limited_person(message: &Message, settings: &Settings) -> Option<UserId> {
    if !settings.limits.enable || message.chat.account.is_local() || message.is_from_admin(settings) {
        return None;
    }
    match &message.origin {
        Origin::Person | Origin::Simulated => Some(message.sender.id.clone()),
        Origin::Wakeup { source: WakeupSource::Plugin(_), authority } => authority.sole().cloned(),
        _ => None,
    }
}

/// The latest turns of each key. A key is forgotten a minute after its last one.
struct Turns<K>(LinkedHashMap<K, VecDeque<Instant>>);

impl<K> Default for Turns<K> {
    fn default() -> Self {
        Self(LinkedHashMap::new())
    }
}

impl<K: Hash + Eq + Clone> Turns<K> {
    /// How long until the key has a turn.
    fn wait(&self, key: &K, per_minute: u32) -> Duration {
        let turns = self.0.get(key).filter(|_| per_minute > 0);
        let oldest = turns.and_then(|turns| turns.get(turns.len().checked_sub(per_minute as usize)?));
        oldest.map_or(Duration::ZERO, |&oldest| (oldest + MINUTE).saturating_duration_since(Instant::now()))
    }

    fn take(&mut self, key: &K, after: Duration, per_minute: u32) {
        while self.0.front().is_some_and(|(_, turns)| turns.back().is_none_or(|last| last.elapsed() >= MINUTE)) {
            self.0.pop_front();
        }
        let mut turns = self.0.remove(key).unwrap_or_default();
        turns.push_back(Instant::now() + after);
        turns.drain(..turns.len().saturating_sub(per_minute as usize));
        self.0.insert(key.clone(), turns);
    }
}

/// One account's rate limits.
#[derive(Default)]
pub struct Throttle(Mutex<Counts>);

#[derive(Default)]
struct Counts {
    people: Turns<UserId>,
    chats: Turns<ChatKey>,
    commands: Turns<UserId>,
    /// When each limit that a chat has been told of was last met.
    told: LinkedHashMap<(ChatKey, Limit), Instant>,
}

impl Throttle {
    /// Counts a run for these people. One of them with a turn left is enough, since the others cost no further run.
    pub fn count_run(&self, chat: &ChatKey, people: &[UserId], limits: &Limits) -> Result<(), Delay> {
        let counts = &mut *self.0.lock();
        let waits = people.iter().map(|person| (counts.people.wait(person, limits.user_per_minute), person));
        let Some((left, person)) = waits.min() else { return Ok(()) };
        if !left.is_zero() {
            return Err(Delay { limit: Limit::Person(person.clone()), left });
        }
        let left = counts.chats.wait(chat, limits.chat_per_minute);
        if !left.is_zero() {
            return Err(Delay { limit: Limit::Chat, left });
        }
        counts.chats.take(chat, Duration::ZERO, limits.chat_per_minute);
        for person in people {
            if counts.people.wait(person, limits.user_per_minute).is_zero() {
                counts.people.take(person, Duration::ZERO, limits.user_per_minute);
            }
        }
        Ok(())
    }

    /// Counts a plugin's reply, and says how long it must wait. Nothing if a minute's worth is waiting already.
    pub fn count_reply(&self, person: &UserId, limits: &Limits) -> Option<Duration> {
        let people = &mut self.0.lock().people;
        let left = people.wait(person, limits.user_per_minute);
        (left <= MINUTE).then(|| {
            people.take(person, left, limits.user_per_minute);
            left
        })
    }

    pub fn count_command(&self, person: &UserId, limits: &Limits) -> Result<(), Limit> {
        let commands = &mut self.0.lock().commands;
        if !commands.wait(person, limits.user_per_minute).is_zero() {
            return Err(Limit::Commands(person.clone()));
        }
        commands.take(person, Duration::ZERO, limits.user_per_minute);
        Ok(())
    }

    /// Whether the chat has yet to be told of a limit that has been met. From now on it has been.
    pub fn is_news(&self, chat: &ChatKey, limit: &Limit) -> bool {
        let told = &mut self.0.lock().told;
        while told.front().is_some_and(|(_, at)| at.elapsed() >= TOLD_LASTS) {
            told.pop_front();
        }
        told.insert((chat.clone(), limit.clone()), Instant::now()).is_none()
    }
}
