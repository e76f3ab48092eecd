//! Whose next message one plugin is waiting for.

use std::{collections::HashMap, sync::Arc, time::Duration};

use anyhow::ensure;
use liao_core::{
    Timestamp,
    ids::{ChatId, UserId},
    message::Message,
};
use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::remote::Remote;
use crate::external::{
    manifest::TextFilter,
    protocol::{NewWait, ShownNotice},
};

const DEFAULT_SECONDS: u32 = 120;
const MOST_SECONDS: u32 = 3600;
const MOST_WAITS: usize = 10_000;

/// A tool, and why it was first called.
#[derive(Clone)]
pub struct Asker {
    pub remote: Remote,
    pub command: Option<String>,
    pub notice: Option<ShownNotice>,
}

impl From<Remote> for Asker {
    fn from(remote: Remote) -> Self {
        Self { remote, command: None, notice: None }
    }
}

/// A chat, and a person unless anyone may answer.
type Key = (ChatId, Option<UserId>);

pub struct Wait {
    pub asker: Asker,
    pub chat: ChatId,
    /// Who may answer; anyone if none.
    pub person: Option<UserId>,
    pub since: Timestamp,
    pub lasts: Duration,
    pub call_on_timeout: bool,
    pub data: Value,
    filter: Option<TextFilter>,
}

impl Wait {
    /// `person` is the one whom the tool was called about.
    pub fn new(
        new: NewWait,
        asker: Asker,
        chat: &ChatId,
        person: Option<&UserId>,
        now: Timestamp,
    ) -> anyhow::Result<Self> {
        let seconds = new.seconds.unwrap_or(DEFAULT_SECONDS);
        ensure!((1..=MOST_SECONDS).contains(&seconds), "`seconds` must be between 1 and {MOST_SECONDS}");
        Ok(Self {
            asker,
            chat: chat.clone(),
            person: person.filter(|_| !new.anyone).cloned(),
            since: now,
            lasts: Duration::from_secs(seconds.into()),
            call_on_timeout: new.call_on_timeout,
            data: new.data,
            filter: TextFilter::new(new.keywords, new.regex.as_deref())?,
        })
    }

    fn key(&self) -> Key {
        (self.chat.clone(), self.person.clone())
    }

    /// A command stays a command, so that nobody is locked into a game.
    fn takes(&self, message: &Message) -> bool {
        !message.typed_text().starts_with(['/', '／']) && self.filter.as_ref().is_none_or(|it| it.passes(message))
    }
}

struct Entry {
    wait: Arc<Wait>,
    /// Ends the wait's clock. None while its answer is being dealt with: the entry then stays, so that a message which
    /// follows at once is held for the wait that may follow.
    clock: Option<DropGuard>,
}

/// None once the plugin is unloaded.
pub struct Waits(Mutex<Option<HashMap<Key, Entry>>>);

impl Default for Waits {
    fn default() -> Self {
        Self(Some(HashMap::new()).into())
    }
}

impl Waits {
    /// Replaces any wait for the same person. The token is cancelled when this one is answered or replaced.
    pub fn begin(&self, wait: Arc<Wait>) -> anyhow::Result<CancellationToken> {
        let over = CancellationToken::new();
        let clock = Some(over.clone().drop_guard());
        if let Some(entries) = &mut *self.0.lock() {
            ensure!(entries.len() < MOST_WAITS, "the plugin has {MOST_WAITS} waits already");
            entries.insert(wait.key(), Entry { wait, clock });
        }
        Ok(over)
    }

    /// Whether `message` may turn out to be an answer.
    pub fn concerns(&self, message: &Message) -> bool {
        let entries = self.0.lock();
        let Some(entries) = entries.as_ref().filter(|entries| !entries.is_empty()) else { return false };
        let mut found = keys_of(message).into_iter().filter_map(|key| entries.get(&key));
        found.any(|entry| entry.clock.is_none() || entry.wait.takes(message))
    }

    /// The wait that `message` answers. Call [`end`](Self::end) when that has been dealt with.
    pub fn answer(&self, message: &Message) -> Option<Arc<Wait>> {
        let mut entries = self.0.lock();
        keys_of(message).iter().find_map(|key| {
            let entry = entries.as_mut()?.get_mut(key).filter(|entry| entry.wait.takes(message))?;
            entry.clock.take().map(|_| entry.wait.clone())
        })
    }

    /// Ends a wait whose time has run out. False if it was answered or replaced just before.
    pub fn expire(&self, wait: &Arc<Wait>) -> bool {
        self.remove(wait, |entry| entry.clock.is_some())
    }

    /// Forgets a wait that was answered, unless another has replaced it.
    pub fn end(&self, wait: &Arc<Wait>) {
        self.remove(wait, |_| true);
    }

    pub fn close(&self) {
        *self.0.lock() = None;
    }

    fn remove(&self, wait: &Arc<Wait>, only_if: fn(&Entry) -> bool) -> bool {
        let key = wait.key();
        let mut entries = self.0.lock();
        let Some(entries) = entries.as_mut() else { return false };
        entries.get(&key).is_some_and(|entry| Arc::ptr_eq(&entry.wait, wait) && only_if(entry))
            && entries.remove(&key).is_some()
    }
}

/// The sender's own wait comes first.
fn keys_of(message: &Message) -> [Key; 2] {
    [(message.chat.clone(), Some(message.sender.id.clone())), (message.chat.clone(), None)]
}
