//! Telegram's Bot API.

mod form;
mod methods;

use std::{
    collections::{HashMap, HashSet},
    env, fs,
    path::Path,
    sync::Arc,
};

use axum::Router;
use liao_core::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use tokio::sync::watch;

use super::{FakePlatform, Ledger, Line, socket};

/// One bot, and all chats that it is in. The group `n` has the id `-n`.
///
/// With `LIAO_TELEGRAM_TRACE` set to a folder, it leaves there all that went over the wire, for `scripts/check-telegram`.
pub struct FakeTelegram(Arc<Shared>);

struct Shared {
    url: String,
    ledger: Ledger,
    world: Mutex<World>,
    /// Wakes a long poll.
    news: watch::Sender<()>,
    /// What it answered with, each with its method.
    results: Mutex<Vec<(String, Value)>>,
}

/// What Telegram knows. A test may change the public fields.
#[derive(Default)]
pub struct World {
    /// The id of the last update.
    pub last_update: i64,
    /// Whether privacy mode is on.
    pub privacy: bool,
    /// What each `getUpdates` is refused with, under status 409.
    pub conflict: Option<&'static str>,
    /// The admins of every group.
    pub admins: Vec<i64>,
    /// The new id of each group that has become a supergroup.
    pub moved: HashMap<i64, i64>,
    /// The bytes of each file, by its id.
    pub files: HashMap<String, Vec<u8>>,
    unconfirmed: Vec<Value>,
    broken_polls: usize,
    last_ids: HashMap<i64, i64>,
    messages: Vec<Value>,
    topics: HashSet<(i64, i64)>,
}

impl World {
    fn message(&mut self, chat: i64, from: i64) -> Value {
        let id = self.last_ids.entry(chat).or_default();
        *id += 1;
        json!({ "message_id": id, "date": Timestamp::now().as_second(), "chat": FakeTelegram::chat(chat), "from": FakeTelegram::person(from) })
    }

    fn find(&self, chat: &Value, id: &str) -> Option<&Value> {
        self.messages.iter().rfind(|it| it["chat"]["id"] == *chat && it["message_id"].as_i64() == id.parse().ok())
    }
}

impl FakeTelegram {
    /// The bot's id.
    pub const BOT: i64 = 7001;
    /// Its token.
    pub const TOKEN: &str = "7001:SECRET-of_the-fake";
    /// Its username.
    pub const USERNAME: &str = "liao_bot";

    /// Starts a server, with privacy mode off.
    pub async fn start() -> Self {
        let (listener, url) = socket::listen().await;
        let shared = Arc::new(Shared {
            url,
            ledger: Ledger::default(),
            world: Mutex::new(World { last_update: 5000, ..World::default() }),
            news: watch::Sender::default(),
            results: Mutex::default(),
        });
        socket::serve(listener, Router::new().fallback(methods::serve).with_state(shared.clone()));
        Self(shared)
    }

    /// Its `api_url`.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// What it knows, to look at or to change.
    pub fn world(&self) -> MutexGuard<'_, World> {
        self.0.world.lock()
    }

    /// A `User`. Their username is `user<id>`.
    pub fn person(id: i64) -> Value {
        match id {
            Self::BOT => json!({ "id": id, "is_bot": true, "first_name": "小聊", "username": Self::USERNAME }),
            _ => {
                json!({ "id": id, "is_bot": false, "first_name": format!("群友{id}"), "username": format!("user{id}") })
            }
        }
    }

    /// A `Chat`.
    pub fn chat(id: i64) -> Value {
        match id {
            ..0 => json!({ "id": id, "type": "supergroup", "title": format!("群{}", -id) }),
            _ => json!({ "id": id, "type": "private", "first_name": format!("群友{id}") }),
        }
    }

    /// A `Message` for a line, which has yet to be [delivered](Self::deliver).
    pub fn draft(&self, line: Line) -> Value {
        let mut world = self.world();
        let chat = line.group.map_or(line.user, |group| world.moved.get(&-group).copied().unwrap_or(-group));
        let mut message = world.message(chat, line.user);
        let mention = format!("@{}", Self::USERNAME);
        let (text, kind, length) = match line.text.split_whitespace().next() {
            _ if line.mentions_bot => (format!("{mention} {}", line.text), "mention", mention.len()),
            Some(command) if command.starts_with('/') => {
                (line.text.clone(), "bot_command", command.encode_utf16().count())
            }
            _ => (line.text.clone(), "", 0),
        };
        let keys = if line.file.is_some() { ["caption", "caption_entities"] } else { ["text", "entities"] };
        if !text.is_empty() {
            message[keys[0]] = text.into();
        }
        if length > 0 {
            message[keys[1]] = json!([{ "type": kind, "offset": 0, "length": length }]);
        }
        if let Some(quoted) = line.quotes {
            message["reply_to_message"] = world.find(&chat.into(), &quoted).expect("the quoted message exists").clone();
        }
        if let Some((name, bytes)) = line.file {
            let id = format!("file{}", world.files.len());
            let size =
                |id: &str, side: u32| json!({ "file_id": id, "file_unique_id": id, "width": side, "height": side });
            match name.ends_with(".png") {
                true => message["photo"] = json!([size("thumbnail", 90), size(&id, 800)]),
                false => {
                    message["document"] =
                        json!({ "file_id": id, "file_unique_id": id, "file_name": name, "file_size": bytes.len() });
                }
            }
            world.files.insert(id, bytes);
        }
        message
    }

    /// Queues a message, unless privacy mode hides it, and returns its id.
    pub fn deliver(&self, message: Value) -> String {
        let id = message["message_id"].to_string();
        let is_hidden = {
            let mut world = self.world();
            let chat = message["chat"]["id"].as_i64().expect("a chat's id");
            world.topics.extend(
                message["message_thread_id"]
                    .as_i64()
                    .filter(|_| message["is_topic_message"] == true)
                    .map(|topic| (chat, topic)),
            );
            world.messages.push(message.clone());
            let is_for_bot = message["entities"][0]["type"] == "bot_command"
                || message["reply_to_message"]["from"]["id"] == Self::BOT;
            world.privacy && chat < 0 && !is_for_bot
        };
        if !is_hidden {
            self.push("message", message);
        }
        id
    }

    /// Queues an update of any kind.
    pub fn push(&self, kind: &str, content: Value) {
        let mut world = self.world();
        world.last_update += 1;
        let update = json!({ "update_id": world.last_update, kind: content });
        world.unconfirmed.push(update);
        self.0.news.send_replace(());
    }

    /// How many updates the bot has yet to confirm.
    pub fn unconfirmed(&self) -> usize {
        self.world().unconfirmed.len()
    }

    /// Answers the poll that is waiting, as if its time were up.
    pub fn end_poll(&self) {
        self.0.news.send_replace(());
    }
}

impl FakePlatform for FakeTelegram {
    fn settings(&self) -> String {
        format!("telegram = [{{ token = '{}', api_url = '{}' }}]\n", Self::TOKEN, self.url())
    }

    fn account(&self) -> String {
        self.user(Self::BOT)
    }

    fn user(&self, user: i64) -> String {
        format!("telegram:{user}")
    }

    fn group(&self, group: i64) -> String {
        format!("group-telegram:-{group}")
    }

    fn say(&self, line: Line) -> String {
        self.deliver(self.draft(line))
    }

    fn repeat(&self, id: &str) {
        let is_it =
            |message: &&Value| message["message_id"].as_i64() == id.parse().ok() && message["from"]["id"] != Self::BOT;
        let message = self.world().messages.iter().rfind(is_it).expect("the message exists").clone();
        self.push("message", message);
    }

    fn drop_connection(&self) {
        self.world().broken_polls = 2;
        self.end_poll();
    }

    fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }
}

impl Drop for FakeTelegram {
    fn drop(&mut self) {
        if let Some(folder) = env::var_os("LIAO_TELEGRAM_TRACE") {
            let trace = json!({ "requests": self.0.ledger.all_calls(), "results": *self.0.results.lock() });
            let name = format!("{:016x}.json", fastrand::u64(..));
            fs::write(Path::new(&folder).join(name), trace.to_string()).expect("the folder for traces exists");
        }
        self.0.ledger.assert_faultless();
    }
}
