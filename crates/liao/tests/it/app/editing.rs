//! Edits that commands make to `liao.toml`.

use liao::{
    ids::{ChatKey, GroupId},
    services::{CHAT_EDITOR, ChatEditorService},
    settings::Mode,
};
use serde_json::{Value, json};

use crate::live::Live;

const ONE: &ChatKey = &ChatKey::Group(GroupId::onebot(1));
const TWO: &ChatKey = &ChatKey::Group(GroupId::onebot(2));

async fn started() -> (Live, ChatEditorService) {
    let live = Live::commented().await.start().await;
    let editor = live.app().bot().registry.snapshot().service(CHAT_EDITOR).unwrap();
    (live, editor)
}

#[tokio::test]
async fn an_edit_applies_at_once_and_touches_only_its_key() {
    let (live, editor) = started().await;
    let before = live.read("liao.toml");
    editor.set(ONE, &["mode"], json!("companion")).await.unwrap();
    assert_eq!(live.app().bot().settings().for_chat(ONE).mode, Mode::Companion);
    let changed = before.replace(r#""assistant""#, r#""companion""#);
    assert_eq!(live.read("liao.toml"), changed);

    let text = "\"'''\n[plugins.system_tools]\r\nenable = true\\";
    editor.set(TWO, &["theme_guide", "group"], json!(text)).await.unwrap();
    assert_eq!(live.app().bot().settings().for_chat(TWO).theme_guide.group, text);
    assert!(live.read("liao.toml").contains("[chats.group-2]\n") && live.settings()["plugins"].is_null());
    editor.set(TWO, &["theme_guide", "group"], Value::Null).await.unwrap();
    editor.set(TWO, &["gate", "never_set"], Value::Null).await.unwrap();
    assert_eq!(live.read("liao.toml"), changed);
}

#[tokio::test]
async fn removing_keys_keeps_the_comments_above_them() {
    let (live, editor) = started().await;
    for path in [&["persona_file"][..], &["typing", "max_seconds"], &["mode"]] {
        editor.set(ONE, path, Value::Null).await.unwrap();
    }
    let written = live.read("liao.toml");
    assert!(
        written.ends_with("# The first group.\n[chats.group-1]\n# Its persona.\n# Its pace.\n# The end.\n"),
        "{written}"
    );
}

#[tokio::test]
async fn a_bad_edit_changes_nothing() {
    let (live, editor) = started().await;
    let before = live.read("liao.toml");
    let bad: [(&[&str], Value); 6] = [
        (&["mode"], json!("loud")),
        (&["mode", "inner"], json!(1)),
        (&["debounce_ms"], json!(u64::MAX)),
        (&["actor_task_name"], json!("fake/other")),
        (&["persona_file"], json!("liao.toml")),
        (&[], json!({ "persona_file": "liao.toml" })),
    ];
    for (path, value) in bad {
        let error = editor.set(ONE, path, value).await.unwrap_err().to_string();
        assert!(!error.contains(live.home().to_str().unwrap()), "{error}");
    }
    assert_eq!(live.read("liao.toml"), before);
    assert_eq!(editor.model_choices(), ["actor", "fake/actor"]);

    live.write("liao.toml", "half = [");
    editor.set(ONE, &["mode"], json!("companion")).await.unwrap_err();
    assert_eq!(live.read("liao.toml"), "half = [");
}

#[tokio::test]
async fn edits_at_the_same_time_are_all_kept() {
    let (live, editor) = started().await;
    let mut edits = tokio::task::JoinSet::new();
    for group in 10..20 {
        let editor = editor.clone();
        edits.spawn(async move {
            editor.set(&ChatKey::Group(GroupId::onebot(group)), &["history_lines"], json!(group)).await
        });
    }
    edits.join_all().await.into_iter().for_each(Result::unwrap);
    assert_eq!(live.app().bot().settings().chats.len(), 11);
}

#[tokio::test]
async fn a_chats_persona_never_overwrites_a_shared_file() {
    let (live, editor) = started().await;
    let persona = |chat| live.app().bot().settings().for_chat(chat).persona.text.clone();
    for text in ["a pirate", "a poet"] {
        editor.set_persona(ONE, Some(text)).await.unwrap();
        assert_eq!([persona(ONE), persona(TWO), live.read("shared.md")], [text, "shared", "shared"]);
    }
    live.edit("chats.group-2.persona_file = 'personas/group-1.md'");
    for text in ["a sailor", "a singer"] {
        editor.set_persona(ONE, Some(text)).await.unwrap();
        assert_eq!([persona(ONE), persona(TWO)], [text, "a poet"]);
    }
    assert_eq!(live.settings()["chats"]["group-1"]["persona_file"], "personas/group-1-2.md");
    editor.set_persona(ONE, None).await.unwrap();
    assert_eq!(persona(ONE), "shared");
}
