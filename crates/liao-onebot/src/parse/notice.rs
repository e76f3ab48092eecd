//! Joins, leaves and requests.

use liao_core::{
    ids::{AccountId, ChatId, ChatKey},
    message::{Notice, NoticeKind, RequestKind},
};
use serde_json::Value;

use super::fields::{group, handle, label, time, user};

pub(super) fn read(account: &AccountId, event: &Value) -> Option<Notice> {
    let sub_type = event["sub_type"].as_str().unwrap_or_default();
    let person = match sub_type {
        // Whoever these name, it is the bot that is out of the group.
        "kick_me" | "disband" => account.as_user(),
        _ => user(&event["user_id"])?,
    };
    let by = user(&event["operator_id"]).filter(|operator| *operator != person);
    let request = |asks| {
        let comment = label(event, &["comment"]).unwrap_or_default();
        Some(NoticeKind::Request { asks, comment, handle: handle(&event["flag"])? })
    };
    let kind = event["notice_type"].as_str().or(event["request_type"].as_str())?;
    let kind = match (event["post_type"].as_str()?, kind, sub_type) {
        ("notice", "group_increase", _) => NoticeKind::Joined { by },
        ("notice", "group_decrease", "leave") => NoticeKind::Left { by: None },
        ("notice", "group_decrease", _) => NoticeKind::Left { by },
        ("request", "friend", _) => request(RequestKind::Friend)?,
        ("request", "group", "add") => request(RequestKind::Join)?,
        ("request", "group", "invite") => request(RequestKind::Invitation)?,
        _ => return None,
    };
    let key = match kind {
        NoticeKind::Request { asks: RequestKind::Friend, .. } => ChatKey::Private(person.clone()),
        _ => group(event)?,
    };
    let chat = ChatId { account: account.clone(), key };
    Some(Notice { chat, at: time(event), person, name: None, chat_title: None, kind })
}
