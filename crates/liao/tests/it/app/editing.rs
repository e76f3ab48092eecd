//! Edits that commands and the dashboard make to `liao.toml`.

use liao::{CHAT_EDITOR, ChatEditorService, ChatKey, GroupId, Mode};
use liao_testkit::model::FakeModel;
use reqwest::Method;
use serde_json::{Value, json};

use crate::live::{Live, USER};

const ONE: ChatKey = ChatKey::Group(GroupId(1));
const TWO: ChatKey = ChatKey::Group(GroupId(2));
const WRITTEN: &str = r#"# The top.
onebot = { listen = "127.0.0.1:0", token = "gateway" }
web = { listen = "127.0.0.1:0", token = "web" }

[bot]
persona_file = "shared.md" # for all

# The provider.
[[providers]]
name = "fake"
base_url = "{MODEL_URL}" # its address
api_key = "sk-stored"

# Its model.
[[providers.models]]
name = "actor"
headers = { X-Secret = "sk-header" }
replace_text = "see below"

[tasks]
actor = ["fake/actor"]

[chat]
debounce_ms = 0
typing.enable = false

# The first group.
[chats.group-1]
mode   = "assistant" # for now
# Its persona.
persona_file = "./shared.md"
# Its pace.
typing.max_seconds = 1
# The end.
"#;

async fn started() -> (Live, ChatEditorService) {
    let live = Live::prepare("").await.file("shared.md", "shared");
    live.write("liao.toml", WRITTEN.replace("{MODEL_URL}", live.model.url()));
    let live = live.start().await;
    let editor = live.app().bot().registry().snapshot().service(CHAT_EDITOR).unwrap();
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
        edits.spawn(async move { editor.set(ChatKey::Group(GroupId(group)), &["history_lines"], json!(group)).await });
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
    editor.set_persona(ONE, None).await.unwrap();
    assert_eq!(persona(ONE), "shared");
}

async fn call(live: &Live, method: Method, path: &str, body: Value) -> (bool, String) {
    let response = live.request(method, &format!("/api/v1{path}")).json(&body).send().await.unwrap();
    (response.status().is_success(), response.text().await.unwrap())
}

#[tokio::test]
async fn the_dashboard_sets_up_a_first_model_and_the_persona() {
    let live = Live::prepare("providers = []\ntasks.actor = []").await.start().await;
    let connection = json!({ "protocol": "openai-completions", "base_url": live.model.url(), "api_key": "sk-new" });
    let draft = json!({ "name": "mine", "connection": connection, "models": [{ "name": "big" }] });
    assert!(call(&live, Method::POST, "/providers", draft).await.0);
    let (saved, why) = call(&live, Method::PUT, "/persona", json!({ "text": "a lighthouse keeper" })).await;
    assert!(saved, "{why}");
    live.gateway.whisper(USER, "hello");
    let request = live.model.request(0).await;
    assert_eq!((request.model(), request.key()), ("big", "sk-new"));
    assert!(request.system().contains("a lighthouse keeper"));
}

#[tokio::test]
async fn stored_credentials_are_never_shown_and_go_to_no_new_address() {
    let ((live, _), elsewhere) = (started().await, FakeModel::start().await);
    let (listed, providers) = call(&live, Method::GET, "/providers", Value::Null).await;
    assert!(listed && providers.contains(live.model.url()) && !providers.contains("sk-"), "{providers}");

    let models = json!([{ "name": "actor", "max_tokens": 99 }, { "name": "new" }]);
    assert!(call(&live, Method::POST, "/providers", json!({ "name": "fake", "models": models })).await.0);
    live.gateway.whisper(USER, "hello");
    let request = live.model.request(0).await;
    assert_eq!((request.key(), request.header("x-secret")), ("sk-stored", "sk-header"));
    live.gateway.next_sent().await;

    let connection = json!({ "protocol": "openai-completions", "base_url": elsewhere.url(), "api_key": "" });
    let draft = json!({ "name": "fake", "models": models, "connection": connection });
    assert!(call(&live, Method::POST, "/providers", draft).await.0);
    live.gateway.whisper(USER, "hello");
    assert!(!format!("{:?}", elsewhere.request(0).await.headers).contains("sk-"));
    let written = live.read("liao.toml");
    let kept = ["# The provider.", "# its address", "# Its model.", "see below", "max_tokens = 99", "# The end."];
    assert!(kept.iter().all(|text| written.contains(text)) && !written.contains("sk-"), "{written}");

    let (removed, why) = call(&live, Method::DELETE, "/providers/fake", Value::Null).await;
    assert!(!removed && why.contains("tasks.actor"), "{why}");
}
