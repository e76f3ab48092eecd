//! Settings that name people and chats of other platforms than QQ.

use liao::{
    ids::{ChatKey, UserId},
    services::{CHAT_EDITOR, ChatEditorService},
    settings::Mode,
};
use serde_json::json;

use super::check::{load, problem};
use crate::live::{AttachedForum, Live};

fn key(written: &str) -> ChatKey {
    written.parse().unwrap()
}

async fn with_editor(toml: &str) -> (Live, ChatEditorService) {
    let live = Live::prepare(toml).await.start().await;
    let editor = live.app().bot().registry.snapshot().service(CHAT_EDITOR).unwrap();
    (live, editor)
}

#[test]
fn an_id_with_its_realm_stands_wherever_a_qq_number_does() {
    let toml = r#"
        bot = { admins = [20000, "telegram:12345"], admin_nicknames = { 20000 = "Lin", "telegram:12345" = "Ann" } }
        limits = { allow_groups = [1, "telegram:-100"], deny_users = ["telegram:7"] }
        permissions.recall = { level = "white_list", white_list = ["telegram:12345"] }
    "#;
    let settings = load(&[("liao.toml", toml.as_bytes())]).unwrap().settings;
    let ann: UserId = "telegram:12345".parse().unwrap();
    assert!(settings.is_admin(&ann) && !settings.is_admin(&UserId::onebot(12345)));
    assert_eq!(settings.bot.admin_nicknames[&ann], "Ann");
    assert_eq!(settings.permissions.named("recall").unwrap().white_list, [ann]);
    let shut_out_by =
        |chat: &str, user: &str| settings.limits.shut_out_by(&chat.parse().unwrap(), &user.parse().unwrap(), false);
    assert_eq!(shut_out_by("telegram:1/group-telegram:-100~7", "telegram:8"), None);
    assert_eq!(shut_out_by("telegram:1/group-telegram:-100", "telegram:7"), Some("limits.deny_users"));
    assert_eq!(shut_out_by("telegram:1/group-telegram:1", "telegram:8"), Some("limits.allow_groups"));
    assert_eq!(shut_out_by("10001/group-1", "7"), None);
}

#[test]
fn a_threads_table_is_laid_over_its_groups() {
    let toml = r#"
        chat.history_lines = 3
        chats."group-tg:-100~7" = { typing.max_seconds = 1.0 }
        chats."group-tg:-100" = { mode = "companion", typing.base_speed = 0.5, persona_file = "group.md" }
    "#;
    let settings = load(&[("liao.toml", toml.as_bytes()), ("group.md", b"a cook")]).unwrap().settings;
    let thread = key("group-tg:-100~7");
    let own = settings.for_chat(&thread);
    assert_eq!((own.history_lines, own.mode, own.persona.text.as_str()), (3, Mode::Companion, "a cook"));
    assert_eq!((own.typing.base_speed, own.typing.max_seconds), (0.5, 1.0));
    assert_eq!(settings.locate(&thread, "chat.mode"), "chats.group-tg:-100.mode");
    let without_table = settings.for_chat(&key("group-tg:-100~8"));
    assert_eq!((without_table.mode, without_table.typing.max_seconds), (Mode::Companion, 5.0));
}

#[test]
fn a_mistake_in_an_id_is_named() {
    let cases = [
        ("[bot]\nadmins = [1, 'Telegram:1']", 2, "`bot.admins[1]`", "`telegram:12345`"),
        ("[bot]\nadmins = [1.5]", 2, "`bot.admins[0]`", "`telegram:12345`"),
        ("[bot]\nadmins = [telegram:1]", 2, "`admins`", "in quotes"),
        ("[bot.admin_nicknames]\nlin = 'Lin'", 2, "`bot.admin_nicknames", "`telegram:12345`"),
        ("[limits]\ndeny_groups = ['telegram:']", 2, "`limits.deny_groups[0]`", "`telegram:-12345`"),
        ("\n[chats.group-telegram:-100]", 2, "not valid TOML", "in quotes"),
        ("\n[chats.'telegram:-100']", 2, r#"`chats."telegram:-100"`"#, "group-telegram:-100"),
        ("[chats.group-1]\n[chats.'group-onebot:1']", 2, "group-onebot:1", "second table"),
        ("[chats.'group-qq.1:a']\nactor_task_name = 'x'", 2, r#"`chats."group-qq.1:a".actor_task_name`"#, "no task"),
        ("[chats.'group-a:1~2']\n[chats.'group-a:1']\nmode = 'x'", 3, r#"`chats."group-a:1".mode`"#, "unknown value"),
    ];
    for (toml, line, key, cause) in cases {
        let problem = problem(toml);
        let said = problem.to_string();
        assert!(problem.line == Some(line) && said.contains(key) && said.contains(cause), "{toml}: {said}");
    }
}

#[tokio::test]
async fn an_edit_goes_to_the_chats_table_however_that_is_spelt() {
    let (live, editor) = with_editor("chats.'group-onebot:1'.history_lines = 3").await;
    for chat in ["group-1", "group-qq.1:a%2Fb~7"] {
        editor.set(&key(chat), &["mode"], json!("companion")).await.unwrap();
        assert_eq!(live.app().bot().settings().for_chat(&key(chat)).mode, Mode::Companion);
    }
    let tables = json!({
        "group-onebot:1": { "history_lines": 3, "mode": "companion" },
        "group-qq.1:a%2Fb~7": { "mode": "companion" },
    });
    assert_eq!(live.settings()["chats"], tables);
}

#[tokio::test]
async fn each_chats_persona_has_a_portable_file_that_no_other_chat_is_offered() {
    let (live, editor) = with_editor("").await;
    let long = format!("private-tg:{}", "林".repeat(80));
    let chats =
        ["group-tg:a", "group-tg:a-2", "group-tg:a~2", "group-1~2", "private-m.x:@a:b.org/../c", &long].map(key);
    for chat in &chats {
        editor.set_persona(chat, Some("a draft")).await.unwrap();
        editor.set_persona(chat, Some(&format!("for {chat}"))).await.unwrap();
    }
    let files_for = async |chat: &ChatKey| -> Vec<String> {
        editor.persona_choices(chat).await.into_iter().map(|choice| choice.file).collect()
    };
    for chat in &chats {
        assert_eq!(live.app().bot().settings().for_chat(chat).persona.text, format!("for {chat}"));
        let choices = files_for(chat).await;
        assert!(choices.len() == 1 && !choices[0].contains([':', '/', '\\']), "{chat}: {choices:?}");
    }

    live.edit("chats.group-9.persona_file = 'personas/group-tg+a.md'");
    editor.set_persona(&chats[0], Some("a second")).await.unwrap();
    assert_eq!(files_for(&chats[0]).await, ["group-tg+a.md", "group-tg+a=2.md"]);
    assert_eq!(files_for(&chats[1]).await, ["group-tg+a-2.md"]);
}

#[tokio::test]
async fn the_one_time_code_makes_an_admin_of_its_senders_realm_only() {
    let live = Live::prepare("bot = { admins = [], language = 'en' }").await.start().await;
    let forum = AttachedForum::to(live.app()).await;
    let ask = async |text: &str| forum.ask("private-forum:20000", "forum:20000", text).await;
    assert!(ask(live.app().admin_code().unwrap()).await.contains("now an admin"));
    assert_eq!(live.settings()["bot"]["admins"], json!(["forum:20000"]));
    assert!(ask("/mode companion").await.starts_with("Mode: companion"));
    live.gateway.whisper(20000, "/mode companion");
    assert_eq!(live.gateway.next_sent().await.text(), "You may not use this command.");
}

#[tokio::test]
async fn an_alert_names_an_account_with_its_realm() {
    let (url, mut posts) = super::alerts::webhook("ok").await;
    let settings = format!("bot.language = 'en'\nplugins.alerts = {{ webhook = '{url}', after_seconds = 0 }}");
    let live = Live::prepare(&settings).await.start().await;
    AttachedForum::to(live.app()).await.disconnect();
    let lost =
        json!({ "account": "forum:bot", "state": "disconnected", "text": "liao: forum:bot has lost its gateway" });
    assert_eq!(posts.recv().await.unwrap(), lost);
}

#[tokio::test]
async fn the_terminal_has_an_admins_rights_when_all_admins_are_of_other_realms() {
    let live = Live::prepare("bot = { admins = ['telegram:1'], language = 'en' }").await;
    let output = crate::live::Output::of(&mut live.command(&["chat"]), "/mode companion\n").await;
    assert!(output.success && output.stdout.contains("Mode: companion"), "{output:?}");
    assert_eq!(live.settings()["bot"]["admins"], json!(["telegram:1"]));
}

#[tokio::test]
async fn a_providers_problem_is_not_told_to_the_qq_user_with_the_digits_of_another_realms_admin() {
    let live = Live::prepare("bot = { admins = ['forum:20001', 20002], language = 'en' }").await.start().await;
    live.model.script(|_| liao_testkit::model::Answer::error(401, "Incorrect API key"));
    live.gateway.whisper(20003, "hello");
    let alert = live.gateway.sent_containing("A model provider needs you").await;
    assert_eq!(alert.chat, key("private-20002"));
    assert!(live.gateway.sent().iter().all(|sent| sent.chat != key("private-20001")));
}
