//! The built-in event parser.

use liao_core::{
    Timestamp,
    ids::{AccountId, ChatId, ChatKey, UserId},
    message::{Segment, Sender},
    platform::{EventParser, Incoming, Mute, Parsed, PlatformEvent},
    plugin::Components,
};
use serde_json::Value;

use super::{
    fields::{author, group, label, message_id, number, time, user},
    message::read_segments,
};

pub(super) struct Events;

impl EventParser for Events {
    fn parse(&self, account: &AccountId, event: &Value, parsers: &Components) -> Parsed {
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
pub(crate) fn chat_key(account: &AccountId, message: &Value) -> Option<ChatKey> {
    match message["message_type"].as_str()? {
        "group" => group(message),
        "private" => peer(account, [author(message).id].into_iter().chain(user(&message["target_id"]))),
        _ => None,
    }
}

/// The private chat with the first of `people` who is known and is not the bot.
fn peer(account: &AccountId, people: impl IntoIterator<Item = UserId>) -> Option<ChatKey> {
    people.into_iter().find(|person| *person != UserId::default() && !account.is(person)).map(ChatKey::Private)
}

fn online(account: &AccountId, online: bool) -> Parsed {
    Parsed::Event(PlatformEvent::Online { account: account.clone(), online })
}

fn message(account: &AccountId, event: &Value, parsers: &Components) -> Option<Parsed> {
    let sender = Some(author(event)).filter(|sender| sender.id != UserId::default())?;
    if account.is(&sender.id) {
        return Some(Parsed::Ignored);
    }
    let key = chat_key(account, event)?;
    let content = [&event["message"], &event["raw_message"]].into_iter().find(|content| !content.is_null())?;
    let segments = read_segments(content, parsers);
    let is_unfetched =
        |segment: &Segment| matches!(segment, Segment::Forward { id: Some(_), messages } if messages.is_empty());
    Some(Parsed::Event(PlatformEvent::Message(Incoming {
        chat_title: label(event, &["group_name"]).filter(|_| key.is_group()),
        chat: ChatId { account: account.clone(), key },
        id: message_id(&event["message_id"]),
        at: time(event),
        sender,
        addressed: false,
        incomplete: segments.iter().any(is_unfetched),
        segments,
        simulated: false,
    })))
}

fn notice(account: &AccountId, event: &Value) -> Option<Parsed> {
    let recalled = |key| {
        Some(PlatformEvent::TakenBack {
            chat: ChatId { account: account.clone(), key },
            id: message_id(&event["message_id"])?,
        })
    };
    let event = match event["notice_type"].as_str()? {
        "group_recall" => recalled(group(event)?),
        "friend_recall" => peer(account, user(&event["user_id"])).and_then(recalled),
        "group_ban" => mute(account, event),
        "notify" if event["sub_type"] == "poke" => poke(account, event),
        "bot_offline" => return Some(online(account, false)),
        // Files arrive as messages too.
        "group_upload" | "offline_file" => None,
        _ => return None,
    };
    Some(event.map_or(Parsed::Ignored, Parsed::Event))
}

fn mute(account: &AccountId, event: &Value) -> Option<PlatformEvent> {
    let seconds = number(&event["duration"]);
    let banned = event["sub_type"] != "lift_ban" && (event["sub_type"] == "ban" || seconds != Some(0));
    let mute = match number(&event["user_id"])? {
        0 => Mute::Everyone(banned),
        muted if Some(muted) != account.as_onebot() => return None,
        _ if banned => Mute::BotUntil(Timestamp::from_second(time(event).as_second().checked_add(seconds?)?).ok()?),
        _ => Mute::BotUntil(Timestamp::UNIX_EPOCH),
    };
    Some(PlatformEvent::Muted { chat: ChatId { account: account.clone(), key: group(event)? }, mute })
}

/// Only a poke at the bot counts. In NapCat's private pokes, `user_id` is the peer whoever poked.
fn poke(account: &AccountId, event: &Value) -> Option<PlatformEvent> {
    let actor = user(&event["sender_id"]).or(user(&event["user_id"]))?;
    (!account.is(&actor) && account.is(&user(&event["target_id"])?)).then(|| {
        PlatformEvent::Message(Incoming {
            chat: ChatId {
                account: account.clone(),
                key: group(event).unwrap_or_else(|| ChatKey::Private(actor.clone())),
            },
            chat_title: None,
            id: None,
            at: time(event),
            sender: Sender { id: actor, ..Sender::default() },
            segments: vec![Segment::Poke { target: account.as_user() }],
            addressed: true,
            incomplete: false,
            simulated: false,
        })
    })
}
