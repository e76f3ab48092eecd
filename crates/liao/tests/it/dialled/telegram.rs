//! Telegram.

use liao_testkit::{
    model::{Answer, Endpoint, Hold},
    platforms::{FakePlatform, FakeTelegram, Line, Mishap},
};
use serde_json::{Value, json};

use super::*;
use crate::live::{ADMIN, GROUP, USER};

async fn connected(toml: &str) -> (FakeTelegram, Live) {
    let telegram = FakeTelegram::start().await;
    let live = start(&telegram, toml).await;
    (telegram, live)
}

fn mention() -> Line {
    Line::mention(GROUP, USER, "hello")
}

/// The type of each entity of a post, with the text that it covers.
fn entities(post: &Post) -> Vec<(String, String)> {
    let units: Vec<_> = post.text.encode_utf16().collect();
    let covered = |entity: &Value| {
        let [offset, length] = ["offset", "length"].map(|key| entity[key].as_u64().unwrap() as usize);
        (entity["type"].as_str().unwrap().to_owned(), String::from_utf16(&units[offset..offset + length]).unwrap())
    };
    post.request["entities"].as_array().unwrap().iter().map(covered).collect()
}

#[tokio::test]
async fn a_mention_is_found_behind_emoji_and_a_command_by_its_bots_name() {
    let (telegram, live) = connected("chat.follow_ups.enable = false").await;
    let mut message = telegram.draft(Line::chatter(GROUP, USER, "😀😀 @Liao_Bot see this"));
    message["entities"] = json!([
        { "type": "mention", "offset": 1, "length": 3 },
        { "type": "mention", "offset": 5, "length": 9 },
        { "type": "text_link", "offset": 19, "length": 4, "url": "https://a.test/" },
        { "type": "bold", "offset": 900, "length": 4 },
    ]);
    telegram.deliver(message);
    telegram.ledger().next_post().await;
    assert!(
        live.model.last().text().contains("😀😀 @小聊(7001) see this (https://a.test/)"),
        "{}",
        live.model.last().text()
    );

    let for_another = telegram.say(Line::chatter(GROUP, USER, "/help@other_bot"));
    until_outcome(&live, &telegram.account(), &telegram.group(GROUP), &for_another, "not_addressed").await;
    for line in [
        Line::chatter(GROUP, USER, "/help@liao_bot"),
        Line::private(USER, "/start"),
        Line::private(USER, "/start from_link"),
    ] {
        telegram.say(line);
        assert!(telegram.ledger().next_post().await.text.contains("/reset"));
    }
    let menu = telegram.ledger().called("setMyCommands", 1).await.to_string();
    assert!(menu.contains(r#""command":"why""#) && !menu.contains(r#""command":"mode""#), "{menu}");
}

#[tokio::test]
async fn a_topic_is_a_chat_and_a_chain_of_replies_is_not() {
    let (telegram, live) = connected("").await;
    let mut in_chain = telegram.draft(mention());
    in_chain["message_thread_id"] = 77.into();
    telegram.deliver(in_chain);
    assert_eq!(telegram.ledger().next_post().await.chat, telegram.group(GROUP));

    let mut opening = telegram.draft(Line::chatter(GROUP, FakeTelegram::BOT, ""));
    opening["forum_topic_created"] = json!({ "name": "topic", "icon_color": 1 });
    let mut in_topic = telegram.draft(mention());
    in_topic["message_thread_id"] = 9.into();
    in_topic["is_topic_message"] = true.into();
    in_topic["reply_to_message"] = opening;
    telegram.deliver(in_topic);
    assert_eq!(telegram.ledger().next_post().await.chat, telegram.group(GROUP) + "~9");
    assert!(!live.model.last().last_user().contains("reply to"));
}

#[tokio::test]
async fn a_group_stays_the_same_chat_when_it_becomes_a_supergroup() {
    const SUPERGROUP: i64 = -1_001_234_567_890;
    for is_announced in [true, false] {
        let (telegram, mut live) = connected(&format!("limits.allow_groups = ['telegram:-{GROUP}']")).await;
        ask(&live, &telegram, Line::mention(GROUP, USER, "before the move"), "ok").await;
        let mut announcement = telegram.draft(Line::chatter(GROUP, USER, ""));
        announcement["migrate_to_chat_id"] = SUPERGROUP.into();
        telegram.world().moved.insert(-GROUP, SUPERGROUP);
        if is_announced {
            telegram.deliver(announcement);
        } else {
            assert_eq!(
                send(&live, &telegram.account(), &telegram.group(GROUP), json!({ "text": "a reminder" })).await,
                "sent"
            );
            telegram.ledger().next_post().await;
        }
        for _ in 0..2 {
            let question = telegram.say(mention());
            let post = telegram.ledger().next_post().await;
            assert_eq!((post.chat, post.quotes), (format!("group-telegram:{SUPERGROUP}"), Some(question)));
            assert!(live.model.last().text().contains("before the move"));
            live.stop().await;
            live = live.start().await;
        }
    }
}

#[tokio::test]
async fn no_old_offset_swallows_updates_that_are_numbered_anew_and_an_unreadable_one_is_passed() {
    let (telegram, mut live) = connected("").await;
    ask(&live, &telegram, mention(), "one").await;
    eventually("the update is confirmed", async || (telegram.unconfirmed() == 0).then_some(())).await;
    let polls = telegram.ledger().calls("getUpdates").len();
    telegram.end_poll();
    telegram.ledger().called("getUpdates", polls + 1).await;
    telegram.world().last_update = 100;
    assert_eq!(ask(&live, &telegram, mention(), "two").await.text, "two");

    eventually("the update is confirmed", async || (telegram.unconfirmed() == 0).then_some(())).await;
    live.stop().await;
    telegram.world().last_update = 0;
    telegram.push("message", json!({ "unreadable": true }));
    let live = live.start().await;
    assert_eq!(ask(&live, &telegram, mention(), "three").await.text, "three");
    eventually("both are confirmed", async || (telegram.unconfirmed() == 0).then_some(())).await;
}

#[tokio::test]
async fn an_update_is_confirmed_only_once_it_is_stored() {
    let (telegram, live) = connected("").await;
    let database = rusqlite::Connection::open(live.home().join("liao.db")).unwrap();
    database.execute_batch("BEGIN IMMEDIATE").unwrap();
    let lookups = telegram.ledger().calls("getChatAdministrators").len();
    telegram.say(mention());
    telegram.ledger().called("getChatAdministrators", lookups + 1).await;
    eventually("the store is blocked", async || live.app().store().health().err()).await;
    assert_eq!(telegram.unconfirmed(), 1);
    drop(database);
    assert_eq!(telegram.ledger().next_post().await.text, "ok");
}

#[tokio::test]
async fn markdown_becomes_entities_however_odd_or_long_it_is() {
    let (telegram, live) = connected("chat.split.enable = false").await;
    let post = ask(&live, &telegram, mention(), "😀 **注意：**用 `a_b`，长*宽*高 _x [y]( **open <b> $x^2$").await;
    assert_eq!(post.text, "😀 注意：用 a_b，长*宽*高 _x [y]( **open <b> x²");
    assert_eq!(entities(&post), [("code".into(), "a_b".into()), ("bold".into(), "注意：".into())]);

    let code = "print('😀😀😀😀')\n".repeat(400);
    let first = ask(&live, &telegram, mention(), &format!("```python\n{code}```")).await;
    let second = telegram.ledger().next_post().await;
    assert_eq!(format!("{}\n{}\n", first.text, second.text), code);
    assert_eq!(entities(&second), [("pre".into(), second.text.clone())]);

    let refusal = json!({ "ok": false, "error_code": 400, "description": "Bad Request: ENTITIES_TOO_LONG" });
    telegram.ledger().push(Mishap::Refuse(400, refusal));
    assert_eq!(entities(&ask(&live, &telegram, mention(), "**bold**").await), []);
    send(&live, &telegram.account(), &telegram.group(GROUP), json!({ "text": "**as it is**" })).await;
    assert_eq!(telegram.ledger().next_post().await.text, "**as it is**");
}

#[tokio::test]
async fn retry_after_is_obeyed_and_the_typing_sign_shows() {
    let (telegram, live) = connected("chat.working_sign_seconds = 1").await;
    let too_fast = json!({ "ok": false, "error_code": 429, "description": "Too Many Requests", "parameters": { "retry_after": 2 } });
    telegram.ledger().push(Mishap::Refuse(429, too_fast));
    let hold = Hold::new();
    live.model.push(Answer::text("late").held(&hold));
    telegram.say(mention());
    assert_eq!(telegram.ledger().called("sendChatAction", 1).await, json!({ "chat_id": -GROUP, "action": "typing" }));
    let released = std::time::Instant::now();
    hold.release();
    assert_eq!(telegram.ledger().next_post().await.text, "late");
    assert!(released.elapsed().as_secs() >= 2 && telegram.ledger().calls("sendMessage").len() == 2);
}

#[tokio::test]
async fn albums_voice_and_files_go_both_ways() {
    let telegram = FakeTelegram::start().await;
    let live = prepare(&telegram, "tasks.voice = ['fake/actor']").await.seeing().start().await;
    for line in [mention().with_file("a.png", png(1)), Line::chatter(GROUP, USER, "").with_file("b.png", png(2))] {
        let polls = telegram.ledger().calls("getUpdates").len();
        let mut message = telegram.draft(line);
        message["media_group_id"] = "album".into();
        telegram.deliver(message);
        telegram.ledger().called("getUpdates", polls + 1).await;
    }
    telegram.ledger().next_post().await;
    assert_eq!(live.model.last().media().len(), 2);

    live.model
        .script(|request| Answer::text(if request.endpoint == Endpoint::Transcriptions { "see you" } else { "ok" }));
    let mut voice = telegram.draft(Line::private(USER, ""));
    voice["voice"] = json!({ "file_id": "voice", "file_unique_id": "voice", "duration": 1, "mime_type": "audio/ogg" });
    telegram.world().files.insert("voice".into(), b"OggS\0\x02OpusHead".to_vec());
    telegram.deliver(voice);
    telegram.ledger().next_post().await;
    assert!(live.model.last().text().contains("see you"));

    let sent = async |message| {
        send(&live, &telegram.account(), &telegram.group(GROUP), message).await;
        telegram.ledger().next_post().await
    };
    let album =
        sent(json!({ "text": "two", "parts": [{ "image": base64(png(3)) }, { "image": base64(png(4)) }] })).await;
    assert_eq!((&*album.text, album.files), ("two", vec![png(3), png(4)]));
    assert_eq!(sent(json!({ "voice": base64("ID3 voice") })).await.request["voice"]["file_name"], "file.mp3");
    assert!(
        sent(json!({ "sticker": base64(picture(image::ImageFormat::Gif, 9)) })).await.request["animation"].is_object()
    );
    assert_eq!(sent(json!({ "file": { "name": "a.txt", "data": base64("text") } })).await.files, [b"text"]);
    let too_long = json!({ "ok": false, "error_code": 400, "description": "Bad Request: PHOTO_INVALID_DIMENSIONS" });
    telegram.ledger().push(Mishap::Refuse(400, too_long.clone()));
    assert!(sent(json!({ "image": base64(png(5)) })).await.request["document"].is_object());
    telegram.ledger().push(Mishap::Refuse(400, too_long));
    let album = sent(json!({ "parts": [{ "image": base64(png(6)) }, { "image": base64(png(7)) }] })).await;
    assert_eq!((&album.request["media"][1]["type"], album.files), (&json!("document"), vec![png(6), png(7)]));
}

#[tokio::test]
async fn edits_joins_roles_and_mutes_are_known_and_measures_are_taken() {
    use liao::{bot::BotEvent, message::NoticeKind};

    let telegram = FakeTelegram::start().await;
    telegram.world().admins.push(ADMIN);
    let live = start(&telegram, "chat.welcome = 'welcome!'").await;
    let mut events = live.app().bot().events.subscribe();
    let mut message = telegram.draft(Line::chatter(GROUP, ADMIN, "tpyo"));
    let id = telegram.deliver(message.clone());
    message["text"] = "typo".into();
    telegram.push("edited_message", message);
    while !matches!(events.recv().await.unwrap(), BotEvent::Notice(notice) if matches!(notice.kind, NoticeKind::Edited { .. }))
    {
    }
    let logged = until_outcome(&live, &telegram.account(), &telegram.group(GROUP), &id, "not_addressed").await;
    assert_eq!(logged["sender"]["role"], "owner");

    let mut anonymous = telegram.draft(Line::chatter(GROUP, 1087968824, "who am I"));
    anonymous["sender_chat"] = FakeTelegram::chat(-GROUP);
    let logged = until_outcome(
        &live,
        &telegram.account(),
        &telegram.group(GROUP),
        &telegram.deliver(anonymous),
        "not_addressed",
    )
    .await;
    assert_eq!(logged["sender"]["id"], telegram.user(-GROUP));

    let mut joined = telegram.draft(Line::chatter(GROUP, USER, ""));
    joined["new_chat_members"] = json!([FakeTelegram::person(USER)]);
    telegram.deliver(joined);
    assert_eq!(telegram.ledger().next_post().await.mentions, [USER.to_string()]);

    let platform = live.app().bot().accounts.platform(&telegram.account().parse().unwrap()).unwrap();
    let chat: liao::ids::ChatKey = telegram.group(GROUP).parse().unwrap();
    let user = telegram.user(USER).parse().unwrap();
    platform.mute_member(chat.group().unwrap(), &user, std::time::Duration::from_mins(10)).await.unwrap();
    assert_eq!(telegram.ledger().called("restrictChatMember", 1).await["permissions"]["can_send_messages"], false);
    platform.remove_member(chat.group().unwrap(), &user).await.unwrap();
    platform.react(&chat, &id.parse().unwrap(), "👍", true).await.unwrap();
    platform.delete(&chat, &id.parse().unwrap()).await.unwrap();
    assert_eq!(telegram.ledger().called("deleteMessage", 1).await["message_id"].to_string(), id);
}

#[tokio::test]
async fn the_token_reaches_no_log_error_prompt_or_database() {
    let telegram = FakeTelegram::start().await;
    let mut live = prepare(&telegram, "").await.seeing().env("LIAO_LOG", "trace").spawn().await;
    ask(&live, &telegram, mention().with_file("a.png", png(1)), "ok").await;
    let echo = format!("Cannot POST /bot{}/sendMessage", FakeTelegram::TOKEN);
    for body in [json!({ "ok": false, "error_code": 403, "description": echo }), json!(echo)] {
        telegram.ledger().push(Mishap::Refuse(403, body));
        until_outcome(&live, &telegram.account(), &telegram.group(GROUP), &telegram.say(mention()), "send_failed")
            .await;
    }
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    live.edit(&telegram.settings().replace(telegram.url(), &format!("http://{}", closed.local_addr().unwrap())));
    tokio::task::spawn_blocking(move || drop(closed.accept())).await.unwrap();
    let status = until_troubled(&live, &telegram.account(), "unreachable").await;
    let output = live.stop().await.unwrap();
    let seen = format!("{output}{status}{}{:?}", stored_text(&live), live.model.requests());
    assert!(seen.contains("Cannot POST") && !seen.contains("SECRET-of"), "{output}");
}

#[tokio::test]
async fn it_polls_through_a_proxy() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let telegram = FakeTelegram::start().await;
    let proxy = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let settings = format!("api_url = 'http://telegram.invalid', proxy = 'socks5h://{}'", proxy.local_addr().unwrap());
    let server = telegram.url().trim_start_matches("http://").to_owned();
    // Only the proxy knows the name, and it leads to the fake.
    tokio::spawn(async move {
        while let Ok((mut client, _)) = proxy.accept().await {
            let mut server = tokio::net::TcpStream::connect(&server).await.unwrap();
            tokio::spawn(async move {
                for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                    assert!(client.read(&mut [0; 512]).await.unwrap() > 0);
                    client.write_all(answer).await.unwrap();
                }
                tokio::io::copy_bidirectional(&mut client, &mut server).await
            });
        }
    });
    let live =
        start(&telegram, &telegram.settings().replace(&format!("api_url = '{}'", telegram.url()), &settings)).await;
    assert_eq!(ask(&live, &telegram, mention(), "through").await.text, "through");
}
