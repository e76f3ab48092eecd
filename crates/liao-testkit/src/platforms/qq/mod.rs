//! QQ's official Bot API.

mod api;
mod gateway;
mod uploads;

use std::{collections::HashMap, sync::Arc, time::Instant};

use axum::{Router, routing::get};
use liao_core::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use self::{gateway::Session, uploads::Uploads};
use super::{FakePlatform, Ledger, Line, Mishap, socket};

/// The bot's id in groups, which is not the one that `READY` tells.
const BOT_IN_GROUPS: &str = "B07B07B07B07B07B07B07B07B07B07B0";
const NAME: &str = "小聊";

/// One app.
pub struct FakeQq(Arc<Shared>);

struct Shared {
    url: String,
    ledger: Ledger,
    world: Mutex<World>,
}

/// What QQ knows. A test may change the public fields.
#[derive(Default)]
pub struct World {
    /// Whether messages without a `msg_id` are allowed.
    pub allows_unprompted: bool,
    /// Whether groups pass on only the messages that mention the bot.
    pub only_mentions: bool,
    /// Whether a message with a link, or a word like one, is refused.
    pub refuses_links: bool,
    /// Whether the caller's address is missing from the allowlist.
    pub shuts_out: bool,
    /// The intents that the app may ask for.
    pub intents: u64,
    /// How many seconds a new token lasts.
    pub token_life: u64,
    /// Each token that is good, with its end.
    pub tokens: HashMap<String, Instant>,
    /// The code with which the next call is refused whose path ends in each of these steps.
    pub denies: HashMap<&'static str, u64>,
    session: Session,
    uploads: Uploads,
    /// The data of each message's event, the bot's own included.
    messages: Vec<Value>,
    /// The `msg_seq` of each reply to each message.
    replies: HashMap<String, Vec<u64>>,
    downloads: Vec<Vec<u8>>,
}

impl World {
    fn find(&self, key: &str, value: &Value) -> Option<&Value> {
        self.messages.iter().find(|message| message[key] == *value)
    }

    fn message(&self, author: Value, content: &str) -> Value {
        let count = self.messages.len();
        let handle = format!("REFIDX_{count}/a+b==");
        json!({
            "id": format!("ROBOT1.0_{count}.aB-c_D!!"), "author": author, "content": content, "msg_idx": handle,
            "timestamp": Timestamp::now().to_string(), "message_type": 0,
            "message_scene": { "source": "default", "ext": [format!("msg_idx={handle}"), format!("auth_token={}", FakeQq::AUTH_TOKEN)] },
        })
    }
}

impl FakeQq {
    /// The AppID.
    pub const APP_ID: &str = "102000";
    /// The secret, which is that of the example in QQ's documentation.
    pub const SECRET: &str = "DG5g3B4j9X2KOErG";
    /// What comes with each message and must stay secret.
    pub const AUTH_TOKEN: &str = "auth-token-of-the-fake";

    /// Starts a server whose groups pass on every message, and which allows only replies.
    pub async fn start() -> Self {
        let (listener, url) = socket::listen().await;
        let world = World { intents: 1 << 25, token_life: 7200, ..World::default() };
        let shared = Arc::new(Shared { url, ledger: Ledger::default(), world: Mutex::new(world) });
        let routes = Router::new().route("/websocket", get(gateway::upgrade)).fallback(api::serve);
        socket::serve(listener, routes.with_state(shared.clone()));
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

    /// The openid of a person or a group.
    pub fn openid(number: i64) -> String {
        format!("{:0<32}", format!("{number:X}F"))
    }

    /// Has the next send refused with one of QQ's codes.
    pub fn refuse_next(&self, code: u64) {
        let (status, body) = api::refusal(code, "refused by the test");
        self.0.ledger.push(Mishap::Refuse(status, body));
    }

    /// The type and the data of a line's event, which has yet to be [dispatched](Self::dispatch).
    pub fn draft(&self, line: Line) -> (&'static str, Value) {
        let mut world = self.world();
        let openid = Self::openid(line.user);
        let name = format!("群友{}", line.user);
        let mut data = world.message(json!({ "id": openid, "user_openid": openid, "username": name }), &line.text);
        data.as_object_mut().expect("an object").remove("msg_idx");
        let mut kind = "C2C_MESSAGE_CREATE";
        if let Some(group) = line.group {
            data["author"] = json!({ "id": openid, "member_openid": openid, "username": name, "bot": false, "member_role": "member" });
            data["group_id"] = Self::openid(group).into();
            data["group_openid"] = Self::openid(group).into();
            kind = if world.only_mentions { "GROUP_AT_MESSAGE_CREATE" } else { "GROUP_MESSAGE_CREATE" };
        }
        if line.mentions_bot && !world.only_mentions {
            data["content"] = format!("<@{BOT_IN_GROUPS}> {}", line.text).into();
            data["mentions"] = json!([{
                "scope": "single", "is_you": true, "bot": true, "id": BOT_IN_GROUPS, "member_openid": BOT_IN_GROUPS, "username": NAME,
            }]);
        }
        if let Some(quoted) = line.quotes {
            let quoted = world.find("id", &quoted.into()).expect("the quoted message exists");
            let handle = quoted["msg_idx"].as_str().expect("it has a handle");
            data["message_type"] = 103.into();
            data["msg_elements"] =
                json!([{ "msg_idx": handle, "content": quoted["content"], "author": quoted["author"] }]);
            data["message_scene"]["ext"].as_array_mut().expect("a list").push(format!("ref_msg_idx={handle}").into());
        }
        if let Some((name, bytes)) = line.file {
            let content_type = if name.ends_with(".png") { "image/png" } else { "file" };
            let url = format!("{}/download/{}", self.url(), world.downloads.len());
            data["attachments"] =
                json!([{ "content_type": content_type, "filename": name, "size": bytes.len(), "url": url }]);
            world.downloads.push(bytes);
        }
        let mut known = data.clone();
        known["msg_idx"] = world.message(Value::Null, "")["msg_idx"].take();
        world.messages.push(known);
        (kind, data)
    }

    /// Sends an event over the gateway, now or when its session is resumed.
    pub fn dispatch(&self, kind: &str, data: Value) {
        self.world().session.dispatch(kind, data);
    }

    /// Ends the gateway's connection, with a code or without a goodbye. Some codes end its session too.
    pub fn close(&self, code: Option<u16>) {
        self.world().session.close(code);
    }

    /// Sends any frame over the gateway.
    pub fn send_frame(&self, frame: &Value) {
        self.world().session.send(frame);
    }
}

impl FakePlatform for FakeQq {
    fn settings(&self) -> String {
        format!(
            "qq_official = [{{ app_id = {}, secret = '{}', api_url = '{}' }}]\n",
            Self::APP_ID,
            Self::SECRET,
            self.url()
        )
    }

    fn account(&self) -> String {
        format!("qq.{}:bot", Self::APP_ID)
    }

    fn user(&self, user: i64) -> String {
        format!("qq.{}:{}", Self::APP_ID, Self::openid(user))
    }

    fn group(&self, group: i64) -> String {
        format!("group-{}", self.user(group))
    }

    fn say(&self, line: Line) -> String {
        let is_hidden = line.group.is_some() && !line.mentions_bot && self.world().only_mentions;
        let (kind, data) = self.draft(line);
        let id = data["id"].as_str().expect("it has an id").to_owned();
        if !is_hidden {
            self.dispatch(kind, data);
        }
        id
    }

    /// In a group it comes under the other type, whose text lacks the mention.
    fn repeat(&self, id: &str) {
        let mut data = self.world().find("id", &id.into()).expect("the message exists").clone();
        data["content"] =
            data["content"].as_str().unwrap_or_default().replace(&format!("<@{BOT_IN_GROUPS}>"), "").trim().into();
        self.dispatch(
            if data["group_openid"].is_null() { "C2C_MESSAGE_CREATE" } else { "GROUP_AT_MESSAGE_CREATE" },
            data,
        );
    }

    fn drop_connection(&self) {
        self.close(None);
    }

    fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }
}

impl Drop for FakeQq {
    fn drop(&mut self) {
        self.0.ledger.assert_faultless();
    }
}
