//! The built-in event parser.

use liao_core::{
    ChatId, ChatKey, Components, EventParser, GroupId, Incoming, Mute, Parsed, PlatformEvent, Segment, Sender,
    Timestamp, UserId,
};
use serde_json::Value;

use super::{
    fields::{author, label, message_id, number, positive},
    read_segments,
};

pub(super) struct Events;

impl EventParser for Events {
    fn parse(&self, account: UserId, event: &Value, parsers: &Components) -> Parsed {
        let parsed = match event["post_type"].as_str() {
            Some("message") => message(account, event, parsers),
            Some("message_sent") => Some(Parsed::Ignored),
            Some("notice") => notice(account, event),
            Some("meta_event") => {
                Some(event["status"]["online"].as_bool().map_or(Parsed::Ignored, |is| online(account, is)))
            }
            _ => None,
        };
        parsed.unwrap_or(Parsed::Unknown)
    }
}

/// The chat of a message. A temporary session carries a `group_id` and is private all the same.
pub(crate) fn chat_key(account: UserId, message: &Value) -> Option<ChatKey> {
    match message["message_type"].as_str()? {
        "group" => group(message),
        "private" => peer(account, [author(message).id.0, number(&message["target_id"]).unwrap_or_default()]),
        _ => None,
    }
}

fn group(event: &Value) -> Option<ChatKey> {
    positive(&event["group_id"]).map(|id| ChatKey::Group(GroupId(id)))
}

/// The private chat with the first of `people` who is not the bot.
fn peer(account: UserId, people: impl IntoIterator<Item = i64>) -> Option<ChatKey> {
    people.into_iter().find(|&id| id > 0 && id != account.0).map(|id| ChatKey::Private(UserId(id)))
}

fn time(event: &Value) -> Timestamp {
    positive(&event["time"]).and_then(|second| Timestamp::from_second(second).ok()).unwrap_or_else(Timestamp::now)
}

fn online(account: UserId, online: bool) -> Parsed {
    Parsed::Event(PlatformEvent::Online { account, online })
}

fn message(account: UserId, event: &Value, parsers: &Components) -> Option<Parsed> {
    let sender = Some(author(event)).filter(|sender| sender.id.0 > 0)?;
    if sender.id == account {
        return Some(Parsed::Ignored);
    }
    let key = chat_key(account, event)?;
    let content = [&event["message"], &event["raw_message"]].into_iter().find(|content| !content.is_null())?;
    Some(Parsed::Event(PlatformEvent::Message(Incoming {
        chat: ChatId { account, key },
        chat_title: label(event, &["group_name"]).filter(|_| key.is_group()),
        id: message_id(&event["message_id"]),
        at: time(event),
        sender,
        segments: read_segments(content, parsers),
        simulated: false,
    })))
}

fn notice(account: UserId, event: &Value) -> Option<Parsed> {
    let recalled =
        |key| Some(PlatformEvent::Recalled { chat: ChatId { account, key }, id: message_id(&event["message_id"])? });
    let event = match event["notice_type"].as_str()? {
        "group_recall" => recalled(group(event)?),
        "friend_recall" => peer(account, number(&event["user_id"])).and_then(recalled),
        "group_ban" => mute(account, event),
        "notify" if event["sub_type"] == "poke" => poke(account, event),
        "bot_offline" => return Some(online(account, false)),
        // Files arrive as messages too.
        "group_upload" | "offline_file" => None,
        _ => return None,
    };
    Some(event.map_or(Parsed::Ignored, Parsed::Event))
}

fn mute(account: UserId, event: &Value) -> Option<PlatformEvent> {
    let seconds = number(&event["duration"]);
    let banned = event["sub_type"] != "lift_ban" && (event["sub_type"] == "ban" || seconds != Some(0));
    let mute = match UserId(number(&event["user_id"])?) {
        UserId(0) => Mute::Everyone(banned),
        user if user != account => return None,
        _ if banned => Mute::BotUntil(Timestamp::from_second(time(event).as_second().checked_add(seconds?)?).ok()?),
        _ => Mute::BotUntil(Timestamp::UNIX_EPOCH),
    };
    Some(PlatformEvent::Muted { chat: ChatId { account, key: group(event)? }, mute })
}

/// Only a poke at the bot counts. In NapCat's private pokes, `user_id` is the peer whoever poked.
fn poke(account: UserId, event: &Value) -> Option<PlatformEvent> {
    let actor = UserId(positive(&event["sender_id"]).or(positive(&event["user_id"]))?);
    (actor != account && number(&event["target_id"])? == account.0).then(|| {
        PlatformEvent::Message(Incoming {
            chat: ChatId { account, key: group(event).unwrap_or(ChatKey::Private(actor)) },
            chat_title: None,
            id: None,
            at: time(event),
            sender: Sender { id: actor, ..Sender::default() },
            segments: vec![Segment::Poke { target: account }],
            simulated: false,
        })
    })
}
