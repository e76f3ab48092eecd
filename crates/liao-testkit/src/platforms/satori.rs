//! A Satori server, below the path `/satori`.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State, WebSocketUpgrade},
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::{get, post},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{
    FakePlatform, Ledger, Line, Post,
    ledger::{Refusal, respond},
    socket::{self, Client, converse},
};

/// A server with the login `bot` on the platform `chat`. A guild is its own only channel, and `dm-N` is private.
pub struct FakeSatori(Arc<Shared>);

struct Shared {
    url: String,
    ledger: Ledger,
    world: Mutex<World>,
}

#[derive(Default)]
struct World {
    logins: Vec<Value>,
    events: Vec<Value>,
    client: Option<Client>,
    /// Each with its `channel` and its `user`.
    messages: Vec<Value>,
    files: Vec<Vec<u8>>,
}

impl FakeSatori {
    /// Its token.
    pub const TOKEN: &str = "satori-token-of-the-fake";

    /// Starts a server.
    pub async fn start() -> Self {
        let (listener, url) = socket::listen().await;
        let world = World { logins: vec![Self::login(0, "chat", "bot")], ..World::default() };
        let shared = Arc::new(Shared { url: url + "/satori", ledger: Ledger::default(), world: Mutex::new(world) });
        let routes = Router::new()
            .route("/satori/v1/events", get(upgrade))
            .route("/satori/v1/proxy/{url}", get(proxy))
            .route("/satori/v1/{method}", post(call));
        socket::serve(listener, routes.with_state(shared.clone()));
        Self(shared)
    }

    /// Its `url`.
    pub fn url(&self) -> &str {
        &self.0.url
    }

    /// A login that is online.
    pub fn login(number: u64, platform: &str, id: &str) -> Value {
        json!({ "sn": number, "platform": platform, "user": { "id": id, "name": "小聊" }, "status": 1, "adapter": platform })
    }

    /// Replaces the logins that a new connection is told of.
    pub fn set_logins(&self, logins: Vec<Value>) {
        self.0.world.lock().logins = logins;
    }

    /// A line's event, which has yet to be [dispatched](Self::dispatch).
    pub fn draft(&self, line: Line) -> Value {
        let mut world = self.0.world.lock();
        let mut content = line.quotes.map(|id| format!("<quote id=\"{id}\"/>")).unwrap_or_default();
        if line.mentions_bot {
            content += "<at id=\"bot\"/> ";
        }
        content += &line.text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        if let Some((name, bytes)) = line.file {
            let element = if name.ends_with(".png") { "img" } else { "file" };
            content += &format!("<{element} title=\"{name}\" src=\"internal:chat/bot/{}\"/>", world.files.len());
            world.files.push(bytes);
        }
        let id = format!("m{}", world.messages.len());
        let mut event = json!({
            "type": "message-created", "login": world.logins[0], "message": { "id": id, "content": content },
            "user": { "id": format!("u{}", line.user), "name": format!("群友{}", line.user) },
            "channel": { "id": format!("dm-u{}", line.user), "type": 1 }, "referrer": { "cause": id },
        });
        if let Some(group) = line.group {
            event["channel"] = json!({ "id": format!("g{group}"), "type": 0 });
            event["guild"] = json!({ "id": format!("g{group}"), "name": format!("群{group}") });
        }
        world.messages.push(event.clone());
        event
    }

    /// Sends any event, now or when the stream is resumed.
    pub fn dispatch(&self, mut event: Value) {
        let mut world = self.0.world.lock();
        event["sn"] = world.events.len().into();
        event["timestamp"] = Timestamp::now().as_millisecond().into();
        let frame = json!({ "op": 0, "body": event });
        world.client.iter().for_each(|client| client.send(&frame));
        world.events.push(frame);
    }
}

async fn upgrade(State(shared): State<Arc<Shared>>, upgrade: WebSocketUpgrade) -> Response {
    upgrade.on_upgrade(|socket| converse(socket, None, move |client, frame| shared.hear(client, &frame)))
}

async fn proxy(State(shared): State<Arc<Shared>>, Path(url): Path<String>) -> Response {
    let place = url.strip_prefix("internal:chat/bot/").and_then(|place| place.parse::<usize>().ok());
    let file = place.and_then(|place| shared.world.lock().files.get(place).cloned());
    file.map_or_else(|| respond(Err((403, "unknown proxy url".into()))), IntoResponse::into_response)
}

async fn call(
    State(shared): State<Arc<Shared>>,
    Path(method): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    shared.ledger.note_call(&method, &body);
    match (shared.caller(&headers), &*method) {
        (Err(refusal), _) => respond(Err(refusal)),
        (Ok(platform), "message.create") => shared.ledger.send(|| shared.post(&platform, &body)).await,
        (_, "user.channel.create") => {
            respond(Ok(json!({ "id": format!("dm-{}", body["user_id"].as_str().unwrap_or("")), "type": 1 })))
        }
        (_, "message.delete") => respond(Ok(Value::Null)),
        _ => respond(shared.require(false, &format!("there is no method {method}")).map(|()| Value::Null)),
    }
}

impl Shared {
    fn require(&self, holds: bool, rule: &str) -> Result<(), Refusal> {
        self.ledger.require(holds, rule, || (400, rule.into()))
    }

    fn hear(&self, client: &Client, frame: &Value) {
        let body = &frame["body"];
        match frame["op"].as_u64() {
            Some(1) => client.send(&json!({ "op": 2 })),
            Some(3) if body["token"] != FakeSatori::TOKEN => client.close(Some(4004)),
            Some(3) => {
                let mut world = self.world.lock();
                client.send(&json!({ "op": 4, "body": { "logins": world.logins, "proxy_urls": [] } }));
                let missed = body["sn"].as_u64().and_then(|seen| world.events.get(seen as usize + 1..));
                missed.into_iter().flatten().for_each(|event| client.send(event));
                world.client = Some(client.clone());
                self.ledger.note_call("identify", body);
            }
            _ => drop(self.require(false, "an unknown opcode")),
        }
    }

    /// The platform of the login that a call is made as.
    fn caller(&self, headers: &HeaderMap) -> Result<String, Refusal> {
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        self.require(header("authorization") == format!("Bearer {}", FakeSatori::TOKEN), "the token is missing")?;
        let is_caller = |login: &Value| {
            login["platform"] == header("satori-platform") && login["user"]["id"] == header("satori-user-id")
        };
        self.require(self.world.lock().logins.iter().any(is_caller), "there is no such login")?;
        Ok(header("satori-platform").into())
    }

    fn post(&self, platform: &str, body: &Value) -> Result<(Post, Value), Refusal> {
        let channel = body["channel_id"].as_str().unwrap_or_default();
        let chat = match channel.strip_prefix("dm-") {
            Some(person) => format!("private-satori.{platform}:{person}"),
            None => format!("group-satori.{platform}:{channel}"),
        };
        let mut post = Post { chat, request: body.clone(), ..Post::default() };
        let mut pieces = body["content"].as_str().unwrap_or_default().split('<');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (tag, after) = piece.split_once("/>").unwrap_or_default();
            let value = tag.rsplit('"').nth(1).unwrap_or_default();
            match tag.split(' ').next() {
                Some("quote") => post.quotes = Some(value.into()),
                Some("at") => post.mentions.push(value.into()),
                Some("img" | "audio" | "video" | "file") => {
                    post.files
                        .extend(value.split_once(";base64,").and_then(|(_, data)| BASE64_STANDARD.decode(data).ok()));
                }
                _ => self.require(false, "the content has an unknown element, or text that is not escaped")?,
            }
            text += after;
        }
        post.text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&quot;", "\"").replace("&amp;", "&");
        let mut world = self.world.lock();
        post.id = format!("m{}", world.messages.len());
        let sent = json!({ "id": post.id, "content": body["content"] });
        world.messages.push(json!({ "message": sent }));
        Ok((post, json!([sent])))
    }
}

impl FakePlatform for FakeSatori {
    fn settings(&self) -> String {
        format!("satori = [{{ url = '{}', token = '{}' }}]\n", self.url(), Self::TOKEN)
    }

    fn account(&self) -> String {
        "satori.chat:bot".into()
    }

    fn user(&self, user: i64) -> String {
        format!("satori.chat:u{user}")
    }

    fn group(&self, group: i64) -> String {
        format!("group-satori.chat:g{group}")
    }

    fn say(&self, line: Line) -> String {
        let event = self.draft(line);
        let id = event["message"]["id"].as_str().expect("it has an id").to_owned();
        self.dispatch(event);
        id
    }

    fn repeat(&self, id: &str) {
        let event = self.0.world.lock().messages.iter().find(|event| event["message"]["id"] == id).cloned();
        self.dispatch(event.expect("the message exists"));
    }

    fn drop_connection(&self) {
        self.0.world.lock().client.take().inspect(|client| client.close(None));
    }

    fn ledger(&self) -> &Ledger {
        &self.0.ledger
    }
}

impl Drop for FakeSatori {
    fn drop(&mut self) {
        self.0.ledger.assert_faultless();
    }
}
