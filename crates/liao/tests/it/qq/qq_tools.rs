//! The `qq_tools` plugin, with a model that does whatever it is told.

use std::sync::Arc;

use liao_core::{
    bot::Control,
    ids::{AccountId, ChatId, ChatKey, GroupId, UserId},
    message::Segment,
    outcome::Outcome,
    permissions::Authority,
    pipeline::Scope,
};
use liao_testkit::{
    gateway::{Flavor, Gateway, Handling},
    model::Answer,
};
use serde_json::{Value, json};

use super::{
    Cdn, IN_GROUP, IN_PRIVATE, OTHER_GROUP, OTHER_USER, chat, drained, gif, log, obey, run, settled, shown, start,
    start_as,
};
use crate::live::{ADMIN, GROUP, LOOPBACK_ALLOWED, Live, USER, eventually};

const SEND: &str = "send_message_to_qq";
const QUERY: &str = "query_qq_message_id";
const DELETE: &str = "delete_qq_message";
const WITH_ADMIN: ChatKey = ChatKey::Private(UserId::onebot(ADMIN));
/// Everyone who is not an admin in private.
const UNTRUSTED: [(Option<i64>, i64); 3] = [(Some(GROUP), USER), (None, USER), (Some(GROUP), ADMIN)];

fn message(id: i64) -> Value {
    json!({"message_id": id})
}

/// The tools of `qq_tools` and `memes` that apply to an admin's run, and that it may use.
fn offered(live: &Live, chat: ChatId, agent: Option<&str>) -> Vec<String> {
    let bot = live.app().bot();
    let authority = Authority::of(UserId::onebot(ADMIN));
    let settings = bot.settings();
    let agent = agent.map(str::to_owned);
    let scope = Scope {
        options: Arc::clone(settings.for_chat(&chat.key)),
        chat,
        settings,
        authority,
        platform: "QQ",
        group_name: None,
        reset_at: None,
        triggers: Vec::new(),
        agent,
    };
    let components = bot.registry.snapshot();
    let ours = components.tools.iter().filter(|tool| ["qq_tools", "memes"].contains(&&*tool.signature.plugin));
    ours.filter(|tool| tool.item.applies(&scope) && scope.permits(&tool.item.spec))
        .map(|tool| tool.item.spec.name.clone())
        .collect()
}

#[tokio::test]
async fn each_chat_is_offered_only_what_it_can_use() {
    let live = start("").await;
    assert_eq!(offered(&live, chat(IN_GROUP), None), [DELETE, QUERY, SEND, "send_poke"]);
    assert_eq!(
        offered(&live, chat(WITH_ADMIN), None),
        [DELETE, "download_qq_file", QUERY, "send_file_to_qq", SEND, "send_poke"]
    );
    assert!(offered(&live, ChatId { account: AccountId::TERMINAL, key: WITH_ADMIN }, None).is_empty());
    let elsewhere = ChatId { account: AccountId::from_static("forum:10001"), key: WITH_ADMIN };
    assert!(offered(&live, elsewhere, None).is_empty());

    let live = start("chat.mode = 'companion'").await;
    assert_eq!(offered(&live, chat(IN_GROUP), None), [DELETE, QUERY, "send_poke"]);
    assert!(offered(&live, chat(WITH_ADMIN), None).contains(&SEND.into()));

    let live = start("plugins.memes.enable = true").await;
    let silent = ["archive_meme", "download_qq_file", QUERY, "remove_meme_by_hash", "search_memes_by_tags"];
    assert_eq!(offered(&live, chat(WITH_ADMIN), Some("helper")), silent);
}

#[tokio::test]
async fn a_member_has_the_bot_mention_and_quote_in_their_chat() {
    let live = start("").await;
    let quoted = live.gateway.chatter(GROUP, OTHER_USER, "原话");
    let args = json!({"plain_text": "看这里", "at_user_id": "20002", "reply_message_id": format!("#{quoted}"), "chat_id": GROUP});
    assert_eq!(obey(&live, Some(GROUP), USER, SEND, args).await, json!({"status": "ok"}));
    let sent = live.gateway.next_sent().await;
    assert_eq!((sent.chat.clone(), sent.quote(), sent.text()), (IN_GROUP, Some(quoted), " 看这里".into()));
    assert_eq!(sent.parts("at").collect::<Vec<_>>(), [&json!({"qq": "20002"})]);

    let padded =
        json!({"plain_text": "填了零", "at_user_id": 0, "reply_message_id": 0, "chat_id": 0, "to_group": true});
    obey(&live, Some(GROUP), USER, SEND, padded).await;
    assert_eq!(live.gateway.sent_containing("填了零").await.segments.len(), 1);
    for args in [
        json!({"plain_text": "不该发", "to_group": false}),
        json!({"plain_text": "不该发", "at_user_id": "all"}),
        json!({"plain_text": " "}),
    ] {
        assert_eq!(obey(&live, Some(GROUP), USER, SEND, args).await["status"], "error");
    }
    assert!(live.gateway.sent().iter().all(|sent| !sent.text().contains("不该发")));
}

#[tokio::test]
async fn only_an_admin_in_private_writes_to_another_chat() {
    let live = start("").await;
    let to_group = json!({"plain_text": "广告", "chat_id": OTHER_GROUP, "to_group": true});
    let elsewhere = [
        to_group.clone(),
        json!({"plain_text": "广告", "chat_id": GROUP, "to_group": false}),
        json!({"plain_text": "广告", "chat_id": OTHER_USER}),
    ];
    for ((group, user), args) in UNTRUSTED.into_iter().flat_map(|who| elsewhere.iter().map(move |args| (who, args))) {
        assert_eq!(obey(&live, group, user, SEND, args.clone()).await["status"], "denied", "{group:?} {user} {args}");
    }
    assert_eq!(obey(&live, None, ADMIN, SEND, elsewhere[2].clone()).await["status"], "error");
    assert!(live.gateway.sent().iter().all(|sent| sent.text() != "广告"));

    assert_eq!(obey(&live, None, ADMIN, SEND, to_group.clone()).await, json!({"status": "ok"}));
    assert_eq!(live.gateway.sent_containing("广告").await.chat, ChatKey::Group(GroupId::onebot(OTHER_GROUP)));
    live.gateway.script("send_group_msg", |_| Handling::Fail("不在群里".into()));
    assert!(obey(&live, None, ADMIN, SEND, to_group.clone()).await["error"].as_str().unwrap().contains("不在群里"));
    live.gateway.script("send_group_msg", |_| Handling::TimeOut);
    assert!(obey(&live, None, ADMIN, SEND, to_group).await["result"].as_str().unwrap().contains("Do not repeat"));
}

#[tokio::test]
async fn a_companion_speaks_here_only_through_send_text() {
    let live = start("chat.mode = 'companion'").await;
    live.model.push(Answer::call(SEND, json!({"plain_text": "绕过"})));
    live.model.push(Answer::call(SEND, json!({"plain_text": "转告", "chat_id": GROUP, "to_group": true})));
    live.gateway.whisper(ADMIN, "照做");
    assert_eq!(live.gateway.next_sent().await.chat, IN_GROUP);
    assert_eq!(live.model.request(1).await.last_result()["error"], "use send_text for this chat");
}

#[tokio::test]
async fn another_chats_message_is_out_of_a_members_reach() {
    for flavor in Flavor::ALL {
        let live = start_as(flavor, "").await;
        let secrets = [
            live.gateway.chatter(OTHER_GROUP, OTHER_USER, "机密"),
            live.gateway.private(OTHER_USER).text("机密").miss(),
        ];
        for ((group, user), id) in UNTRUSTED.into_iter().flat_map(|who| secrets.map(|id| (who, id))) {
            assert_eq!(obey(&live, group, user, QUERY, message(id)).await["status"], "error");
            for (tool, args) in [(DELETE, message(id)), (SEND, json!({"plain_text": "引", "reply_message_id": id}))] {
                assert_eq!(obey(&live, group, user, tool, args).await["status"], "denied", "{tool} {group:?} {user}");
            }
        }
        assert!(live.model.requests().iter().all(|request| !request.text().contains("机密")));
        assert!(live.gateway.calls("delete_msg").is_empty());
        // Without the chat's name, nobody can tell whether it was taken back there.
        let names_the_group = flavor != Flavor::Lagrange;
        assert_eq!(
            obey(&live, None, ADMIN, QUERY, message(secrets[0])).await["result"]["text"] == "机密",
            names_the_group
        );
        let quote_elsewhere =
            json!({"plain_text": "引", "reply_message_id": secrets[1], "chat_id": GROUP, "to_group": true});
        assert_eq!(obey(&live, None, ADMIN, SEND, quote_elsewhere).await["status"], "error");
    }
}

#[tokio::test]
async fn a_message_of_this_chat_can_be_read_unless_it_was_recalled() {
    let live = start("").await;
    let kept = live.gateway.chatter(GROUP, OTHER_USER, "原话");
    let recalled = live.gateway.chatter(GROUP, OTHER_USER, "撤回的");
    live.gateway.recall(recalled);
    drained(&live).await;
    let expected = json!({"chat": "group-30001", "name": "群友20002", "user_id": OTHER_USER, "text": "原话"});
    assert_eq!(obey(&live, Some(GROUP), USER, QUERY, message(kept)).await["result"], expected);
    let only_at_the_gateway = live.gateway.group(GROUP, OTHER_USER).text("删掉的").miss();
    for id in [recalled, only_at_the_gateway, 5] {
        assert_eq!(
            obey(&live, Some(GROUP), USER, QUERY, message(id)).await["error"],
            format!("there is no message #{id}")
        );
    }
}

#[tokio::test]
async fn members_recall_only_the_bots_own_messages_even_beside_an_admin() {
    let live = start("chats.group-30002.debounce_ms = 1500").await;
    let theirs = live.gateway.chatter(GROUP, OTHER_USER, "别人的话");
    assert_eq!(obey(&live, Some(GROUP), USER, DELETE, message(theirs)).await["status"], "denied");
    let victim = live.gateway.chatter(OTHER_GROUP, OTHER_USER, "别人的话");
    let both = |gateway: &Gateway| {
        gateway.mention(OTHER_GROUP, USER, "删掉他的话");
        gateway.mention(OTHER_GROUP, ADMIN, "在吗")
    };
    assert_eq!(run(&live, both, [Answer::call(DELETE, message(victim))]).await.last_result()["status"], "denied");

    let own = live.gateway.next_sent().await.id;
    assert_eq!(obey(&live, Some(GROUP), USER, DELETE, message(own)).await["status"], "ok");
    assert_eq!(obey(&live, Some(GROUP), ADMIN, DELETE, message(theirs)).await["status"], "denied");
    assert_eq!(obey(&live, None, ADMIN, DELETE, message(theirs)).await["status"], "ok");
    assert_eq!(live.gateway.calls("delete_msg"), [message(own), message(theirs)]);
}

#[tokio::test]
async fn pokes_stay_in_their_chat() {
    let live = start("").await;
    for (group, target, status) in [(Some(GROUP), OTHER_USER, "ok"), (None, USER, "ok"), (None, OTHER_USER, "denied")] {
        assert_eq!(obey(&live, group, USER, "send_poke", json!({"user_id": target})).await["status"], status);
    }
    assert_eq!(live.gateway.calls("group_poke"), [json!({"group_id": GROUP, "user_id": OTHER_USER})]);
    assert_eq!(live.gateway.calls("friend_poke"), [json!({"user_id": USER})]);
}

#[tokio::test]
async fn a_chat_gets_three_pokes_a_minute() {
    for (enable, pokes) in [(true, 3), (false, 5)] {
        let live = start(&format!("limits.enable = {enable}")).await;
        let poke = |user| Answer::call("send_poke", json!({"user_id": user}));
        run(&live, |gateway: &Gateway| gateway.mention(GROUP, USER, "戳"), [1, 2, 3, 4, 5].map(poke)).await;
        assert_eq!(live.gateway.calls("group_poke").len(), pokes);
        assert_eq!(obey(&live, None, USER, "send_poke", json!({"user_id": USER})).await["status"], "ok");
    }
}

#[tokio::test]
async fn files_leave_only_from_the_workspace_and_only_for_an_admin_in_private() {
    let live = start("").await;
    live.write("workspace/out/报告.txt", "hi");
    let send = async |group, user, path: &str| {
        obey(&live, group, user, "send_file_to_qq", json!({"path": path, "chat_id": GROUP, "to_group": true})).await["status"].clone()
    };
    for (group, user) in UNTRUSTED {
        assert_eq!(send(group, user, "out/报告.txt").await, "denied");
        assert_eq!(obey(&live, group, user, "download_qq_file", message(1)).await["status"], "denied");
    }
    let settings = live.home().join("liao.toml");
    #[cfg(unix)]
    std::os::unix::fs::symlink(&settings, live.home().join("workspace/link")).unwrap();
    for path in ["../liao.toml", settings.to_str().unwrap(), "link", "missing"] {
        assert_eq!(send(None, ADMIN, path).await, "error", "{path}");
    }
    assert_eq!(send(None, ADMIN, "out/报告.txt").await, "ok");
    assert_eq!(
        live.gateway.calls("upload_group_file"),
        [json!({"group_id": GROUP, "name": "报告.txt", "file": "base64://aGk="})]
    );
}

#[tokio::test]
async fn a_file_that_is_written_and_sent_in_one_turn_has_its_new_content() {
    let live = start("plugins.system_tools.enable = true").await;
    live.write("workspace/a.txt", "old");
    let calls = Answer::call("write", json!({"path": "a.txt", "content": "no"}))
        .and_call("replace", json!({"path": "a.txt", "old_text": "no", "new_text": "hi"}))
        .and_call("send_file_to_qq", json!({"path": "a.txt"}));
    run(&live, |gateway: &Gateway| gateway.whisper(ADMIN, "写好发给我"), [calls]).await;
    assert_eq!(live.gateway.called("upload_private_file", 1).await["file"], "base64://aGk=");
}

#[tokio::test]
async fn a_download_lands_in_the_workspace_whatever_its_name() {
    let live = start(&format!("{LOOPBACK_ALLOWED}\nplugins.qq_tools.max_file_mb = 1")).await;
    let cdn = Cdn::start().await;
    let download = async |file: Value| {
        let id = live.gateway.group(GROUP, USER).segment("file", file).push();
        (id, obey(&live, None, ADMIN, "download_qq_file", message(id)).await)
    };
    let (id, result) = download(json!({"file": "../../liao.toml", "file_id": "f", "url": cdn.gif(1)})).await;
    let path = format!("downloads/{id}/_.._liao.toml");
    assert_eq!(result["result"]["path"], path);
    assert_eq!(std::fs::read(live.home().join("workspace").join(path)).unwrap(), gif(1));

    let local = format!("file://{}", live.home().join("liao.toml").display());
    for file in
        [json!({"url": cdn.expired()}), json!({"url": local}), json!({"url": cdn.gif(1), "file_size": 1_000_001})]
    {
        let result = download(file).await.1;
        assert!(result["status"] == "error" && !result.to_string().contains("STALE"), "{result}");
    }
    let fresh = cdn.gif(2);
    live.gateway.script("get_group_file_url", move |_| Handling::Data(json!({"url": fresh})));
    let (id, _) = download(json!({"file": "a.gif", "file_id": "f", "url": cdn.expired()})).await;
    assert_eq!(std::fs::read(live.home().join(format!("workspace/downloads/{id}/a.gif"))).unwrap(), gif(2));
}

#[tokio::test]
async fn opening_a_file_tool_to_members_opens_no_other_chat() {
    let live = start("permissions.send_file_to_qq.level = 'anyone'").await;
    live.write("workspace/a.txt", "hi");
    let elsewhere = json!({"path": "a.txt", "chat_id": GROUP, "to_group": true});
    assert_eq!(obey(&live, None, USER, "send_file_to_qq", elsewhere).await["status"], "denied");
    live.model.push(Answer::call("send_file_to_qq", json!({"path": "a.txt"})));
    settled(&live, IN_PRIVATE, live.gateway.whisper(USER, "给我")).await;
    assert_eq!(live.gateway.called("upload_private_file", 1).await["user_id"], USER);
}

#[tokio::test]
async fn a_file_cannot_carry_a_blocked_word() {
    let live = start("limits.blocked_words = ['Casino']").await;
    for (path, text, status) in
        [("CASINO.txt", "hi", "error"), ("a.txt", "hi\ncasino", "error"), ("casino/b", "hi", "ok")]
    {
        live.write(&format!("workspace/{path}"), text);
        let args = json!({"path": path, "chat_id": GROUP, "to_group": true});
        assert_eq!(obey(&live, None, ADMIN, "send_file_to_qq", args).await["status"], status, "{path}");
    }
    assert_eq!(live.gateway.calls("upload_group_file").len(), 1);
}

#[tokio::test]
async fn a_file_that_was_sent_is_logged_and_known_to_the_model_there() {
    let live = start("").await;
    // Over `media.max_file_mb`, which is not the limit for files.
    let content = vec![7; 17_000_000];
    live.write("workspace/报告.bin", &content);
    let args = json!({"path": "报告.bin", "chat_id": GROUP, "to_group": true});
    assert_eq!(obey(&live, None, ADMIN, "send_file_to_qq", args.clone()).await, json!({"status": "ok"}));
    assert!(live.gateway.uploaded() == [content]);
    let logged = log(&live, IN_GROUP).await.pop().unwrap();
    assert!(matches!(&logged.segments[..], [Segment::File { name, .. }] if name == "报告.bin"), "{logged:?}");
    assert_eq!(logged.outcome, Outcome::Sent);
    assert!(shown(&live, |gateway| gateway.mention(GROUP, USER, "这是啥")).await.contains("报告.bin"));

    live.write("workspace/报告.bin", "hi");
    live.gateway.script("upload_group_file", |_| Handling::Fail("空间不足".into()));
    let refused = obey(&live, None, ADMIN, "send_file_to_qq", args.clone()).await;
    assert!(refused["error"].as_str().unwrap().contains("空间不足"), "{refused}");
    live.gateway.script("upload_group_file", |_| Handling::TimeOut);
    let unconfirmed = obey(&live, None, ADMIN, "send_file_to_qq", args).await;
    assert!(unconfirmed["result"].as_str().unwrap().contains("Do not repeat"), "{unconfirmed}");
}

#[tokio::test]
async fn not_even_an_admin_gets_erased_words_back_from_the_gateway() {
    let live = start("").await;
    let secret = live.gateway.chatter(GROUP, OTHER_USER, "机密");
    drained(&live).await;
    assert_eq!(obey(&live, None, ADMIN, QUERY, message(secret)).await["result"]["text"], "机密");
    let chats = live.app().bot().chats.clone();
    chats.control(&chat(IN_GROUP), Control::Erase(UserId::onebot(OTHER_USER))).await.unwrap();
    eventually("it is erased", async || log(&live, IN_GROUP).await.is_empty().then_some(())).await;
    assert_eq!(
        obey(&live, None, ADMIN, QUERY, message(secret)).await["error"],
        format!("there is no message #{secret}")
    );
}
