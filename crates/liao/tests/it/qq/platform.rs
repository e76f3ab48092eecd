//! Each operation of the `Platform` port against each gateway.

use liao_core::{
    Timestamp,
    host::MediaKind,
    ids::{GroupId, MessageId, UserId},
    message::{Attachment, OutPart, Outgoing, Segment},
    platform::{Download, Mute, PlatformError},
};
use liao_testkit::gateway::{Flavor, Handling};
use serde_json::json;

use super::{IN_GROUP, IN_PRIVATE, gif, log, platform, send, settled, start, start_as, upload};
use crate::live::{BOT, GROUP, USER};

fn parts(parts: impl Into<Vec<OutPart>>) -> Outgoing {
    Outgoing { reply_to: None, parts: parts.into() }
}

#[tokio::test]
async fn every_kind_of_message_reaches_every_gateway() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "").await;
        let platform = platform(&live).await;
        let gateway = &live.gateway;
        let picture = live.app().host().media.store(gif(1).into(), MediaKind::Image).await.unwrap();
        // Long enough to go out in fragments that end inside a character.
        let long = "聊".repeat(50_000);
        for key in [IN_GROUP, IN_PRIVATE] {
            let at = OutPart::At(UserId::onebot(USER));
            let all = OutPart::At(UserId::onebot(0));
            let mixed = parts([at, all, OutPart::Text(long.clone()), OutPart::Sticker(picture.clone())]);
            let id = send(&platform, key.clone(), &mixed).await.unwrap().unwrap();
            let sent = gateway.next_sent().await;
            assert_eq!(
                (sent.chat.clone(), sent.id, sent.text(), sent.images().len()),
                (key.clone(), id.as_number().unwrap(), long.clone(), 1)
            );
            assert_eq!(sent.parts("at").count(), usize::from(key.is_group()));

            let excerpt = platform.message(&key, &id).await.unwrap();
            let names_the_chat = flavor != Flavor::Lagrange;
            assert_eq!((excerpt.sender.id, !excerpt.segments.is_empty()), (UserId::onebot(BOT), names_the_chat));
            platform.delete(&key, &id).await.unwrap();
            assert!(matches!(platform.message(&key, &id).await, Err(PlatformError::Refused(_))));

            send(&platform, key.clone(), &parts([OutPart::Forward(vec!["甲".into(), "乙".into()])])).await.unwrap();
            assert_eq!(gateway.next_sent().await.parts("node").count(), 2);
        }
        assert!(matches!(send(&platform, IN_GROUP, &Outgoing::text("")).await, Err(PlatformError::Refused(_))));
        assert_eq!(platform.call("no_such_action", json!({})).await, Err(PlatformError::Unsupported));
        assert_eq!(platform.member(&GroupId::onebot(GROUP), &UserId::onebot(USER)).await.unwrap().name, "群友20001");
    }
}

#[tokio::test]
async fn a_quote_that_lagrange_has_forgotten_is_left_out() {
    let live = start_as(Flavor::Lagrange, "").await;
    let platform = platform(&live).await;
    let known = live.gateway.chatter(GROUP, USER, "问");
    send(&platform, IN_GROUP, &Outgoing::text("答").replying_to(Some(MessageId::number(5)))).await.unwrap();
    assert_eq!(live.gateway.next_sent().await.quote(), None);
    live.gateway.script("send_msg", |_| Handling::TimeOut);
    send(&platform, IN_GROUP, &Outgoing::text("答").replying_to(Some(MessageId::number(known)))).await.unwrap_err();
    assert_eq!(live.gateway.sent().len(), 2, "a failure with another cause is not tried again");
}

#[tokio::test]
async fn replies_find_their_callers_in_any_order() {
    let live = start("").await;
    let platform = platform(&live).await;
    live.gateway.script("get_group_info", |_| Handling::Withhold);
    let quick = async {
        live.gateway.called("get_group_info", 1).await;
        assert_eq!(platform.call("get_login_info", json!({})).await.unwrap()["user_id"], BOT);
        live.gateway.release();
    };
    let (slow, ()) = tokio::join!(platform.call("get_group_info", json!({"group_id": GROUP})), quick);
    assert_eq!(slow.unwrap()["group_id"], GROUP);
}

#[tokio::test]
async fn files_go_as_bytes_and_to_lagrange_through_a_shared_folder() {
    let live = start_as(Flavor::LlBot, "").await;
    upload(&live, IN_GROUP, "a/b.txt", "hi".into()).await.unwrap();
    assert_eq!(
        live.gateway.calls("upload_group_file"),
        [json!({"group_id": GROUP, "name": "a_b.txt", "file": "base64://aGk="})]
    );

    let live = start_as(Flavor::Lagrange, "").await;
    let refusal = upload(&live, IN_PRIVATE, "b.txt", "hi".into()).await.unwrap_err();
    assert!(refusal.to_string().contains("onebot.shared_folder"), "{refusal}");

    let folder = tempfile::tempdir().unwrap();
    let live = start_as(Flavor::Lagrange, &format!("onebot.shared_folder = '{}'", folder.path().display())).await;
    live.gateway.script("upload_private_file", |action| {
        assert_eq!(std::fs::read(action.params["file"].as_str().unwrap()).unwrap(), b"hi");
        Handling::Usual
    });
    upload(&live, IN_PRIVATE, "b.txt", "hi".into()).await.unwrap();
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn media_is_located_by_link_or_bytes_and_never_by_the_gateways_path() {
    let live = start("").await;
    let platform = platform(&live).await;
    let gateway = &live.gateway;
    let attachment = |kind| Attachment { kind, file: Some("a".into()), ..Attachment::default() };
    gateway.script("get_image", |_| Handling::Data(json!({"file": "/qq/a.jpg", "url": "https://qq.test/fresh"})));
    gateway.script("get_record", |_| Handling::Data(json!({"url": "https://qq.test/silk", "base64": "aGk="})));
    gateway.script("get_file", |_| Handling::Data(json!({"file": "/qq/a.mp4", "url": "/qq/a.mp4"})));
    assert_eq!(
        platform.locate_media(&attachment(MediaKind::Image)).await,
        Ok(Download::Url("https://qq.test/fresh".into()))
    );
    assert_eq!(platform.locate_media(&attachment(MediaKind::Audio)).await, Ok(Download::Bytes("hi".into())));
    assert_eq!(gateway.calls("get_record")[0]["out_format"], "wav");
    platform.locate_media(&attachment(MediaKind::Video)).await.unwrap_err();

    gateway.script("get_file", |_| Handling::Data(json!({"base64": "aGk="})));
    assert_eq!(platform.locate_file(&IN_GROUP, "id").await, Ok(Download::Bytes("hi".into())));
}

#[tokio::test]
async fn lagrange_gets_a_private_files_hash_back() {
    let live = start_as(Flavor::Lagrange, "plugins.documents.enable = false").await;
    let file = json!({"file_name": "a.txt", "file_id": "007", "file_hash": "abc"});
    settled(&live, IN_PRIVATE, live.gateway.private(USER).segment("file", file).push()).await;
    let Segment::File { id: Some(id), .. } = &log(&live, IN_PRIVATE).await[0].segments[0] else { panic!() };
    live.gateway.script("get_private_file_url", |_| Handling::Data(json!({"url": "https://qq.test/a"})));
    assert_eq!(platform(&live).await.locate_file(&IN_PRIVATE, id).await, Ok(Download::Url("https://qq.test/a".into())));
    assert_eq!(
        live.gateway.calls("get_private_file_url"),
        [json!({"user_id": USER, "file_id": "007", "file_hash": "abc"})]
    );
}

#[tokio::test]
async fn mutes_are_only_what_the_gateway_tells() {
    let live = start("").await;
    let platform = platform(&live).await;
    assert_eq!(platform.mutes(&GroupId::onebot(GROUP)).await, Ok(vec![]));
    live.gateway.script("get_group_member_info", |_| Handling::Data(json!({"shut_up_timestamp": 1000})));
    live.gateway.script("get_group_info", |_| Handling::Data(json!({"group_all_shut": -1})));
    let until = Mute::BotUntil(Timestamp::from_second(1000).unwrap());
    assert_eq!(platform.mutes(&GroupId::onebot(GROUP)).await, Ok(vec![until, Mute::Everyone(true)]));
}
