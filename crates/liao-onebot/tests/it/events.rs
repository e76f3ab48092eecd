use liao_core::{
    Timestamp,
    ids::{AccountId, ChatId, GroupId, MessageId, UserId},
    message::{Notice, NoticeKind, RequestKind, Role, Segment},
    pipeline::Priority,
    platform::{EventParser, Incoming, Mute, Parsed, PlatformEvent},
    plugin::Components,
};
use liao_onebot::{Unreadable, read_event, read_json};
use serde_json::{Value, json};

use crate::{BOT, read, registry};

const GROUP: ChatId = ChatId { account: BOT, key: liao_core::ids::ChatKey::Group(GroupId::onebot(30001)) };
const PRIVATE: ChatId = ChatId { account: BOT, key: liao_core::ids::ChatKey::Private(UserId::onebot(20001)) };

fn with(mut base: Value, fields: Value) -> Value {
    base.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    base
}

fn message(fields: Value) -> Value {
    let base = json!({
        "post_type": "message", "message_type": "group", "group_id": 30001, "user_id": 20001, "message_id": 7,
        "time": 1000, "message": "hi", "sender": {"nickname": "小满"},
    });
    with(base, fields)
}

fn notice(kind: &str, fields: Value) -> Option<PlatformEvent> {
    read(&with(json!({"post_type": "notice", "notice_type": kind, "time": 1000}), fields)).unwrap()
}

fn incoming(event: Option<PlatformEvent>) -> Incoming {
    let Some(PlatformEvent::Message(incoming)) = event else { panic!("{event:?}") };
    incoming
}

fn heard(fields: Value) -> Incoming {
    incoming(read(&message(fields)).unwrap())
}

#[test]
fn ids_may_be_strings_large_or_negative() {
    let heard = heard(json!({"group_id": "30001", "user_id": "4294967296", "message_id": "-5"}));
    assert_eq!((heard.chat, heard.sender.id, heard.id), (GROUP, UserId::onebot(1 << 32), Some(MessageId::number(-5))));
}

#[test]
fn the_sender_is_read_from_whatever_is_there() {
    let sender = |sender: Value| heard(json!({"sender": sender})).sender;
    assert_eq!(sender(json!({"card": " ", "nickname": "甲"})).name, "甲");
    assert_eq!(sender(json!({"card": "乙", "nickname": "甲"})).name, "乙");
    assert_eq!(sender(json!({"role": "owner"})).role, Role::Owner);
    assert_eq!(sender(json!({"role": "god"})).role, Role::Member);
    assert_eq!(sender(json!({"user_id": 20000})).id, UserId::onebot(20001));
    assert_eq!(sender(Value::Null).id, UserId::onebot(20001));
}

#[test]
fn a_temporary_session_is_private() {
    let heard = heard(json!({"message_type": "private", "sub_type": "group", "group_name": "群"}));
    assert_eq!((heard.chat, heard.chat_title), (PRIVATE, None));
}

#[test]
fn a_bad_time_does_not_cost_the_message() {
    for time in [json!(null), json!(i64::MAX), json!(-1), json!("soon")] {
        let before = Timestamp::now();
        assert!(heard(json!({"time": time})).at >= before);
    }
}

#[test]
fn own_messages_are_ignored_however_they_are_marked() {
    assert_eq!(read(&message(json!({"post_type": "message_sent"}))), Ok(None));
    assert_eq!(read(&message(json!({"user_id": BOT, "message_type": "private"}))), Ok(None));
}

#[test]
fn only_a_message_can_be_unreadable() {
    for broken in
        [json!({"group_id": 0}), json!({"user_id": null}), json!({"message_type": "guild"}), json!({"message": null})]
    {
        assert_eq!(read(&message(broken)), Err(Unreadable));
    }
    assert_eq!(read(&json!({"post_type": "request"})), Ok(None));
    assert_eq!(notice("notify", json!({"sub_type": "input_status", "group_id": 0, "user_id": 20001})), None);
    assert_eq!(notice("group_upload", json!({"group_id": 30001, "user_id": 20001})), None);
}

#[test]
fn recalls_name_their_chat() {
    let recalled = |chat| Some(PlatformEvent::TakenBack { chat, id: MessageId::number(-7) });
    assert_eq!(notice("group_recall", json!({"group_id": 30001, "user_id": 20001, "message_id": -7})), recalled(GROUP));
    assert_eq!(notice("friend_recall", json!({"user_id": 20001, "message_id": -7})), recalled(PRIVATE));
}

#[test]
fn mutes_count_only_for_the_bot_or_everyone() {
    let ban = |kind: &str, user: i64, seconds: i64| {
        notice("group_ban", json!({"sub_type": kind, "group_id": 30001, "user_id": user, "duration": seconds}))
    };
    let muted = |mute| Some(PlatformEvent::Muted { chat: GROUP, mute });
    assert_eq!(ban("ban", 0, -1), muted(Mute::Everyone(true)));
    assert_eq!(ban("lift_ban", 0, 0), muted(Mute::Everyone(false)));
    assert_eq!(ban("ban", 10001, 600), muted(Mute::BotUntil(Timestamp::from_second(1600).unwrap())));
    assert_eq!(ban("lift_ban", 10001, 0), muted(Mute::BotUntil(Timestamp::UNIX_EPOCH)));
    assert_eq!(ban("ban", 20001, 600), None);
    assert_eq!(ban("ban", 10001, i64::MAX), None);
}

#[test]
fn pokes_count_only_at_the_bot_and_never_its_own() {
    let poke = |fields| notice("notify", with(json!({"sub_type": "poke", "user_id": 20001, "target_id": BOT}), fields));
    let in_group = incoming(poke(json!({"group_id": 30001})));
    assert!(in_group.addressed);
    assert_eq!((in_group.chat, in_group.segments), (GROUP, vec![Segment::Poke { target: BOT.as_user() }]));
    assert_eq!(incoming(poke(json!({"sender_id": 20001}))).chat, PRIVATE);
    assert_eq!(poke(json!({"sender_id": BOT})), None);
    assert_eq!(poke(json!({"group_id": 30001, "target_id": 20002})), None);
}

#[test]
fn half_an_emoji_does_not_cost_the_frame() {
    let frame = br#"["\ud83d", "\ude00x", "\ud83d\ude00", "\\ud83d", "\ud83d\ud83d\ude00"]"#;
    assert_eq!(read_json(frame).unwrap(), json!(["\u{fffd}", "\u{fffd}x", "😀", "\\ud83d", "\u{fffd}😀"]));
}

#[test]
fn a_plugin_can_teach_the_chain_a_new_event() {
    struct Goodbye;

    impl EventParser for Goodbye {
        fn parse(&self, account: &AccountId, event: &Value, _: &Components) -> Parsed {
            match event["notice_type"].as_str() {
                Some("goodbye") => Parsed::Event(PlatformEvent::Online { account: account.clone(), online: false }),
                _ => Parsed::Unknown,
            }
        }
    }

    let registry = registry();
    registry.registrar("own").event_parser("goodbye", Priority::NORMAL, Goodbye).unwrap();
    let read = |event| read_event(&BOT, &event, &registry.snapshot()).unwrap();
    let offline = Some(PlatformEvent::Online { account: BOT, online: false });
    assert_eq!(read(json!({"post_type": "notice", "notice_type": "goodbye"})), offline);
    assert_eq!(read(json!({"post_type": "notice", "notice_type": "bot_offline"})), offline);
}

#[test]
fn only_a_forward_without_its_content_is_incomplete() {
    let forward = |data| heard(json!({"message": [{"type": "forward", "data": data}]}));
    assert!(forward(json!({"id": "7"})).incomplete);
    assert!(!forward(json!({"id": "7", "content": [message(json!({}))]})).incomplete);
    assert!(!heard(json!({})).incomplete);
}

fn happened(chat: ChatId, person: i64, kind: NoticeKind) -> Option<PlatformEvent> {
    let at = Timestamp::from_second(1000).unwrap();
    Some(PlatformEvent::Notice(Notice { chat, at, person: UserId::onebot(person), name: None, chat_title: None, kind }))
}

#[test]
fn joins_and_leaves_name_who_else_was_behind_them() {
    let other = || Some(UserId::onebot(20002));
    let cases = [
        ("group_increase", "approve", 0, 20001, NoticeKind::Joined { by: None }),
        ("group_increase", "approve", 20001, 20001, NoticeKind::Joined { by: None }),
        ("group_increase", "invite", 20002, 20001, NoticeKind::Joined { by: other() }),
        ("group_decrease", "leave", 20001, 20001, NoticeKind::Left { by: None }),
        ("group_decrease", "kick", 20002, 20001, NoticeKind::Left { by: other() }),
        ("group_decrease", "kick_me", 20002, 10001, NoticeKind::Left { by: other() }),
        ("group_decrease", "disband", 20001, 10001, NoticeKind::Left { by: Some(UserId::onebot(20001)) }),
    ];
    for (kind, sub_type, operator, person, expected) in cases {
        let fields = json!({"sub_type": sub_type, "group_id": "30001", "user_id": 20001, "operator_id": operator});
        assert_eq!(notice(kind, fields), happened(GROUP, person, expected), "{sub_type}");
    }
    assert_eq!(notice("group_increase", json!({"group_id": 30001, "user_id": 0})), None);
    assert_eq!(notice("group_decrease", json!({"user_id": 20001})), None);
}

#[test]
fn a_request_keeps_its_comment_and_its_handle() {
    let base = json!({"post_type": "request", "time": 1000, "user_id": 20001, "group_id": 30001, "comment": "我是小满", "flag": "007"});
    let request = |fields| read(&with(base.clone(), fields)).unwrap();
    let cases = [
        (json!({"request_type": "friend"}), PRIVATE, RequestKind::Friend),
        (json!({"request_type": "group", "sub_type": "add"}), GROUP, RequestKind::Join),
        (json!({"request_type": "group", "sub_type": "invite"}), GROUP, RequestKind::Invitation),
    ];
    for (fields, chat, asks) in cases {
        let kind = NoticeKind::Request { asks, comment: "我是小满".into(), handle: "007".into() };
        assert_eq!(request(fields), happened(chat, 20001, kind));
    }
    assert_eq!(request(json!({"request_type": "friend", "flag": null})), None);
}

#[test]
fn a_plugins_parser_of_any_priority_reads_joins_first() {
    struct Joins;

    impl EventParser for Joins {
        fn parse(&self, _: &AccountId, event: &Value, _: &Components) -> Parsed {
            if event["notice_type"] == "group_increase" { Parsed::Ignored } else { Parsed::Unknown }
        }
    }

    for priority in [Priority::NORMAL, Priority::LOW] {
        let registry = registry();
        registry.registrar("own").event_parser("joins", priority, Joins).unwrap();
        let read = |kind| {
            let event = json!({"post_type": "notice", "notice_type": kind, "group_id": 30001, "user_id": 20001});
            read_event(&BOT, &event, &registry.snapshot()).unwrap()
        };
        assert_eq!(read("group_increase"), None);
        assert!(read("group_decrease").is_some());
    }
}
