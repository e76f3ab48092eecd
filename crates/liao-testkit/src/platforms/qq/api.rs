//! How QQ's HTTP API checks and answers calls. Each is noted under the last step of its path.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
    response::{IntoResponse, Response},
};
use liao_core::Timestamp;
use serde_json::{Value, json};

use super::{BOT_IN_GROUPS, FakeQq, NAME, Shared, World};
use crate::platforms::{
    Post,
    ledger::{Refusal, respond},
};

/// The two keys can differ, and the one that says more is `err_code`.
pub fn refusal(code: u64, message: &str) -> Refusal {
    let status = match code {
        304023 | 304024 => 202,
        11298 => 401,
        11243 | 11244 => 500,
        _ => 400,
    };
    (status, json!({ "message": message, "code": 11255, "err_code": code, "trace_id": "trace" }))
}

impl World {
    pub(super) fn takes(&self, authorization: Option<&str>) -> bool {
        let end = authorization.and_then(|given| self.tokens.get(given.strip_prefix("QQBot ")?));
        end.is_some_and(|end| Instant::now() < *end)
    }

    fn issue_token(&mut self, asked: &Value) -> Value {
        if asked["appId"] != FakeQq::APP_ID || asked["clientSecret"] != FakeQq::SECRET {
            return json!({ "code": 100016, "message": "invalid appid or secret" });
        }
        let token = format!("access-{}", fastrand::u64(..));
        self.tokens.insert(token.clone(), Instant::now() + Duration::from_secs(self.token_life));
        json!({ "access_token": token, "expires_in": self.token_life.to_string() })
    }
}

pub(super) async fn serve(State(shared): State<Arc<Shared>>, uri: Uri, headers: HeaderMap, bytes: Bytes) -> Response {
    let steps: Vec<_> = uri.path().split('/').skip(1).collect();
    let authorization = headers.get("authorization").and_then(|value| value.to_str().ok());
    let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    shared.ledger.note_call(steps[steps.len() - 1], &body);
    if let Some(code) = shared.world.lock().denies.remove(steps[steps.len() - 1]) {
        return respond(Err(refusal(code, "denied")));
    }
    let admitted = shared.admit(authorization);
    match steps[..] {
        ["app", "getAppAccessToken"] => respond(Ok(shared.world.lock().issue_token(&body))),
        ["download", place] => {
            shared.world.lock().downloads[place.parse::<usize>().expect("a place")].clone().into_response()
        }
        ["storage", upload, part] => respond(shared.put_part(upload, part, authorization, &bytes)),
        _ if admitted.is_err() => respond(admitted),
        ["gateway"] => respond(Ok(json!({ "url": format!("{}/websocket", shared.url.replacen("http", "ws", 1)) }))),
        ["users", "@me"] => respond(Ok(json!({ "id": "6158788878435714165", "username": NAME }))),
        ["v2", kind @ ("groups" | "users"), openid, "messages"] => {
            shared.ledger.send(|| shared.post(kind, openid, &body)).await
        }
        ["v2", "groups" | "users", _, "messages", _] => respond(Ok(json!({}))),
        ["v2", kind @ ("groups" | "users"), _, step] => respond(shared.upload(kind, step, &body)),
        _ => respond(shared.require(false, 11001, &format!("there is no {uri}")).map(|()| Value::Null)),
    }
}

impl Shared {
    pub(super) fn require(&self, holds: bool, code: u64, rule: &str) -> Result<(), Refusal> {
        self.ledger.require(holds, rule, || refusal(code, rule))
    }

    fn admit(&self, authorization: Option<&str>) -> Result<Value, Refusal> {
        let world = self.world.lock();
        match world.takes(authorization) {
            false => Err(refusal(11244, "token not exist or expire")),
            true if world.shuts_out => Err(refusal(11298, "接口访问源IP不在白名单")),
            true => Ok(Value::Null),
        }
    }

    fn post(&self, kind: &str, openid: &str, body: &Value) -> Result<(Post, Value), Refusal> {
        let mut world = self.world.lock();
        let (text, files) = self.content(&world, kind, body)?;
        let is_link = |word: &str| word.contains("://") || word.contains(".com");
        if world.refuses_links && text.split_whitespace().any(is_link) {
            return Err(refusal(40054010, "不允许发送url"));
        }
        let quoted = body["message_reference"].get("message_id").map(|handle| world.find("msg_idx", handle));
        self.require(quoted.is_none_or(|quoted| quoted.is_some()), 40034025, "a quote must name a `msg_idx`")?;
        let quotes = quoted.flatten().and_then(|quoted| quoted["id"].as_str()).map(str::to_owned);
        self.count_reply(&mut world, kind, openid, body)?;

        let sent = world.message(json!({ "member_openid": BOT_IN_GROUPS, "bot": true, "username": NAME }), text);
        let answer =
            json!({ "id": sent["id"], "timestamp": sent["timestamp"], "ext_info": { "ref_idx": sent["msg_idx"] } });
        let mentions = text.split("<qqbot-at-user id=\"").skip(1).chain(text.split("<@").skip(1));
        let post = Post {
            id: sent["id"].as_str().unwrap_or_default().into(),
            chat: format!("{}-qq.{}:{openid}", if kind == "groups" { "group" } else { "private" }, FakeQq::APP_ID),
            text: text.into(),
            quotes,
            mentions: mentions.filter_map(|rest| rest.split(['"', '>']).next()).map(str::to_owned).collect(),
            files,
            request: body.clone(),
        };
        world.messages.push(sent);
        Ok((post, answer))
    }

    fn content<'a>(&self, world: &World, kind: &str, body: &'a Value) -> Result<(&'a str, Vec<Vec<u8>>), Refusal> {
        let plain = body["content"].as_str().unwrap_or_default();
        self.require(!plain.contains("<qqbot-"), 40034001, "a tag works only in Markdown")?;
        let text = match body["msg_type"].as_u64() {
            Some(0) => plain,
            Some(2) if plain.is_empty() => body["markdown"]["content"].as_str().unwrap_or_default(),
            Some(7) => {
                let file = world.uploads.get(kind, &body["media"]["file_info"]);
                self.require(file.is_some(), 304080, "the `file_info` is not one for this kind of chat")?;
                return Ok((plain, Vec::from_iter(file)));
            }
            _ => "",
        };
        self.require(!text.trim().is_empty(), 40034001, "the content does not suit the `msg_type`")?;
        self.require(text.chars().count() <= 5000, 40054007, "the message is too long")?;
        Ok((text, Vec::new()))
    }

    fn count_reply(&self, world: &mut World, kind: &str, openid: &str, body: &Value) -> Result<(), Refusal> {
        let Some(id) = body["msg_id"].as_str() else {
            return if world.allows_unprompted {
                Ok(())
            } else {
                Err(refusal(40034105, "主动消息失败, 无权限"))
            };
        };
        let (pointer, most, minutes) =
            if kind == "groups" { ("/group_openid", 5, 5) } else { ("/author/user_openid", 4, 60) };
        let cause =
            world.find("id", &id.into()).filter(|cause| cause.pointer(pointer).is_some_and(|chat| chat == openid));
        self.require(cause.is_some(), 40034024, "`msg_id` is no message of this chat")?;
        let written: Option<Timestamp> = cause.and_then(|cause| cause["timestamp"].as_str()?.parse().ok());
        let is_open = written.is_some_and(|written| Timestamp::now() < written + Duration::from_mins(minutes));
        self.require(is_open, 40034005, "the time for replies is over")?;
        let replies = world.replies.entry(id.into()).or_default();
        let sequence = body["msg_seq"].as_u64().unwrap_or(1);
        self.require(!replies.contains(&sequence), 40054005, "`msg_seq` was used before")?;
        self.require(replies.len() < most, 40034128, "the replies are used up")?;
        replies.push(sequence);
        Ok(())
    }
}
