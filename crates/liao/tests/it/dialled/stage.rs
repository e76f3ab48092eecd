//! The binary on any of the four platforms.

use std::sync::atomic::{AtomicBool, Ordering};

use axum::{Router, routing::get};
use liao_testkit::{
    gateway::{Handling, Sent},
    platforms::{FakePlatform, Line, Mishap, Post},
    serve,
};
use serde_json::{Value, json};

use super::{log, prepare, until_outcome};
use crate::live::{BOT, GROUP, LOOPBACK_ALLOWED, Live};

pub struct Stage {
    pub live: Live,
    /// Without one it is OneBot.
    fake: Option<Box<dyn FakePlatform>>,
    /// OneBot's events, for repeating them.
    events: std::sync::Mutex<Vec<Value>>,
}

impl Stage {
    pub async fn open(fake: Option<Box<dyn FakePlatform>>) -> Self {
        let live = match &fake {
            Some(fake) => prepare(&**fake, "").await,
            None => Live::prepare(&format!("{LOOPBACK_ALLOWED}\nbot.language = 'en'")).await,
        };
        Self { live: live.seeing(), fake, events: Default::default() }
    }

    /// Starts the binary, also after a kill, with `toml` laid over its settings.
    pub async fn spawn(self, toml: &str) -> Self {
        self.live.edit(toml);
        let stage = Self { live: self.live.spawn().await, ..self };
        stage.live.accounts().until_connected(&stage.account()).await;
        stage
    }

    /// Whether the platform keeps an event until the bot has stored it.
    pub fn redelivers(&self) -> bool {
        self.fake.is_some()
    }

    pub fn account(&self) -> String {
        self.fake.as_ref().map_or(BOT.to_string(), |fake| fake.account())
    }

    pub fn user(&self, user: i64) -> String {
        self.fake.as_ref().map_or(user.to_string(), |fake| fake.user(user))
    }

    pub fn group(&self) -> String {
        self.fake.as_ref().map_or(format!("group-{GROUP}"), |fake| fake.group(GROUP))
    }

    pub async fn say(&self, line: Line) -> String {
        if let Some(fake) = &self.fake {
            return fake.say(line);
        }
        let gateway = &self.live.gateway;
        let mut draft = line.group.map_or_else(|| gateway.private(line.user), |group| gateway.group(group, line.user));
        if let Some(quoted) = line.quotes {
            draft = draft.reply(quoted.parse().unwrap());
        }
        if line.mentions_bot {
            draft = draft.at(BOT).text(" ");
        }
        draft = draft.text(&line.text);
        if let Some((name, bytes)) = line.file {
            let url = serve(Router::new().route("/", get(async move || bytes.clone()))).await;
            draft = match name.ends_with(".png") {
                true => draft.image(&url),
                false => draft.segment("file", json!({ "file": name, "url": url })),
            };
        }
        let event = draft.event();
        gateway.push(event.clone());
        self.events.lock().unwrap().push(event.clone());
        event["message_id"].to_string()
    }

    pub fn repeat(&self, id: &str) {
        match &self.fake {
            Some(fake) => fake.repeat(id),
            None => {
                let events = self.events.lock().unwrap();
                self.live
                    .gateway
                    .push(events.iter().find(|it| it["message_id"].as_i64() == id.parse().ok()).unwrap().clone());
            }
        }
    }

    /// Breaks the connection, says `line` while there is none, and has it come back.
    pub async fn say_while_disconnected(&self, line: Line) -> String {
        match &self.fake {
            Some(fake) => fake.drop_connection(),
            None => self.live.gateway.disconnect(),
        }
        let id = self.say(line).await;
        if self.fake.is_none() {
            self.live.gateway.connect(&self.live.gateway_url(), crate::live::GATEWAY_TOKEN).await;
        }
        id
    }

    /// The next message to the group is posted, and the answer to that is lost or never comes.
    pub fn spoil_next_send(&self, mishap: Mishap) {
        let Some(fake) = &self.fake else {
            let handling = if matches!(mishap, Mishap::Hang) { Handling::Withhold } else { Handling::TimeOut };
            let is_spent = AtomicBool::new(false);
            let once =
                move |_: &_| if is_spent.swap(true, Ordering::Relaxed) { Handling::Usual } else { handling.clone() };
            return self.live.gateway.script("send_group_msg", once);
        };
        fake.ledger().push(mishap);
    }

    pub async fn next_post(&self) -> Post {
        match &self.fake {
            Some(fake) => fake.ledger().next_post().await,
            None => post_of(self.live.gateway.next_sent().await),
        }
    }

    pub fn texts(&self) -> Vec<String> {
        match &self.fake {
            Some(fake) => fake.ledger().posts().into_iter().map(|post| post.text).collect(),
            None => self.live.gateway.sent().iter().map(Sent::text).collect(),
        }
    }

    pub async fn group_log(&self) -> Vec<Value> {
        log(&self.live, &self.account(), &self.group()).await
    }

    pub async fn until_outcome(&self, id: &str, kind: &str) {
        until_outcome(&self.live, &self.account(), &self.group(), id, kind).await;
    }
}

fn post_of(sent: Sent) -> Post {
    Post {
        id: sent.id.to_string(),
        chat: sent.chat.to_string(),
        text: sent.text(),
        quotes: sent.quote().map(|id| id.to_string()),
        mentions: sent.parts("at").map(|at| at["qq"].to_string().replace('"', "")).collect(),
        files: sent.images(),
        request: sent.segments.into(),
    }
}
