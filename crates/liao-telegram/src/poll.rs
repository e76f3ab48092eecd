//! Long polling. Asking for the updates after one tells Telegram to forget it, so that waits until it is stored.
//!
//! The offset is never stored, and is sent only until it has been taken: Telegram may number its updates anew, and an old
//! offset would then discard them all.

use std::{convert::Infallible, sync::Arc, time::Duration};

use futures::future::{join_all, try_join_all};
use liao_core::{
    platform::{PlatformEvent, Presence, Reconnects, Trouble},
    store::StoreError,
};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    api::ApiError,
    menu,
    read::Reader,
    telegram::Telegram,
    wire::{UPDATE_KINDS, Update, User},
};

const LONG_POLL: Duration = Duration::from_secs(30);
/// A relay that answers a long poll at once must not make liao spin.
const SHORTEST_EMPTY_POLL: Duration = Duration::from_millis(500);
/// The pictures of an album come as separate updates, one soon after the other.
const ALBUM_PAUSE: Duration = Duration::from_millis(600);
const MOST_ALBUM_PAUSES: usize = 4;
/// Two pollers take turns, so one good poll does not show that the other has gone.
const CONFLICT_LASTS: Duration = Duration::from_secs(120);
const BETWEEN_CHORES: Duration = Duration::from_secs(30);

pub struct Poller {
    telegram: Arc<Telegram>,
    presence: Presence,
    offset: Option<i64>,
    /// The updates whose notices were handed over last. Unlike a message, a notice has no id by which a repeat is known.
    noticed: Option<(i64, i64)>,
    last_conflict: Option<Instant>,
    hears_all: bool,
    menu: Value,
    chores_due: Instant,
}

enum Failure {
    Api(ApiError),
    Store(StoreError),
}

impl Poller {
    pub fn new(telegram: Arc<Telegram>, presence: Presence) -> Self {
        presence.name(&telegram.me.username.as_ref().map_or_else(|| telegram.me.name(), |name| format!("@{name}")));
        Self {
            hears_all: telegram.me.can_read_all_group_messages,
            telegram,
            presence,
            offset: None,
            noticed: None,
            last_conflict: None,
            menu: Value::Null,
            chores_due: Instant::now(),
        }
    }

    pub async fn run(mut self) -> Infallible {
        self.noticed = self.telegram.parts.kv.get(&self.noticed_key()).await.unwrap_or_default();
        let mut reconnects = Reconnects::default();
        // Until a poll has worked, none waits, so that it is soon known whether they do.
        let mut works = false;
        loop {
            let Err(failure) = self.round(if works { LONG_POLL } else { Duration::ZERO }).await else {
                works = true;
                continue;
            };
            match failure {
                Failure::Store(error) => {
                    tracing::warn!(account = %self.telegram.account, "updates are left with Telegram: {error}");
                    if error == StoreError::Fenced {
                        self.presence.down();
                    }
                }
                Failure::Api(error) => self.note_failure(error, works).await,
            }
            works = false;
            reconnects.pause().await;
        }
    }

    async fn note_failure(&mut self, error: ApiError, is_first: bool) {
        if let Some(pause) = error.retry_after() {
            return sleep(pause).await;
        }
        match Trouble::from(error) {
            Trouble::SecondPoller => {
                self.last_conflict = Some(Instant::now());
                self.presence.troubles().report(Some(Trouble::SecondPoller));
            }
            // Proxies cut long requests all the time.
            Trouble::Unreachable { .. } if is_first => {}
            trouble => self.presence.fail(trouble),
        }
    }

    async fn round(&mut self, wait: Duration) -> Result<(), Failure> {
        let updates = self.fetch(wait).await.map_err(Failure::Api)?;
        let has_conflict = self.last_conflict.is_some_and(|conflict| conflict.elapsed() < CONFLICT_LASTS);
        let trouble =
            has_conflict.then_some(Trouble::SecondPoller).or((!self.hears_all).then_some(Trouble::PrivacyMode));
        self.presence.troubles().report(trouble);
        self.presence.up(self.telegram.clone()).await.map_err(Failure::Store)?;
        self.hand_over(&updates).await.map_err(Failure::Store)?;
        self.offset = updates.last().map(|last| last.update_id + 1);
        if Instant::now() >= self.chores_due {
            self.do_chores().await;
        }
        Ok(())
    }

    async fn fetch(&mut self, wait: Duration) -> Result<Vec<Update>, ApiError> {
        let began = Instant::now();
        let mut updates = self.get_updates(wait).await?;
        if updates.is_empty() && !wait.is_zero() {
            sleep_until(began + SHORTEST_EMPTY_POLL).await;
        }
        let is_in_album = |update: &Update| update.message.as_ref().is_some_and(|it| it.media_group_id.is_some());
        let in_albums = |updates: &[Update]| updates.iter().filter(|update| is_in_album(update)).count();
        let mut seen = 0;
        for _ in 0..MOST_ALBUM_PAUSES {
            if in_albums(&updates) <= seen {
                break;
            }
            seen = in_albums(&updates);
            sleep(ALBUM_PAUSE).await;
            updates = self.get_updates(Duration::ZERO).await?;
        }
        Ok(updates)
    }

    async fn get_updates(&mut self, wait: Duration) -> Result<Vec<Update>, ApiError> {
        let mut params = json!({ "timeout": wait.as_secs(), "allowed_updates": UPDATE_KINDS });
        if let Some(offset) = self.offset {
            params["offset"] = offset.into();
        }
        let updates: Vec<Box<RawValue>> = self.telegram.api.long_call("getUpdates", &params, wait).await?;
        self.offset = None;
        Ok(updates.iter().filter_map(|update| read_update(update)).collect())
    }

    async fn hand_over(&mut self, updates: &[Update]) -> Result<(), StoreError> {
        let telegram = &*self.telegram;
        prepare(telegram, updates).await?;
        let is_notice = |event: &PlatformEvent| !matches!(event, PlatformEvent::Message(_));
        let was_noticed = |id: &i64| self.noticed.is_some_and(|(first, last)| (first..=last).contains(id));
        let mut events = Reader(telegram).events(updates);
        let notices = events.iter().filter(|(_, event)| is_notice(event)).map(|(id, _)| *id);
        let noticed = notices.clone().min().zip(notices.max());
        events.retain(|(id, event)| !(is_notice(event) && was_noticed(id)));
        let inbox = &telegram.parts.inbox;
        let stored: Vec<_> =
            events.into_iter().map(|(_, event)| inbox.receive_and_store(&telegram.account, event)).collect();
        try_join_all(stored).await?;
        if noticed.is_some() {
            self.noticed = noticed;
            telegram.parts.kv.put(&self.noticed_key(), &noticed).await?;
        }
        Ok(())
    }

    fn noticed_key(&self) -> String {
        format!("{}/noticed", self.telegram.me.id)
    }

    /// Keeps the menu in step with the plugins, and sees when privacy mode has been switched off.
    async fn do_chores(&mut self) {
        self.chores_due = Instant::now() + BETWEEN_CHORES;
        let Telegram { api, parts, account, .. } = &*self.telegram;
        let menu = menu::of(&parts.bot);
        if menu != self.menu {
            match api.call::<bool>("setMyCommands", &menu).await {
                Ok(_) => self.menu = menu,
                Err(error) => tracing::debug!(%account, "cannot set the menu of commands: {error:?}"),
            }
        }
        if !self.hears_all {
            let me = api.call::<User>("getMe", &json!({})).await;
            self.hears_all = me.is_ok_and(|me| me.can_read_all_group_messages);
        }
    }
}

/// One that cannot be read is left empty, so that the offset passes it.
fn read_update(raw: &RawValue) -> Option<Update> {
    #[derive(Deserialize)]
    struct Numbered {
        update_id: i64,
    }

    serde_json::from_str(raw.get()).ok().or_else(|| {
        let Numbered { update_id } = serde_json::from_str(raw.get()).ok()?;
        tracing::warn!("stepped over Telegram's update {update_id}, which cannot be read");
        Some(Update { update_id, ..Update::default() })
    })
}

/// Learns what reading `updates` depends on: which groups have moved, and who their admins are.
async fn prepare(telegram: &Telegram, updates: &[Update]) -> Result<(), StoreError> {
    for change in updates.iter().flat_map(|update| [&update.chat_member, &update.my_chat_member]).flatten() {
        telegram.admins.forget(change.chat.id);
    }
    let mut groups = Vec::new();
    for message in updates.iter().filter_map(|update| update.message.as_ref()) {
        match (message.migrate_to_chat_id, message.migrate_from_chat_id) {
            (Some(current), _) => telegram.moves.add(message.chat.id, current).await?,
            (_, Some(first)) => telegram.moves.add(first, message.chat.id).await?,
            _ if message.chat.is_group() && !groups.contains(&message.chat.id) => groups.push(message.chat.id),
            _ => {}
        }
    }
    let lookups: Vec<_> = groups.into_iter().map(|group| telegram.admins.refresh(&telegram.api, group)).collect();
    join_all(lookups).await;
    Ok(())
}
