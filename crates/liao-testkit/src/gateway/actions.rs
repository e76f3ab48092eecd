//! How the gateway checks and answers actions.

use base64::{Engine, prelude::BASE64_STANDARD};
use liao_core::ids::{ChatKey, GroupId, UserId};
use serde_json::{Value, json};

use super::{Flavor, Frame, State, group};

const SENDS: [&str; 4] = ["send_group_msg", "send_private_msg", "send_group_forward_msg", "send_private_forward_msg"];
/// NapCat parses a frame in one go, with a parser that takes 35 times its size in memory.
const NAPCAT_FRAME_BYTES: usize = 8 << 20;

/// A request of the bot's.
#[derive(Debug, Clone)]
pub struct Action {
    /// Its name.
    pub name: String,
    /// Its parameters.
    pub params: Value,
    pub(super) reply: Value,
}

/// How a script has an action answered.
#[derive(Debug, Clone)]
pub enum Handling {
    /// As if there were no script.
    Usual,
    /// With success and this data, doing nothing.
    Data(Value),
    /// With a failure and this text, doing nothing.
    Fail(String),
    /// It is done, and the reply is kept back until [`Gateway::release`](super::Gateway::release).
    Withhold,
    /// It is done, and the reply says that QQ did not confirm it in time.
    TimeOut,
    /// It is done, and the connection drops instead of a reply.
    HangUp,
}

/// A message of the bot's that reached QQ.
#[derive(Debug, Clone)]
pub struct Sent {
    /// Where it went.
    pub chat: ChatKey,
    /// Its id.
    pub id: i64,
    /// Its segments, or the nodes of a merged forward.
    pub segments: Vec<Value>,
    media: Vec<Vec<u8>>,
}

impl Sent {
    /// The `data` of its segments of this type.
    pub fn parts<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a Value> {
        self.segments.iter().filter(move |segment| segment["type"] == kind).map(|segment| &segment["data"])
    }

    /// Its text, that of a merged forward's nodes included.
    pub fn text(&self) -> String {
        let nested = self.parts("node").filter_map(|node| node["content"].as_array()).flatten();
        self.segments.iter().chain(nested).filter_map(|segment| segment["data"]["text"].as_str()).collect()
    }

    /// The id of the message that it quotes.
    pub fn quote(&self) -> Option<i64> {
        number(&self.parts("reply").next()?["id"])
    }

    /// The bytes of its pictures.
    pub fn images(&self) -> Vec<Vec<u8>> {
        self.bytes_of("image")
    }

    /// The bytes of its `image`, `record` or `video` segments.
    pub fn bytes_of(&self, kind: &str) -> Vec<Vec<u8>> {
        let media = self.segments.iter().filter(|segment| is_media(segment)).zip(&self.media);
        media.filter(|(segment, _)| segment["type"] == kind).map(|(_, bytes)| bytes.clone()).collect()
    }
}

fn is_media(segment: &Value) -> bool {
    matches!(segment["type"].as_str(), Some("image" | "record" | "video"))
}

pub(super) enum Failure {
    /// The bot broke the protocol.
    Fault(String),
    /// A fair request that cannot be met.
    Failed(String),
    UnknownAction,
}

pub(super) fn require(holds: bool, fault: &str) -> Result<(), Failure> {
    if holds { Ok(()) } else { Err(Failure::Fault(fault.into())) }
}

fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

pub(super) fn id(params: &Value, key: &str) -> Result<i64, Failure> {
    params[key].as_i64().ok_or_else(|| Failure::Fault(format!("`{key}` must be a number")))
}

pub(super) fn inline_bytes(file: &Value) -> Option<Vec<u8>> {
    BASE64_STANDARD.decode(file.as_str()?.strip_prefix("base64://")?).ok()
}

fn chat(action: &str, params: &Value) -> Result<ChatKey, Failure> {
    if action.contains("group") {
        return Ok(ChatKey::Group(GroupId::onebot(id(params, "group_id")?)));
    }
    require(params.get("group_id").is_none(), "with `group_id`, a private message can land in the group")?;
    Ok(ChatKey::Private(UserId::onebot(id(params, "user_id")?)))
}

fn check_message(message: &Value, forward: bool) -> Result<&Vec<Value>, Failure> {
    let segments = message.as_array().ok_or(Failure::Fault("a string message would have its CQ codes run".into()))?;
    require(segments.iter().any(|segment| segment["type"] != "reply"), "an empty message")?;
    for segment in segments {
        let kind = segment["type"].as_str().unwrap_or_default();
        let data = &segment["data"];
        require((kind == "node") == forward, "nodes go alone, and only into a merged forward")?;
        require(segments.len() == 1 || !matches!(kind, "record" | "video"), "voice and video go alone")?;
        let well_formed = match kind {
            "text" => data["text"].as_str().is_some_and(|text| !text.is_empty()),
            "at" => data["qq"].is_string() && number(&data["qq"]).is_some_and(|user| user > 0),
            "reply" => data["id"].is_string() && segment == &segments[0],
            "image" | "record" | "video" => data["file"].is_string() && data.get("url").is_none(),
            "node" => {
                data["uin"].is_string() && data["name"].is_string() && check_message(&data["content"], false).is_ok()
            }
            _ => false,
        };
        require(well_formed, &format!("a malformed `{kind}` segment"))?;
    }
    Ok(segments)
}

impl State {
    /// Answers a frame of the bot's.
    pub(super) fn receive(&mut self, frame: &str) {
        let request: Value = serde_json::from_str(frame).unwrap_or_default();
        let (Some(name), true) = (request["action"].as_str(), request["params"].is_object()) else {
            return self.faults.push(format!("not an action: {frame}"));
        };
        if self.flavor == Flavor::NapCat && frame.len() > NAPCAT_FRAME_BYTES {
            self.faults.push(format!("{name}: a frame of {} bytes stalls NapCat", frame.len()));
        }
        let mut action = Action { name: name.into(), params: request["params"].clone(), reply: Value::Null };
        let key = if SENDS.contains(&name) && !self.scripts.contains_key(name) { "send_msg" } else { name };
        let handling = self.scripts.get_mut(key).map_or(Handling::Usual, |script| script(&action));
        self.actions.push(action.clone());
        let result = match &handling {
            Handling::Data(data) => Ok(data.clone()),
            Handling::Fail(text) => Err(Failure::Failed(text.clone())),
            Handling::TimeOut => {
                let text = match self.flavor {
                    Flavor::NapCat if name.ends_with("_forward_msg") => "发送转发消息（res_id：Zm9yd2FyZA 失败",
                    Flavor::LlBot => "waitForSelfEcho timeout",
                    _ => "Timeout: NTEvent sendMsg",
                };
                self.act(name, &action.params).and(Err(Failure::Failed(text.into())))
            }
            Handling::Usual | Handling::Withhold | Handling::HangUp => self.act(name, &action.params),
        };
        action.reply = self.reply(name, result);
        action.reply["echo"] = request["echo"].clone();
        match handling {
            Handling::Withhold => self.withheld.push(action),
            Handling::HangUp => self.wire = None,
            _ => self.write(Frame::text(action.reply.to_string())),
        }
    }

    fn reply(&mut self, action: &str, result: Result<Value, Failure>) -> Value {
        let (code, lagrange_code, text) = match result {
            Ok(data) => return json!({"status": "ok", "retcode": 0, "data": data}),
            Err(Failure::Failed(text)) => (1200, 200, text),
            Err(Failure::UnknownAction) => (1404, 404, format!("不支持的API {action}")),
            Err(Failure::Fault(fault)) => {
                self.faults.push(format!("{action}: {fault}"));
                (1400, 200, fault)
            }
        };
        match self.flavor {
            Flavor::Lagrange => json!({"status": "failed", "retcode": lagrange_code, "data": null}),
            _ => json!({"status": "failed", "retcode": code, "data": null, "message": text, "wording": text}),
        }
    }

    fn act(&mut self, action: &str, params: &Value) -> Result<Value, Failure> {
        let missing = || Failure::Failed("不存在".into());
        Ok(match action {
            _ if SENDS.contains(&action) => self.send(action, params)?,
            "get_login_info" => self.member(self.account),
            "get_version_info" => {
                let name = match self.flavor {
                    Flavor::NapCat => "NapCat.Onebot",
                    Flavor::LlBot => "LLOneBot",
                    Flavor::Lagrange => "Lagrange.OneBot",
                };
                json!({"app_name": name, "app_version": "1.0.0", "protocol_version": "v11"})
            }
            "get_group_member_info" => {
                let user = id(params, "user_id")?;
                let mut member = self.member(user);
                member["role"] = self.people.role(id(params, "group_id")?, user).into();
                member
            }
            "get_stranger_info" => self.member(id(params, "user_id")?),
            "get_group_info" => {
                let group = id(params, "group_id")?;
                json!({"group_id": group, "group_name": format!("群{group}")})
            }
            "get_msg" => {
                let mut message = self.find(id(params, "message_id")?).ok_or_else(missing)?.clone();
                if let (Flavor::Lagrange, Some(fields)) = (self.flavor, message.as_object_mut()) {
                    fields.retain(|key, _| !matches!(key.as_str(), "group_id" | "user_id" | "target_id"));
                }
                message
            }
            "delete_msg" => self.forget(id(params, "message_id")?).map(|_| Value::Null).ok_or_else(missing)?,
            "get_forward_msg" => {
                let id = params["id"].as_str().ok_or(Failure::Fault("a forward's id must stay a string".into()))?;
                self.forward(self.forwards.get(id).ok_or_else(missing)?)
            }
            "get_group_msg_history" | "get_friend_msg_history" => self.page(&chat(action, params)?, params)?,
            "group_poke" | "friend_poke" => chat(action, params).and(id(params, "user_id")).map(|_| Value::Null)?,
            "upload_group_file" | "upload_private_file" => chat(action, params).and(self.upload(params))?,
            "get_file" | "get_image" | "get_record" if self.flavor == Flavor::Lagrange => Err(Failure::UnknownAction)?,
            "get_file" | "get_image" | "get_record" => self.media(action, params)?,
            "get_group_file_url" | "get_private_file_url" => Err(missing())?,
            "get_friend_list" | "get_group_list" => self.list(action),
            "get_recent_contact" if self.flavor == Flavor::NapCat => self.recent_contacts(params),
            "upload_file_stream" if self.flavor == Flavor::NapCat => self.stream(params)?,
            _ => group::act(self, action, params)?,
        })
    }

    fn send(&mut self, action: &str, params: &Value) -> Result<Value, Failure> {
        let chat = chat(action, params)?;
        let forward = action.contains("forward");
        let segments = check_message(&params[if forward { "messages" } else { "message" }], forward)?.clone();
        let media = segments.iter().filter(|segment| is_media(segment));
        let media = media.map(|segment| self.open(&segment["data"]["file"])).collect::<Result<_, _>>()?;
        let mut sent = Sent { chat, id: 0, segments, media };
        require(sent.chat.is_group() || sent.parts("at").next().is_none(), "an @ in a private message")?;
        if self.flavor == Flavor::Lagrange && sent.quote().is_some_and(|id| self.find(id).is_none()) {
            return Err(Failure::Failed("the quoted message is unknown".into()));
        }
        let mut event = self.message(params["group_id"].as_i64(), self.account);
        event["message"] = sent.segments.clone().into();
        event["target_id"] = params["user_id"].clone();
        sent.id = id(&event, "message_id")?;
        let data = json!({"message_id": sent.id});
        self.history.push(event);
        self.sent.push(sent);
        Ok(data)
    }

    pub(super) fn find(&self, id: i64) -> Option<&Value> {
        self.history.iter().rev().find(|message| message["message_id"] == id)
    }

    pub(super) fn forget(&mut self, id: i64) -> Option<Value> {
        let place = self.history.iter().rposition(|message| message["message_id"] == id)?;
        Some(self.history.remove(place))
    }

    fn forward(&self, messages: &[Value]) -> Value {
        let shaped = messages.iter().map(|message| match (self.flavor, &message["sender"], &message["message"]) {
            (Flavor::NapCat, ..) => message.clone(),
            (Flavor::LlBot, sender, content) => json!({"sender": sender, "time": message["time"], "content": content}),
            (Flavor::Lagrange, sender, content) => json!({"type": "node", "data": {
                "user_id": sender["user_id"].to_string(), "nickname": sender["nickname"], "content": content,
            }}),
        });
        let key = if self.flavor == Flavor::Lagrange { "message" } else { "messages" };
        json!({ key: shaped.collect::<Value>() })
    }
}
