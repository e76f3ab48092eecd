//! QQ's official API, over its gateway.

use std::time::Duration;

use liao::{Timestamp, message::Outgoing};
use liao_testkit::{
    model::Answer,
    platforms::{FakePlatform, FakeQq, Line},
};
use serde_json::{Value, json};

use super::*;
use crate::live::{GROUP, USER};

async fn connected(toml: &str) -> (FakeQq, Live) {
    let qq = FakeQq::start().await;
    let live = start(&qq, toml).await;
    (qq, live)
}

fn mention() -> Line {
    Line::mention(GROUP, USER, "hello")
}

async fn settled_as(live: &Live, qq: &FakeQq, id: &str, kind: &str) -> Value {
    until_outcome(live, &qq.account(), &qq.group(GROUP), id, kind).await
}

#[tokio::test]
async fn an_answer_fits_the_replies_of_a_group_and_of_a_private_chat() {
    let (qq, live) = connected("chat.split.delimiter = \"\\n\"").await;
    let answer = (0..9).map(|n| format!("line {n}")).collect::<Vec<_>>().join("\n");
    for (line, replies) in [(mention(), 5), (Line::private(USER, "hello"), 4)] {
        let mut texts = vec![ask(&live, &qq, line, &answer).await.text];
        for _ in 1..replies {
            texts.push(qq.ledger().next_post().await.text);
        }
        assert_eq!(texts.join("\n"), answer);
    }
}

#[tokio::test]
async fn msg_seq_counts_upwards_across_a_restart_and_a_quote_is_still_known() {
    let (qq, mut live) = connected("").await;
    let question = qq.say(mention());
    let first = qq.ledger().next_post().await;
    settled_as(&live, &qq, &question, "sent").await;
    eventually("the handles are saved", async || {
        live.app().store().values("qq_official", "102000/handles/", 9).await.ok().filter(|saved| saved.len() == 2)
    })
    .await;
    live.stop().await;

    let live = live.start().await;
    live.accounts().until_connected(&qq.account()).await;
    send(&live, &qq.account(), &qq.group(GROUP), json!({ "text": "one more", "reply_to": first.id })).await;
    let second = qq.ledger().next_post().await;
    assert_eq!((&second.request["msg_id"], second.quotes), (&json!(question), Some(first.id)));
    assert!(second.request["msg_seq"].as_u64() > first.request["msg_seq"].as_u64());
    assert_eq!(qq.ledger().calls("identify").len(), 1);
}

#[tokio::test]
async fn a_reminder_is_sent_unprompted_where_it_may_be_and_otherwise_waits_and_says_so() {
    let (qq, live) = connected("").await;
    let remind = async |text: &str| send(&live, &qq.account(), &qq.group(GROUP), json!({ "text": text })).await;
    assert_eq!(remind("first").await, "postponed");
    let waiting = log(&live, &qq.account(), &qq.group(GROUP)).await.remove(0);
    assert!(waiting["why"].to_string().contains("waits for the next message"), "{waiting}");
    assert!(qq.ledger().posts().is_empty());

    let next = qq.say(Line::chatter(GROUP, USER, "morning"));
    let post = qq.ledger().next_post().await;
    assert_eq!((&*post.text, &post.request["msg_id"]), ("first", &json!(next)));
    qq.world().allows_unprompted = true;
    assert_eq!(remind("second").await, "sent");
    assert_eq!(qq.ledger().next_post().await.request["msg_id"], Value::Null);
}

#[tokio::test]
async fn a_late_answer_goes_unprompted() {
    let (qq, live) = connected("").await;
    qq.world().allows_unprompted = true;
    let (kind, mut data) = qq.draft(mention());
    data["timestamp"] = (Timestamp::now() - Duration::from_mins(6)).to_string().into();
    qq.dispatch(kind, data);
    assert_eq!(qq.ledger().next_post().await.request["msg_id"], Value::Null);
    drop(live);
}

#[tokio::test]
async fn each_refusal_that_can_be_got_round_is() {
    let (qq, live) = connected("").await;
    qq.world().allows_unprompted = true;
    type Check = fn(&Value) -> bool;
    let cases: [(&[u64], Check); 4] = [
        (&[40034005, 40034128, 304103, 40034024], |sent| sent["msg_id"].is_null() && sent["msg_type"] == 2),
        (&[40054005, 11243, 11244, 40034100, 22009], |sent| sent["msg_id"].is_string() && sent["msg_type"] == 2),
        (&[40034011, 40034012, 99999], |sent| sent["content"] == "see https://example.com/a now"),
        (&[40054010, 304003], |sent| sent["markdown"]["content"] == "**see** [link removed] now"),
    ];
    for (codes, is_right) in cases {
        for &code in codes {
            qq.refuse_next(code);
            let post = ask(&live, &qq, mention(), "**see** https://example.com/a now").await;
            assert!(is_right(&post.request), "{code}: {post:?}");
        }
    }
    assert_eq!(qq.ledger().calls("getAppAccessToken").len(), 3);

    qq.refuse_next(40054007);
    let long = "一句话。".repeat(200);
    assert_eq!(ask(&live, &qq, mention(), &long).await.text + &qq.ledger().next_post().await.text, long);
    qq.world().refuses_links = true;
    let post = ask(&live, &qq, mention(), "[手册](https://a.test/x)。或 example.com，版本 1.5 的 `os.path`").await;
    assert_eq!(post.text, "[手册] [link removed]。或 example\u{2024}com，版本 1.5 的 `os.path`");
    let reminder = json!({ "at": qq.user(USER), "text": "join https://a.test/x" });
    send(&live, &qq.account(), &qq.group(GROUP), reminder).await;
    assert_eq!(qq.ledger().next_post().await.mentions.len(), 1);
    qq.refuse_next(40054010);
    assert_eq!(ask(&live, &qq, mention(), "see a.rare").await.text, "see a\u{2024}rare");
}

#[tokio::test]
async fn each_other_refusal_is_final_and_named() {
    let (qq, live) = connected("").await;
    let cases = [
        (304023, "send_unconfirmed"),
        (304024, "send_unconfirmed"),
        (40054003, "send_failed"),
        (40034101, "send_failed"),
    ];
    for (code, outcome) in cases.into_iter().chain([(40034006, "send_failed"), (40054002, "send_failed")]) {
        qq.refuse_next(code);
        let settled = settled_as(&live, &qq, &qq.say(mention()), outcome).await;
        assert!(outcome != "send_failed" || settled["outcome"].to_string().contains(&code.to_string()), "{settled}");
    }
    let posts: Vec<_> = qq.ledger().posts().into_iter().map(|post| post.text).collect();
    assert_eq!(posts, ["(QQ's content filter refused this answer.)"]);
    settled_as(&live, &qq, &qq.say(mention()), "muted").await;
    assert_eq!((qq.ledger().calls("messages").len(), live.model.requests().len()), (7, 6));
}

#[tokio::test]
async fn a_close_code_leads_to_a_resume_a_new_session_or_a_stop() {
    let (qq, live) = connected("").await;
    qq.close(Some(4009));
    assert_eq!(ask(&live, &qq, mention(), "resumed").await.text, "resumed");
    qq.send_frame(&json!({ "op": 7 }));
    qq.ledger().called("resume", 2).await;
    qq.close(Some(4902));
    qq.ledger().called("identify", 2).await;
    assert_eq!(ask(&live, &qq, mention(), "identified").await.text, "identified");
    assert_eq!(qq.ledger().calls("resume").len(), 2);
    assert!(qq.ledger().called("heartbeat", 1).await.is_u64());

    qq.close(Some(4915));
    assert_eq!(until_troubled(&live, &qq.account(), "banned").await["connected"], false);
}

#[tokio::test]
async fn a_refused_token_is_renewed_and_an_invalid_session_is_given_up() {
    let (qq, live) = connected("").await;
    qq.world().tokens.clear();
    qq.close(None);
    qq.ledger().called("resume", 1).await;
    qq.send_frame(&json!({ "op": 9, "d": false }));
    qq.ledger().called("identify", 2).await;
    assert_eq!(ask(&live, &qq, mention(), "hi").await.text, "hi");
}

#[tokio::test]
async fn a_token_that_comes_in_its_last_minute_is_renewed_again_and_again() {
    let qq = FakeQq::start().await;
    qq.world().token_life = 60;
    let live = start(&qq, "").await;
    for renewals in 1..=2 {
        tokio::time::pause();
        tokio::time::advance(Duration::from_secs(16)).await;
        tokio::time::resume();
        ask(&live, &qq, mention(), "hi").await;
        assert!(qq.ledger().calls("getAppAccessToken").len() > renewals);
    }
}

#[tokio::test]
async fn the_bot_is_known_by_is_you_and_not_woken_by_everyone() {
    let (qq, live) = connected("chat.follow_ups.enable = false").await;
    let (kind, mut data) = qq.draft(Line::chatter(GROUP, USER, "<@all> meeting at <@NOBODY>"));
    data["mentions"] = json!([{ "scope": "all", "is_you": true, "username": "全体成员" }]);
    qq.dispatch(kind, data.clone());
    settled_as(&live, &qq, data["id"].as_str().unwrap(), "not_addressed").await;
    ask(&live, &qq, mention(), "hi").await;
    assert!(live.model.last().text().contains("@everyone meeting at <@NOBODY>"));

    qq.world().only_mentions = true;
    assert_eq!(ask(&live, &qq, Line::mention(GROUP, USER, ""), "yes?").await.text, "yes?");
}

#[tokio::test]
async fn a_missing_allowlist_entry_and_a_wrong_secret_are_named_and_mend_without_a_restart() {
    let qq = FakeQq::start().await;
    qq.world().shuts_out = true;
    let live = prepare(&qq, &qq.settings().replace(FakeQq::SECRET, "wrong")).await.start().await;
    until_troubled(&live, &qq.account(), "bad_credentials").await;
    live.edit(&qq.settings());
    until_troubled(&live, &qq.account(), "address_not_allowed").await;
    qq.world().shuts_out = false;
    live.accounts().until(&qq.account(), |status| status["connected"] == true && status["trouble"].is_null()).await;

    qq.world().shuts_out = true;
    qq.say(mention());
    until_troubled(&live, &qq.account(), "address_not_allowed").await;
}

#[tokio::test]
async fn faces_voice_cards_and_old_quotes_are_read_and_no_secret_is_kept() {
    let (qq, mut live) = connected("").await;
    let face = format!(r#"<faceType=1,faceId="4",ext={}>"#, base64(r#"{"text":"得意"}"#));
    let (kind, mut data) = qq.draft(Line::private(USER, &format!("{face} 1<2")));
    data["attachments"] = json!([
        { "content_type": "voice", "url": format!("{}/silk", qq.url()), "asr_refer_text": "明天见" },
        { "content_type": "file", "filename": "a.zip", "url": "//files.test/a" },
    ]);
    data["ark_data"] = json!({ "prompt": "[分享]", "fields": { "title": "一篇文章" } });
    data["message_scene"]["ext"].as_array_mut().unwrap().push("ref_msg_idx=REFIDX_old==".into());
    data["msg_elements"] = json!([{ "msg_idx": "REFIDX_old==", "content": "很久以前的话" }]);
    qq.dispatch(kind, data);
    qq.ledger().next_post().await;
    let asked = live.model.last().text();
    for shown in ["[emoji 得意] 1<2", "[voice: 明天见]", "[card: 一篇文章]", "很久以前的话", "[file: a.zip]"]
    {
        assert!(asked.contains(shown), "{shown}: {asked}");
    }
    assert!(!asked.contains("voice not shown"), "{asked}");
    live.stop().await;
    let stored = stored_text(&live);
    assert!(stored.contains("https://files.test/a") && !stored.contains(FakeQq::AUTH_TOKEN));
}

#[tokio::test]
async fn media_is_uploaded_in_a_form_that_qq_takes_and_other_text_is_no_markdown() {
    let (qq, live) = connected("").await;
    qq.world().allows_unprompted = true;
    let sent = async |message| {
        send(&live, &qq.account(), &qq.group(GROUP), message).await;
        qq.ledger().next_post().await
    };
    assert_eq!(sent(json!({ "sticker": base64(picture(image::ImageFormat::Gif, 9)) })).await.files.len(), 1);
    let voice = b"RIFF\0\0\0\0WAVEfmt ";
    assert_eq!(sent(json!({ "voice": base64(voice) })).await.files, [voice]);
    assert_eq!(sent(json!({ "text": "**a** [b](c)" })).await.request["content"], "**a** [b](c)");
    assert!(sent(json!({ "at": qq.user(USER), "text": "[b](c)" })).await.text.ends_with(r"/> \[b\](c)"));

    let large = vec![7; 5 << 20];
    let hash = live.app().host().media.store_file(large.clone().into()).await.unwrap();
    let file = liao::message::OutPart::File(liao::message::OutFile { name: "a.bin".into(), hash });
    let chat = format!("{}/{}", qq.account(), qq.group(GROUP)).parse().unwrap();
    live.app().bot().outbox.send(&chat, Outgoing { reply_to: None, parts: vec![file] }).await.unwrap().await;
    assert!(qq.ledger().next_post().await.files == [large]);
    assert_eq!(qq.ledger().calls("upload_part_finish").len(), 3);

    live.model.push(Answer::text(r"So $x^2 \le 4$."));
    qq.say(mention());
    assert_eq!(qq.ledger().next_post().await.text, "So x² ≤ 4.");
}

#[tokio::test]
async fn a_file_waits_for_the_next_message_through_a_restart_and_for_an_upload_that_is_too_fast() {
    let (qq, mut live) = connected("").await;
    let file = json!({ "file": { "name": "a.txt", "data": base64("text") } });
    assert_eq!(send(&live, &qq.account(), &qq.group(GROUP), file).await, "postponed");
    live.stop().await;

    let live = live.start().await;
    live.accounts().until_connected(&qq.account()).await;
    qq.world().denies.insert("files", 40034100);
    let next = qq.say(Line::chatter(GROUP, USER, "morning"));
    let post = qq.ledger().next_post().await;
    assert_eq!((post.files, &post.request["msg_id"]), (vec![b"text".to_vec()], &json!(next)));
    assert_eq!(qq.ledger().called("files", 3).await["file_name"], "a.txt");
}

#[tokio::test]
async fn a_gateway_that_says_too_fast_is_resumed_after_a_minute() {
    let (qq, live) = connected("").await;
    let closed = tokio::time::Instant::now();
    qq.close(Some(4008));
    // This goes over HTTP, and so works meanwhile.
    qq.world().allows_unprompted = true;
    assert_eq!(send(&live, &qq.account(), &qq.group(GROUP), json!({ "text": "hi" })).await, "sent");
    tokio::time::pause();
    tokio::time::sleep_until(closed + Duration::from_secs(55)).await;
    tokio::time::resume();
    qq.ledger().called("resume", 1).await;
    assert!(closed.elapsed() >= Duration::from_secs(60));
    assert_eq!(qq.ledger().calls("identify").len(), 1);
}

#[tokio::test]
async fn forwarded_records_bundles_and_cards_are_read_and_do_not_call_the_bot() {
    let (qq, live) = connected("bot.name = 'Momo'\nchat.follow_ups.enable = false").await;
    let nested = json!({ "message_type": 102, "msg_elements": [{ "content": "bring snacks" }] });
    let listed = json!([{ "content": "meet at three", "author": { "username": "Ann" } }, nested]);
    let map = json!({ "prompt": "[位置]", "fields": { "title": "West Lake", "desc": "", "address": "1 Lake Road" } });
    let cases = [
        (102, "", "msg_elements", listed),
        (102, "Momo, the code is 1234", "msg_elements", Value::Null),
        (101, "", "msg_elements", json!([{ "content": "first, " }, { "content": "second" }])),
        (3, "[卡片消息] 位置", "ark_data", map),
    ];
    for (message_type, text, key, value) in cases {
        let (kind, mut data) = qq.draft(Line::chatter(GROUP, USER, text));
        data["message_type"] = message_type.into();
        data[key] = value;
        qq.dispatch(kind, data.clone());
        settled_as(&live, &qq, data["id"].as_str().unwrap(), "not_addressed").await;
    }
    ask(&live, &qq, mention(), "hi").await;
    let asked = live.model.last().text();
    for shown in ["Ann: meet at three", "bring snacks", "the code is 1234", "first, second", "1 Lake Road"] {
        assert!(asked.contains(shown), "{shown}: {asked}");
    }
    assert!(!asked.contains("卡片消息"), "{asked}");
}
