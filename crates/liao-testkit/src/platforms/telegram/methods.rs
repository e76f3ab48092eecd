//! How the Bot API checks and answers calls.

use std::{sync::Arc, time::Duration};

use axum::{
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{FakeTelegram, Shared, form};
use crate::platforms::{
    Post,
    ledger::{Refusal, respond},
};

const SENDS: [&str; 7] =
    ["sendMessage", "sendPhoto", "sendMediaGroup", "sendVoice", "sendVideo", "sendAnimation", "sendDocument"];

fn refusal(status: u16, description: &str) -> Refusal {
    (status, json!({ "ok": false, "error_code": status, "description": description }))
}

pub(super) async fn serve(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    if let Some(id) = uri.path().strip_prefix(&format!("/file/bot{}/documents/", FakeTelegram::TOKEN)) {
        let bytes = shared.world.lock().files.get(id).cloned();
        return bytes.map_or_else(|| respond(Err(refusal(404, "Not Found"))), IntoResponse::into_response);
    }
    let Some(method) = uri.path().strip_prefix(&format!("/bot{}/", FakeTelegram::TOKEN)) else {
        return respond(Err(refusal(401, "Unauthorized")));
    };
    let content_type = headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
    let (params, files) = match content_type.split_once("boundary=") {
        Some((_, boundary)) => form::read(boundary, &body),
        None => (serde_json::from_slice(&body).expect("the parameters are JSON"), Vec::new()),
    };
    shared.ledger.note_call(method, &params);
    let wrapped = |result: Value| {
        shared.results.lock().push((method.into(), result.clone()));
        json!({ "ok": true, "result": result })
    };
    match method {
        "getUpdates" => respond(shared.get_updates(&params).await.map(wrapped)),
        _ if SENDS.contains(&method) => {
            shared.ledger.send(|| shared.post(method, &params, files).map(|(post, sent)| (post, wrapped(sent)))).await
        }
        _ => respond(shared.answer(method, &params).map(wrapped)),
    }
}

impl Shared {
    fn require(&self, holds: bool, rule: &str) -> Result<(), Refusal> {
        self.ledger.require(holds, rule, || refusal(400, &format!("Bad Request: {rule}")))
    }

    async fn get_updates(&self, params: &Value) -> Result<Value, Refusal> {
        self.require(params["allowed_updates"].is_array(), "`allowed_updates` sticks, and so must be given")?;
        let mut news = self.news.subscribe();
        let updates = self.pending(params)?;
        if updates != json!([]) {
            return Ok(updates);
        }
        let _ =
            tokio::time::timeout(Duration::from_secs(params["timeout"].as_u64().unwrap_or(0)), news.changed()).await;
        self.pending(params)
    }

    fn pending(&self, params: &Value) -> Result<Value, Refusal> {
        let mut world = self.world.lock();
        if world.broken_polls > 0 {
            world.broken_polls -= 1;
            return Err(refusal(502, "Bad Gateway"));
        }
        if let Some(conflict) = world.conflict {
            return Err(refusal(409, conflict));
        }
        world.unconfirmed.retain(|update| update["update_id"].as_i64() >= params["offset"].as_i64());
        Ok(world.unconfirmed.iter().take(100).cloned().collect())
    }

    fn answer(&self, method: &str, params: &Value) -> Result<Value, Refusal> {
        let world = self.world.lock();
        let member = |id: i64| match world.admins.contains(&id) {
            true => json!({ "status": "creator", "user": FakeTelegram::person(id), "is_anonymous": false }),
            false => json!({ "status": "member", "user": FakeTelegram::person(id) }),
        };
        Ok(match method {
            "getMe" => {
                let mut me = FakeTelegram::person(FakeTelegram::BOT);
                me["can_read_all_group_messages"] = (!world.privacy).into();
                me
            }
            "getFile" => {
                let id = params["file_id"].as_str().unwrap_or_default();
                self.require(world.files.contains_key(id), "invalid file_id")?;
                json!({ "file_id": id, "file_unique_id": id, "file_path": format!("documents/{id}") })
            }
            "getChatAdministrators" => world.admins.iter().copied().map(member).collect(),
            "getChatMember" => member(params["user_id"].as_i64().unwrap_or_default()),
            "setMyCommands" => {
                for command in params["commands"].as_array().into_iter().flatten() {
                    let name = command["command"].as_str().unwrap_or_default();
                    self.require(
                        name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_')),
                        "BOT_COMMAND_INVALID",
                    )?;
                    self.require(
                        (1..=256).contains(&units(&command["description"])),
                        "BOT_COMMAND_DESCRIPTION_INVALID",
                    )?;
                }
                true.into()
            }
            "sendChatAction"
            | "setMessageReaction"
            | "deleteMessage"
            | "restrictChatMember"
            | "banChatMember"
            | "unbanChatMember"
            | "approveChatJoinRequest"
            | "declineChatJoinRequest" => true.into(),
            _ => return self.require(false, &format!("there is no method {method}")).map(|()| Value::Null),
        })
    }

    fn post(&self, method: &str, params: &Value, files: Vec<Vec<u8>>) -> Result<(Post, Value), Refusal> {
        let mut world = self.world.lock();
        let chat = params["chat_id"].as_i64().unwrap_or_default();
        if let Some(moved) = world.moved.get(&chat) {
            let (status, mut body) = refusal(400, "Bad Request: group chat was upgraded to a supergroup chat");
            body["parameters"] = json!({ "migrate_to_chat_id": moved });
            return Err((status, body));
        }
        let topic = params["message_thread_id"].as_i64();
        self.require(topic.is_none_or(|topic| world.topics.contains(&(chat, topic))), "message thread not found")?;
        self.require(params["parse_mode"].is_null(), "can't parse entities")?;
        let captioned = params["media"].get(0).unwrap_or(params);
        let (text, entities) = match method {
            "sendMessage" => (&params["text"], &params["entities"]),
            _ => (&captioned["caption"], &captioned["caption_entities"]),
        };
        let lengths = if method == "sendMessage" { 1..=4096 } else { 0..=1024 };
        self.require(lengths.contains(&units(text)), "message is empty or too long")?;
        let entities = entities.as_array().map(Vec::as_slice).unwrap_or_default();
        for entity in entities {
            let (offset, length) = entity["offset"].as_u64().zip(entity["length"].as_u64()).unwrap_or_default();
            self.require(length > 0 && offset + length <= units(text), "entity ends after the end of the text")?;
        }
        let counts = match method {
            "sendMessage" => 0..=0,
            "sendMediaGroup" => 2..=10,
            _ => 1..=1,
        };
        self.require(counts.contains(&files.len()), "wrong number of files")?;
        let quotes = params["reply_parameters"]["message_id"].as_i64().map(|id| id.to_string());
        self.require(
            quotes.iter().all(|id| world.find(&params["chat_id"], id).is_some()),
            "it quotes no message of this chat",
        )?;

        let mut sent = world.message(chat, FakeTelegram::BOT);
        if text.is_string() {
            sent[if method == "sendMessage" { "text" } else { "caption" }] = text.clone();
        }
        world.messages.push(sent.clone());
        let mentions = entities.iter().filter_map(|entity| entity["url"].as_str()?.strip_prefix("tg://user?id="));
        let post = Post {
            id: sent["message_id"].to_string(),
            chat: match (chat, topic) {
                (0.., _) => format!("private-telegram:{chat}"),
                (_, None) => format!("group-telegram:{chat}"),
                (_, Some(topic)) => format!("group-telegram:{chat}~{topic}"),
            },
            text: text.as_str().unwrap_or_default().into(),
            quotes,
            mentions: mentions.map(str::to_owned).collect(),
            files,
            request: params.clone(),
        };
        Ok((post, if method == "sendMediaGroup" { json!([sent]) } else { sent }))
    }
}

fn units(text: &Value) -> u64 {
    text.as_str().unwrap_or_default().encode_utf16().count() as u64
}
