//! Roles, moderation, requests and reactions, as the source of each gateway handles them.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::{
    Flavor, Frame, State,
    actions::{Failure, id, require},
};

const LONGEST_BAN_SECONDS: i64 = 30 * 24 * 3600;

/// What the gateway knows of people. Everyone is a member of every group until a test says otherwise.
#[derive(Default)]
pub(super) struct People {
    roles: HashMap<(i64, i64), &'static str>,
    /// The `sub_type` of each open request, or `friend`, by its flag.
    requests: HashMap<String, String>,
}

impl People {
    pub(super) fn role(&self, group: i64, user: i64) -> &'static str {
        self.roles.get(&(group, user)).copied().unwrap_or("member")
    }

    pub(super) fn set_role(&mut self, group: i64, user: i64, role: &'static str) {
        self.roles.insert((group, user), role);
    }

    pub(super) fn note_request(&mut self, event: &Value) {
        let kind = event["sub_type"].as_str().unwrap_or("friend");
        self.requests.insert(event["flag"].as_str().unwrap_or_default().into(), kind.into());
    }
}

pub(super) fn act(state: &mut State, action: &str, params: &Value) -> Result<Value, Failure> {
    let is_lagrange = state.flavor == Flavor::Lagrange;
    match action {
        "set_group_ban" | "set_group_kick" => moderate(state, action, params)?,
        "set_friend_add_request" | "set_group_add_request" => answer_request(state, action, params)?,
        "set_msg_emoji_like" if !is_lagrange => react(state, params, "emoji_id", "set")?,
        "set_group_reaction" if is_lagrange => id(params, "group_id").and(react(state, params, "code", "is_add"))?,
        "set_input_status" if !is_lagrange => {
            id(params, "user_id")?;
            require(params["event_type"] == 1, "only `event_type` 1 shows typing")?;
        }
        _ => return Err(Failure::UnknownAction),
    }
    Ok(Value::Null)
}

fn moderate(state: &mut State, action: &str, params: &Value) -> Result<(), Failure> {
    let group = id(params, "group_id")?;
    let user = id(params, "user_id")?;
    let mut notice = if action == "set_group_ban" {
        // Left out, it is 0 for NapCat and half an hour for LLBot.
        let seconds = id(params, "duration")?;
        require((0..=LONGEST_BAN_SECONDS).contains(&seconds), "a ban lasts 30 days at most")?;
        let kind = if seconds == 0 { "lift_ban" } else { "ban" };
        json!({"notice_type": "group_ban", "sub_type": kind, "duration": seconds})
    } else {
        require(params["reject_add_request"].is_boolean(), "Lagrange takes only a boolean here")?;
        json!({"notice_type": "group_decrease", "sub_type": "kick"})
    };
    let rank = |user| ["member", "admin", "owner"].iter().position(|role| *role == state.people.role(group, user));
    if rank(state.account) <= rank(user) {
        let is_silent =
            state.flavor == Flavor::Lagrange || (state.flavor, action) == (Flavor::NapCat, "set_group_kick");
        require(!is_silent, "the bot lacks the rank, and this gateway would report success")?;
        return Err(Failure::Failed("ERR_NOT_GROUP_ADMIN".into()));
    }
    notice["post_type"] = "notice".into();
    notice["group_id"] = group.into();
    notice["user_id"] = user.into();
    notice["operator_id"] = state.account.into();
    state.write(Frame::text(state.stamped(notice).to_string()));
    Ok(())
}

fn answer_request(state: &mut State, action: &str, params: &Value) -> Result<(), Failure> {
    let flag = params["flag"].as_str().ok_or(Failure::Fault("`flag` must stay a string".into()))?;
    require(params["approve"].is_boolean(), "without `approve`, the request is accepted")?;
    let kind = state.people.requests.remove(flag).ok_or(Failure::Failed("No such request".into()))?;
    let answered = if action == "set_friend_add_request" { Some("friend") } else { params["sub_type"].as_str() };
    require(answered == Some(&kind), "the request is of another kind")
}

fn react(state: &State, params: &Value, code: &str, switch: &str) -> Result<(), Failure> {
    let is_code = params[code].as_str().is_some_and(|code| code.parse::<u32>().is_ok());
    require(is_code && params[switch].is_boolean(), "a reaction takes a number as a string, and a boolean")?;
    let message = state.find(id(params, "message_id")?).ok_or(Failure::Failed("msg not found".into()))?;
    require(message["message_type"] == "group", "only a group's message takes a reaction")
}
